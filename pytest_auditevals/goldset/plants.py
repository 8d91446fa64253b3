"""plants.csv: each row edits the document of a clean case in memory, to make a case with a known defect."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.tables import Row
from pytest_auditevals.goldset import cells
from pytest_auditevals.goldset.columns import COLUMNS, CREDITS, PLANTED, PLANTS
from pytest_auditevals.goldset.labels import Labels
from pytest_auditevals.goldset.manifest import STATUSES, Manifest
from pytest_auditevals.goldset.model import Case, Corpus, Edit, Part, Passage
from pytest_auditevals.goldset.quotes import Span, closest_text, letters, occurrences

RULE_COLUMNS = ("keywords", "not_keywords")
_WORD = re.compile(r"\S+")
# What is left of a line whose sentence is gone: a list's mark, or a full stop.
_HUSK = re.compile(r"\s*(?:[-*•]|\(?\w{1,3}[.)]|\d+(?:\.\d+)+)?[\s*_]*[.;]?\s*")


class Misplaced(InputError):
    """An edit that cannot be made."""

    def __init__(self, code: Literal["not_in_document", "not_once", "no_change"], problem: str) -> None:
        super().__init__(problem)
        self.code = code


def is_clean(case: Case, manifest: Manifest) -> bool:
    return case.expected_status == manifest.clean and not case.findings


def flagged_status(manifest: Manifest) -> str:
    """That of a case with a finding. Blank if several could be meant."""
    others = set(manifest.flagging)
    return manifest.status(STATUSES[1]) or (others.pop() if len(others) == 1 else "")


def edited(twin: Case, id: str, original: str, replacement: str) -> Case:
    """The new case, with no labels yet. Raises `Misplaced`."""
    start, end = _place(original, twin.text)
    if letters(original) == letters(replacement):
        raise Misplaced(
            "no_change", "replacement has the same words as original, so nothing would change. Edit it."
        )
    if replacement:
        new = _laid_out_as(twin.text[start:end], replacement)
    else:
        new, (start, end) = "", _with_its_space(twin.text, start, end)
    tags = {tag: value for tag, value in twin.tags.items() if tag not in CREDITS}
    return Case(
        id=id,
        text=twin.text[:start] + new + twin.text[end:],
        document=twin.document,
        files=twin.files,
        question=twin.question,
        group=twin.group,
        split=twin.split,
        tags=tags | {PLANTED: "yes"},
        parts=tuple(_moved(part, start, end, len(new)) for part in twin.parts),
        edit=Edit(twin.id, start, twin.text[start:end], new),
    )


def label_rows(twin: Case, row: Row, manifest: Manifest, known: dict[str, Passage] | None) -> tuple[Row, Row]:
    """A plant's row as that of a case, and that of its one finding, which is at the replacement."""
    inherited = [id for id in twin.expected_citations if known is None or id in known]
    own = {"citations": row["citations"] or "; ".join(inherited), "quote": row["replacement"]}
    own |= {"finding_id": row["failure_type"], "description": row["description"]}
    own |= {column: row[column] for column in ("failure_type", "severity", *RULE_COLUMNS, "labelled_by")}
    about = {
        "expected_status": row["expected_status"] or flagged_status(manifest),
        "expected_citations": own["citations"],
        "planted_issue": row["description"],
        **{column: row[column] for column in ("failure_type", "severity")},
    }
    if about["expected_status"] == "" or manifest.status(about["expected_status"]) == manifest.clean:
        raise InputError("a plant is not clean. Give its expected_status.")
    return Row(row.place, about), Row(row.place, own)


def labelled(
    plant: Case, twin: Case, row: Row, labels: Labels, manifest: Manifest, corpus: Corpus | None
) -> Case:
    known = corpus.shown(plant) if corpus else None
    about, finding = label_rows(twin, row, manifest, known)
    case = labels.read(plant, about, [finding], [], known)
    return replace(
        case,
        acceptable_citations=tuple(sorted(set(twin.acceptable_citations) - set(case.expected_citations))),
        known_wrong_citations=tuple(sorted(set(twin.known_wrong_citations) - set(case.expected_citations))),
        tags=case.tags | own_tags(row),
    )


def own_tags(row: Row) -> dict[str, str]:
    ours = set(COLUMNS[PLANTS].all) - set(CREDITS)
    return {tag: value for tag, value in cells.tags(row, ours).items() if value}


def _place(original: str, text: str) -> Span:
    found = [Span(spans[0].start, spans[-1].end) for spans in occurrences(original, text)]
    # Nothing may be left out of it. A quote runs from word to word, so the marks at its ends are added.
    found = [
        _with_marks(original, text, *span)
        for span in found
        if letters(text[slice(*span)]) == letters(original)
    ]
    exact = [span for span in found if text[slice(*span)] == original]
    if len(found) == 1 or len(exact) == 1:
        return (exact or found)[0]
    if found:
        raise Misplaced(
            "not_once",
            f"original {original!r:.200} stands {len(found)} times in the document. Give more of its words.",
        )
    raise Misplaced(
        "not_in_document",
        f"original {original!r:.200} is not in the document, whose closest text is "
        f"{closest_text(original, text)!r:.300}. Copy its own words.",
    )


def _with_marks(original: str, text: str, start: int, end: int) -> Span:
    first, last = (re.split(r"[\w%$€£]", each)[0] for each in (original, original[::-1]))
    before = _alike(first[::-1], text[max(0, start - len(first)) : start][::-1])
    return Span(start - before, end + _alike(last[::-1], text[end : end + len(last)]))


def _alike(one: Sequence[str], other: Sequence[str]) -> int:
    """How many at their starts are the same."""
    pairs = [*zip(one, other, strict=False)]
    return next((at for at, (ours, theirs) in enumerate(pairs) if ours != theirs), len(pairs))


def _laid_out_as(old: str, replacement: str) -> str:
    """The words that stay keep their line breaks and emphasis, which would otherwise point at the edit."""
    was, now = [*_WORD.finditer(old)], [*_WORD.finditer(replacement)]
    theirs, ours = ([word[0].replace("*", "") for word in words] for words in (was, now))
    most = min(len(was), len(now)) - 1
    head = min(_alike(theirs, ours), most)
    tail = min(_alike(theirs[::-1], ours[::-1]), most - head)
    middle = replacement[now[head].start() : now[-1 - tail].end()]
    return old[: was[head].start()] + middle + old[was[-1 - tail].end() :]


def _with_its_space(text: str, start: int, end: int) -> Span:
    """A removal leaves no double space, and no empty line or item."""
    first, last = text.rfind("\n", 0, start) + 1, len(text) if (at := text.find("\n", end)) < 0 else at
    if _HUSK.fullmatch(text[first:start] + text[end:last]):
        alone = text.endswith("\n\n", 0, first) and text.startswith("\n\n", last)
        return Span(first, min(len(text), last + 1 + alone))
    return (
        Span(start - 1, end) if text.endswith(" ", 0, start) else Span(start, end + text.startswith(" ", end))
    )


def _moved(part: Part, start: int, end: int, length: int) -> Part:
    def moved(offset: int) -> int:
        return offset if offset <= start else max(offset, end) - end + start + length

    pages = tuple(moved(part.start + page) - moved(part.start) for page in part.page_starts)
    return replace(part, start=moved(part.start), end=moved(part.end), page_starts=pages)
