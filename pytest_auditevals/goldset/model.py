"""What a goldset holds once it is read and checked."""

import json
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from pytest_auditevals.files.documents import EXTRACTED
from pytest_auditevals.files.hashing import hash_data, sha256
from pytest_auditevals.goldset.manifest import Manifest

Tags = dict[str, str]
Phrases = tuple[tuple[str, ...], ...]  # Each entry is a set of alternatives.

DEV = "dev"  # A row with no split is there to work on, so it is in this one.


@dataclass(frozen=True)
class Passage:
    id: str
    text: str
    title: str = ""
    source: str = ""
    document: str = ""  # If set, only cases on that document are given the passage.


@dataclass(frozen=True)
class Finding:
    """Something that an answer must raise, and the rules by which an issue counts as raising it."""

    id: str
    failure_type: str
    description: str = ""
    severity: str = ""
    citations: tuple[str, ...] = ()
    keywords: Phrases = ()
    not_keywords: Phrases = ()
    item: tuple[str, ...] = ()
    quote: str = ""  # the document's own words, with `[...]` between places
    judge: str = ""
    before: int | None = None  # The issue's position must be lower.
    amount: str = ""
    labelled_by: str = ""
    tags: Tags = field(default_factory=dict)

    @property
    def by_citation(self) -> bool:
        """Whether nothing checks what the issue says, only what it cites."""
        return not (self.keywords or self.item or self.quote or self.judge)

    @property
    def title(self) -> str:
        return self.description or " / ".join(self.item) or self.id


@dataclass(frozen=True)
class Part:
    """Where one of a case's files is in its text."""

    file: str
    sha256: str  # of the file itself
    start: int
    end: int
    page_starts: tuple[int, ...] = ()  # from `start`. Only a PDF or a picture has pages.


class Page(NamedTuple):
    file: str
    number: int  # from 1, as a PDF viewer counts


class Edit(NamedTuple):
    """How a plant's text differs from that of its twin, the clean case that it was made from."""

    twin: str
    start: int
    original: str
    replacement: str


@dataclass(frozen=True)
class Case:
    """One row of the goldset: what the system is shown, and the labels that it is never shown."""

    id: str
    text: str = field(repr=False)
    document: str = ""  # as typed, in one spelling for all cases on these files
    files: tuple[str, ...] = ()  # the documents' names in their folder
    question: str = ""
    expected_status: str = ""
    expected_citations: tuple[str, ...] = ()
    acceptable_citations: tuple[str, ...] = ()
    known_wrong_citations: tuple[str, ...] = ()
    rationales: dict[str, str] = field(default_factory=dict)  # by citation
    planted_issue: str = ""
    failure_type: str = ""
    severity: str = ""
    findings: tuple[Finding, ...] = ()
    quote: str = ""  # of a case with no finding: the words that satisfy the rule
    group: str = ""
    split: str = ""
    tags: Tags = field(default_factory=dict)
    parts: tuple[Part, ...] = field(default=(), repr=False)  # none unless one of its files has pages
    edit: Edit | None = None  # of a plant

    @property
    def labelled_citations(self) -> tuple[str, ...]:
        """Every id that its labels expect, accept or forbid."""
        return (*self.expected_citations, *self.acceptable_citations, *self.known_wrong_citations)

    def finding(self, id: str) -> Finding:
        return next(finding for finding in self.findings if finding.id == id)

    def page_at(self, offset: int) -> Page | None:
        """The page that `text[offset]` is on. None if that text is not from a file with pages."""
        for part in self.parts:
            if part.page_starts and part.start <= offset < part.end:
                return Page(part.file, bisect_right(part.page_starts, offset - part.start))
        return None

    @cached_property
    def sampling_group(self) -> str:
        """Cases that share this are not independent evidence."""
        if self.group:
            return f"group {self.group}"
        if self.files:
            return f"document {';'.join(sorted(self.files))}"
        return f"case {self.edit.twin if self.edit else self.id}"

    @cached_property
    def all_tags(self) -> Tags:
        """Every key that a filter can name. A blank value is as good as none."""
        ours = ("document", "expected_status", "failure_type", "severity", "group")
        named = {key: getattr(self, key) for key in ours}
        return {**self.tags, "case_id": self.id, **named, "split": self.split or DEV}

    @cached_property
    def finding_tags(self) -> dict[str, Tags]:
        """By finding id: the case's tags, under the finding's own."""
        tags = {}
        for finding in self.findings:
            own = {
                key: getattr(finding, key) for key in ("failure_type", "severity", "amount", "labelled_by")
            }
            own |= {**finding.tags, "finding_id": finding.id}
            tags[finding.id] = own | self.all_tags | {key: value for key, value in own.items() if value}
        return tags

    @cached_property
    def hash(self) -> str:
        """Blank tags, how the document's name was typed, and its last line break do not count."""
        findings = tuple(replace(finding, tags=_filled(finding.tags)) for finding in self.findings)
        content = replace(self, document="", parts=(), tags=_filled(self.tags), findings=findings)
        return hash_data({**_plain(content), "text": _text_hash(self.text)})


