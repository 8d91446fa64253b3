"""Whether the splits are apart: by group, by text, and in the ways that the manifest declares."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pytest_auditevals.errors import some, suggest
from pytest_auditevals.files.hashing import sha256
from pytest_auditevals.goldset.filters import distinct
from pytest_auditevals.goldset.manifest import HeldOut, Manifest, OutOfTime, fold, parse_date
from pytest_auditevals.goldset.model import DEV, Case, Goldset
from pytest_auditevals.grouping import grouped

SPLITS = ("dev", "selection", "calibration", "test")
DEFAULT_ROWS = "default"  # In a lock or a signature: the rows of a run that names no split.


def split_of(case: Case) -> str:
    return case.split or DEV


def cases_in(goldset: Goldset, split: str | None) -> tuple[Case, ...]:
    """`test` rows stay out unless they are asked for."""
    return tuple(
        case for case in goldset.cases if (split_of(case) == split if split else case.split != "test")
    )


def mark_slices(cases: Iterable[Case], manifest: Manifest) -> tuple[Case, ...]:
    """Tag each `test` row with whether it is in the declared slices, for bars and reports to go by."""
    later, held = manifest.out_of_time, manifest.held_out
    values = {fold(value) for value in held.values} if held else set()

    def marked(case: Case) -> Case:
        inside = {}
        if later:
            date = parse_date(case.all_tags.get(later.tag, ""))
            inside["out_of_time"] = not later.since or bool(date and date >= later.since)
        if held:
            inside["held_out"] = not values or fold(case.all_tags.get(held.tag, "")) in values
        return replace(case, tags=case.tags | {tag: "yes" if yes else "no" for tag, yes in inside.items()})

    return tuple(marked(case) if case.split == "test" and (later or held) else case for case in cases)


def leaks(goldset: Goldset) -> list[str]:
    """Each group, and each document's text, that is in more than one split."""
    cases = goldset.cases + goldset.withheld
    if len(set(map(split_of, cases))) < 2:
        return []
    # A copy under another name, or with its lines wrapped anew, is the same document.
    words = {text: sha256(fold(text)) for text in {case.text for case in cases}}
    alone = {case.files[0]: words[case.text] for case in cases if len(case.files) == 1}
    same = {goldset.text_hashes[name]: key for name, key in alone.items()}
    shared: defaultdict[tuple[str, str], list[Case]] = defaultdict(list)
    names: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for case in cases:
        if case.group:
            shared["group", case.group].append(case)
        for name in case.files or [""]:
            exact = goldset.text_hashes.get(name, "")
            key = same.get(exact, exact) or words[case.text]
            shared["text", key].append(case)
            names[key][name or "inline text"] = None
    return [
        f"{f'the group {key!r}' if kind == 'group' else f'the same text ({some(names[key])})'} is in "
        f"{_where(members)}. Keep it in one split."
        for (kind, key), members in shared.items()
        if len(set(map(split_of, members))) > 1
    ]


def _where(cases: Sequence[Case]) -> str:
    ids = {split: [case.id for case in cases if split_of(case) == split] for split in SPLITS}
    return " and ".join(f"{split} ({some(listed, 3)})" for split, listed in ids.items() if listed)


def broken_declarations(goldset: Goldset) -> list[str]:
    """Each way in which the `test` split is not what the manifest says that it is."""
    cases, manifest, problems = goldset.cases + goldset.withheld, goldset.manifest, list[str]()
    test, rest = [c for c in cases if c.split == "test"], [c for c in cases if c.split != "test"]
    if manifest.slices and not test:
        return [f"{manifest.slices[0]} is declared, and no row has the split `test`. Fill in `split`."]
    if manifest.out_of_time:
        problems += [f"out_of_time: {each}" for each in _out_of_time(manifest.out_of_time, test, rest)]
    if manifest.held_out:
        problems += [f"held_out: {each}" for each in _held_out(manifest.held_out, test, rest)]
    return problems


def _out_of_time(declared: OutOfTime, test: list[Case], rest: list[Case]) -> Iterator[str]:
    typed = {case.id: case.all_tags.get(declared.tag, "") for case in test + rest}
    dates = {id: date for id, text in typed.items() if (date := parse_date(text))}
    if unread := [f"{id} ({text or 'blank'})" for id, text in typed.items() if id not in dates]:
        yield f"{declared.tag} is not a date, year first, in {some(unread)}. Write it like 2025-03-04."
        return
    first = min(test, key=lambda case: dates[case.id])
    since = declared.since or dates[first.id]
    if late := [case for case in rest if dates[case.id] >= since]:
        start = "" if declared.since else f", the date of the test row {first.id}"
        yield f"rows of {_where(late)} are not before {since}{start}. Move them to test, or remove them."
    if not any(dates[case.id] >= since for case in test):
        yield f"no test row is from {since} or later. Add some, or change `since`."


def _held_out(declared: HeldOut, test: list[Case], rest: list[Case]) -> Iterator[str]:
    tag = declared.tag
    if blank := [case.id for case in test + rest if not case.all_tags.get(tag)]:
        yield f"{tag} is blank in {some(blank)}. Fill it in."
        return
    tested = distinct(case.all_tags[tag] for case in test)
    others = grouped(rest, lambda case: fold(case.all_tags[tag]))
    for value in declared.values or sorted(tested.values()):
        if seen := others.get(fold(value)):
            yield f"{tag} {value!r} is also in {_where(seen)}. Move those rows to test, or remove them."
        elif fold(value) not in tested:
            yield f"no test row has {tag} {value!r}. {suggest(value, tested.values())}"
