"""What a goldset may hold, and its author probably did not mean. None of it fails `check`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from pytest_auditevals.errors import some
from pytest_auditevals.files.tables import column_name
from pytest_auditevals.goldset.columns import CASES, FINDINGS, OWN_HEADERS
from pytest_auditevals.goldset.documents import list_documents
from pytest_auditevals.goldset.labels import NOTHING, SEVERITIES
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.model import Finding, Goldset
from pytest_auditevals.goldset.sources import unread_tables
from pytest_auditevals.grouping import grouped
from pytest_auditevals.scoring.words import says

_ASKING = {"question", "questions", "ask", "asked", "query", "prompt", "check", "instruction", "instructions"}


def notes(whole: Goldset, chosen: Goldset, folder: Path) -> list[str]:
    """Labels are looked at in the `chosen` rows only, and columns and files in the `whole` goldset."""
    return [
        *_tag_notes(whole),
        *_conflicts(chosen),
        *_keyword_notes(chosen),
        *_replaced_notes(chosen),
        *_label_notes(chosen),
        *_file_notes(whole, folder),
    ]


def tag_values(goldset: Goldset) -> dict[str, list[str]]:
    """By each column of the cases and the findings that is none of ours."""
    made = {name for name in ("out_of_time", "held_out") if getattr(goldset.manifest, name)}
    values: defaultdict[str, list[str]] = defaultdict(list)
    for case in goldset.cases + goldset.withheld:
        for tags in (case.tags, *(finding.tags for finding in case.findings)):
            for tag, value in tags.items():
                values[tag] += [value] if value and fold(value) not in NOTHING else []
    return {tag: filled for tag, filled in values.items() if tag not in made}


def _tag_notes(goldset: Goldset) -> Iterator[str]:
    cases, manifest = goldset.cases, goldset.manifest
    meant, severities = set(map(column_name, manifest.tags)), {*SEVERITIES, *map(fold, manifest.severities)}
    asked = any(case.question for case in cases)
    rated = any(case.severity or any(f.severity for f in case.findings) for case in cases)
    for tag, values in tag_values(goldset).items():
        if tag in meant:
            continue
        if not asked and _looks_like_questions(tag, values):
            ours, harm = "question", "no system is shown it"
        elif not rated and _most(values, lambda value: fold(value) in severities):
            ours, harm = "severity", "no bar on a severity counts it"
        else:
            continue
        yield (
            f"The column {tag!r} looks like the {ours} ({values[0][:60]!r}), but is read as a tag, so "
            f"{harm}. Put `{ours}: {tag}` under {OWN_HEADERS}. If it is a tag, list it under `tags` there."
        )


def _looks_like_questions(tag: str, values: list[str]) -> bool:
    headed = not _ASKING.isdisjoint(tag.split("_"))
    return _most(
        values, lambda text: text.endswith(("?", "？")) or (headed and text[0].isalpha() and " " in text)
    )


def _most(values: list[str], holds: Callable[[str], bool]) -> bool:
    return 2 * sum(map(holds, values)) > len(values)


def _conflicts(goldset: Goldset) -> Iterator[str]:
    """No load error, since code may tell such cases apart by their ids."""
    alike = grouped(goldset.cases, lambda case: (case.text, fold(case.question)))
    conflicting = [
        f"({some(case.id for case in cases)})"
        for cases in alike.values()
        if len({case.expected_status for case in cases} - {""}) > 1
        or {id for case in cases for id in case.expected_citations}
        & {id for case in cases for id in case.known_wrong_citations}
    ]
    if conflicting:
        yield (
            f"Cases {some(conflicting)} have the same document and question, but conflicting labels. A model "
            "is sent the same request for each, so no answer is right for all. Give each its own question, "
            "or mend the labels, unless your code tells them apart by id."
        )


def _keyword_notes(goldset: Goldset) -> Iterator[str]:
    unmatched = [
        f"{case.id} ({'; '.join(lacking)!r} is not in {finding.description[:60]!r})"
        for case in goldset.cases
        for finding in case.findings
        if finding.description
        and not finding.judge
        and (lacking := _lacking_keywords(finding, goldset.manifest.language))
    ]
    if unmatched:
        yield (
            "An answer in the very words of a finding's description would miss it: "
            f"{some(unmatched)}. List each word that should count, with | between them."
        )


def _lacking_keywords(finding: Finding, language: str) -> list[str]:
    return ["|".join(each) for each in finding.keywords if not says(finding.description, each, language)]


def _replaced_notes(goldset: Goldset) -> Iterator[str]:
    if cells := [
        f"{id} ({some(columns)})" for id, columns in goldset.replaced.items() if id in goldset.by_id
    ]:
        yield (
            f"Cases {some(cells)} have cells that differ from each of their rows in {FINDINGS}. Those rows "
            f"are the findings, and these cells are ignored in matching. Make the change in {FINDINGS}."
        )


def _label_notes(goldset: Goldset) -> Iterator[str]:
    cases, manifest = goldset.cases, goldset.manifest
    findings = [(case, finding) for case in cases for finding in case.findings]
    unrated = [case.id for case, finding in findings if not case.finding_tags[finding.id]["severity"]]
    groups: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for case in cases:
        groups[case.text].setdefault(case.sampling_group, case.id)
    ids_by_note = {
        "have a finding that any issue with the right citation matches. Add keywords": [
            case.id for case, finding in findings if finding.by_citation
        ],
        "have a finding with no severity, which no bar on a severity covers": unrated
        if len(unrated) < len(findings)
        else [],
        "are not clean and have no finding, so the wrong reason passes. Add planted_issue and keywords": [
            case.id
            for case in cases
            if manifest.clean
            and case.expected_status not in ("", manifest.clean, manifest.abstain)
            and not case.findings
        ],
        "expect a citation such as `n/a`, which an answer would have to cite. Leave the cell blank": [
            case.id for case in cases if not NOTHING.isdisjoint(map(fold, case.expected_citations))
        ],
        "are expected to be clean, yet have a finding": [
            case.id for case in cases if case.expected_status == manifest.clean and case.findings
        ],
        "have no expected status, while others do": [case.id for case in cases if not case.expected_status]
        if any(case.expected_status for case in cases)
        else [],
        "share a text, yet count as separate evidence. Give them one `group`": [
            id for ids in groups.values() if len(ids) > 1 for id in ids.values()
        ],
    }
    for note, ids in ids_by_note.items():
        if ids:
            yield f"Cases {some(dict.fromkeys(ids))} {note}."
    statuses = {case.expected_status for case in cases} - {""}
    if len(statuses) == 1:
        yield f"Every expected status is {statuses.pop()!r}, so a system that always says so is always right."


def _file_notes(goldset: Goldset, folder: Path) -> Iterator[str]:
    manifest = goldset.manifest
    if unused := [
        name for name in list_documents(folder / manifest.documents) if name not in goldset.text_hashes
    ]:
        yield f"No case uses the documents {some(unused)}."
    if unread := [path.name for path in unread_tables(folder, manifest, goldset.files)]:
        remedy = (
            "" if goldset.cases else f" If one holds your cases, put it in place of {CASES}, under that name."
        )
        yield f"These files are not read: {some(unread)}.{remedy}"
    if strays := sorted(
        {p.document for p in goldset.corpus or () if p.document} - goldset.text_hashes.keys()
    ):
        yield f"The corpus has passages for documents that no case uses: {some(strays)}."