@dataclass(frozen=True)
class Goldset:
    name: str
    manifest: Manifest
    cases: tuple[Case, ...]
    corpus: tuple[Passage, ...] | None  # None: any id may be cited
    # SHA-256 of each file read, by its path from the manifest, and of each document's text, by its name.
    files: dict[str, str] = field(default_factory=dict)
    text_hashes: dict[str, str] = field(default_factory=dict)
    # The `test` rows, while their labels are kept apart and were not read. They are never run.
    withheld: tuple[Case, ...] = ()
    drafts: int = 0  # how many rows were left out, since they have no labels yet
    other_types: tuple[str, ...] = ()  # where its rows are the drafts: the failure types of the rest
    path: Path | None = field(default=None, compare=False)  # None in a run's record
    # Of all its rows, in any split and with the drafts. Not kept in a run's record.
    row_ids: frozenset[str] = field(default=frozenset(), compare=False)
    # By case id, the shorthand columns that its rows in findings.csv overrule. Not kept in a run's record.
    replaced: dict[str, list[str]] = field(default_factory=dict, compare=False)
    # By document, why its text cannot stand for it, and how many comments it has. Not kept in a run's record.
    unread: dict[str, list[str]] = field(default_factory=dict, compare=False)
    comments: dict[str, int] = field(default_factory=dict, compare=False)

    @cached_property
    def by_id(self) -> dict[str, Case]:
        return {case.id: case for case in self.cases}

    @cached_property
    def hash(self) -> str:
        """Of the content alone: the order of rows and the way that files were saved do not count."""
        rules = self.manifest.model_dump(mode="json", exclude_defaults=True, exclude=Manifest.NOT_CONTENT)
        return hash_data([rules, sorted(case.hash for case in self.cases), self.corpus_hash])

    @cached_property
    def corpus_hash(self) -> str | None:
        if self.corpus is None:
            return None
        return hash_data(sorted((p.document, p.id, p.text, p.title, p.source) for p in self.corpus))

    @cached_property
    def judges(self) -> list[str]:
        """The systems that the labels ask for as judges."""
        named = {finding.judge for case in self.cases for finding in case.findings}
        return sorted((named | {self.manifest.citation_judge}) - {""})

    @property
    def unread_problems(self) -> list[str]:
        """Why a system that needs the documents' text cannot be asked about these cases."""
        used = {name for case in self.cases for name in case.files}
        return [problem for name, problems in self.unread.items() if name in used for problem in problems]

    @property
    def has_extracted_text(self) -> bool:
        """Whether its hash rests on how documents are read, and not only on their files."""
        return any(name.lower().endswith(EXTRACTED) for name in self.text_hashes)

    @cached_property
    def _corpus(self) -> "Corpus":
        return Corpus(self.corpus or ())

    def passages(self, case: Case) -> dict[str, Passage]:
        """The part of the corpus that the case may be given, by id."""
        return self._corpus.shown(case)

    def passages_text(self, case: Case) -> str:
        return self._corpus.text(case.files)

    @cached_property
    def asks_for_quotes(self) -> bool:
        if self.manifest.quotes is not None:
            return self.manifest.quotes
        return any(finding.quote for case in self.cases for finding in case.findings)

    def cost(self, failure_type: str) -> float:
        declared = self.manifest.failure_types.get(failure_type)
        return declared.cost if declared else 1.0

    @cached_property
    def failure_types(self) -> frozenset[str]:
        """Those that the manifest declares, and those that a finding has."""
        used = (finding.failure_type for case in self.cases for finding in case.findings)
        return frozenset([*self.manifest.failure_types, *used, *self.other_types])

    def by_cost(self, failure_types: Iterable[str]) -> list[str]:
        """The most costly first."""
        return sorted(failure_types, key=lambda name: (-self.cost(name), name))

    def dealt_to(self, shard: int, shards: int) -> list[str]:
        """The ids of a shard's cases, from shard 1. The order of rows does not count."""
        return sorted(self.by_id)[shard - 1 :: shards]

    @cached_property
    def snapshot(self) -> str:
        """As JSON, with each distinct text once."""
        texts = {text: i for i, text in enumerate(dict.fromkeys(case.text for case in self.cases))}
        data = {
            "name": self.name,
            "manifest": self.manifest.model_dump(mode="json", exclude_defaults=True),
            "cases": [{**_plain(case), "text": texts[case.text]} for case in self.cases],
            "texts": list(texts),
            "corpus": self.corpus and [_plain(passage) for passage in self.corpus],
            "files": self.files,
            "text_hashes": self.text_hashes,
            **{name: held for name in ("drafts", "other_types") if (held := getattr(self, name))},
        }
        return json.dumps(data)

    @staticmethod
    def from_snapshot(snapshot: str, only: str | None = None) -> "Goldset":
        """`only` is the id of the one case to read."""
        data = json.loads(snapshot)
        cases = [
            {**case, "text": data["texts"][case["text"]]}
            for case in data["cases"]
            if only in (None, case["id"])
        ]
        return TypeAdapter(Goldset).validate_python({**data, "cases": cases})


class Corpus:
    """Passages, indexed by the documents that they are limited to."""

    def __init__(self, passages: tuple[Passage, ...]) -> None:
        self._limited: dict[str, dict[str, Passage]] = {"": {}}
        for passage in passages:
            self._limited.setdefault(passage.document, {})[passage.id] = passage
        self._merged: dict[tuple[str, ...], dict[str, Passage]] = {}
        self._texts: dict[int, str] = {}
        self._edited: dict[tuple[tuple[str, ...], Edit], dict[str, Passage]] = {}

    def passages(self, files: tuple[str, ...]) -> dict[str, Passage]:
        own = tuple(filter(self._limited.__contains__, files))
        if own not in self._merged:
            self._merged[own] = {id: p for name in ("", *own) for id, p in self._limited[name].items()}
        return self._merged[own]

    def shown(self, case: Case) -> dict[str, Passage]:
        """Passages that were cut from a plant's own document are edited with it, or they would undo that."""
        passages = self.passages(case.files)
        if not (edit := case.edit) or self._limited.keys().isdisjoint(case.files):
            return passages
        if (case.files, edit) not in self._edited:
            changed = (_edited(p, case.text, edit) if p.document else p for p in passages.values())
            self._edited[case.files, edit] = {p.id: p for p in changed if p.text}
        return self._edited[case.files, edit]

    def text(self, files: tuple[str, ...]) -> str:
        if (key := id(passages := self.passages(files))) not in self._texts:
            self._texts[key] = "\n".join(f"{p.id} {p.title} {p.text}" for p in passages.values())
        return self._texts[key]


def _edited(passage: Passage, text: str, edit: Edit) -> Passage:
    """`text` is the plant's."""
    size, rest = len(passage.text), edit.start + len(edit.replacement)
    before = text[max(0, edit.start - size + 1) : edit.start]
    around = before + edit.original + text[rest : rest + size - 1]
    if (at := around.find(passage.text)) < 0:
        return passage
    middle = edit.replacement if at <= len(before) else ""  # An edit of several is put in the first.
    own = before[at:] + middle + around[len(before) + len(edit.original) : at + size]
    return replace(passage, text=own.strip())


@lru_cache(maxsize=4096)  # Many cases share one long document.
def _text_hash(text: str) -> str:
    return sha256(text.rstrip())


def _filled(tags: Tags) -> Tags:
    return {key: value for key, value in tags.items() if value}


def _plain(value: Case | Finding | Part | Passage) -> dict[str, object]:
    """A dataclass as JSON data. Blank fields are left out, so that a field added later changes no hash."""
    data: dict[str, object] = {}
    for each in fields(value):
        held = getattr(value, each.name)
        if held or held == 0:
            nested = isinstance(held, tuple) and is_dataclass(held[0])
            data[each.name] = [_plain(item) for item in held] if nested else held
    return data
