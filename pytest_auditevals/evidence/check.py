"""What a goldset holds, what its size can show, and what its bars leave open, before any call is made."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pytest_auditevals.dispatch.estimate import estimate
from pytest_auditevals.errors import InputError, some
from pytest_auditevals.evidence.check_notes import notes, tag_columns
from pytest_auditevals.files.settings import read_settings
from pytest_auditevals.files.text import shown
from pytest_auditevals.gate.bars import Bar, Bars
from pytest_auditevals.gate.judging import perfect_run, shortfalls, slices
from pytest_auditevals.gate.measurements import Rate, Tallies
from pytest_auditevals.gate.precheck import check_bars
from pytest_auditevals.goldset.filters import distinct
from pytest_auditevals.goldset.folder import bars_file
from pytest_auditevals.goldset.load import load_goldset, rows_of
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.model import Case, Goldset
from pytest_auditevals.goldset.splits import SPLITS, broken_declarations, leaks, split_of
from pytest_auditevals.scoring.observations import higher_is_better
from pytest_auditevals.stats.sizing import cases_needed
from pytest_auditevals.systems.config import Systems

CONFIDENCE = 0.95
_SIZED = ("pass_rate", "false_pass_rate", "false_alarm_rate", "recall")
_WORTH_A_BAR = (*_SIZED, "citation_recall", "bad_citation_rate")


def check_goldset(
    folder: Path,
    *,
    split: str | None,
    bars_path: Path | None,
    repeats: int | None,
    systems: Systems,
    names: Sequence[str],
) -> dict[str, Any]:
    """`names` are the systems whose cost is asked for. `problems` are what must be mended."""
    whole = load_goldset(folder, test_labels=split == "test")
    problems = leaks(whole) + broken_declarations(whole)
    if split is None and whole.cases and all(case.split == "test" for case in whole.cases):
        split = "test"
    goldset = rows_of(whole, split)
    bars_path = bars_path or bars_file(folder)
    bars, usable = Bars(), True
    if bars_path:
        bars = (file := read_settings(bars_path)).validate(Bars)
        try:
            scope = goldset if split in (None, "test") else whole
            check_bars(file, scope, repeats or bars.repeats, systems.names if systems.path.exists() else None)
        except InputError as error:
            problems, usable = problems + error.problems, False
    repeats, perfect = repeats or bars.repeats, perfect_run(goldset, 1)
    uncovered = {
        gap: None
        for name in names or [""]
        if usable
        for gap in _uncovered(goldset, bars.of(name), perfect, repeats)
    }
    return {
        "format": 1,
        "goldset": whole.name,
        "provenance": whole.manifest.provenance,
        "split": split,
        "hash": goldset.hash,
        "cases": len(whole.cases) + len(whole.withheld),
        "documents": len(whole.text_hashes),
        "passages": None if whole.corpus is None else len(whole.corpus),
        "splits": list(_splits(whole)),
        "failure_types": _failure_types(whole),
        "tags": tag_columns(whole),
        "size": _size(perfect, repeats),
        "bars_file": bars_path and shown(bars_path),
        "uncovered": list(uncovered),
        "notes": notes(whole, goldset, folder),
        "estimates": [_estimate(goldset, systems, name, repeats) for name in names],
        "problems": problems,
    }


def _splits(goldset: Goldset) -> Iterator[dict[str, Any]]:
    for split in SPLITS:
        if cases := [case for case in goldset.cases + goldset.withheld if split_of(case) == split]:
            withheld = split == "test" and bool(goldset.withheld)
            yield {
                "split": split,
                "cases": len(cases),
                "groups": len({case.sampling_group for case in cases}),
                "withheld": withheld,
                "findings": None if withheld else sum(len(case.findings) for case in cases),
                "statuses": dict(Counter(case.expected_status for case in cases if case.expected_status)),
            }


def _failure_types(goldset: Goldset) -> list[dict[str, Any]]:
    """`Blocked exit` and `blocked exit` are one type, as they are to a bar."""
    names = distinct(goldset.failure_types)
    holders: dict[str, list[Case]] = {name: [] for name in names.values()}
    for case in goldset.cases:
        for finding in case.findings:
            holders[names[fold(finding.failure_type)]].append(case)
    return [
        {
            "failure_type": name,
            "cost": goldset.cost(name),
            "findings": len(holders[name]),
            "groups": len({case.sampling_group for case in holders[name]}),
            "by_split": dict(Counter(map(split_of, holders[name]))),
        }
        for name in goldset.by_cost(holders)
    ]


def _size(perfect: Tallies, repeats: int) -> dict[str, Any]:
    def best(rate: Rate) -> dict[str, Any]:
        low, high = rate.interval(1 - CONFIDENCE)
        bound = {"at_least": low} if higher_is_better(rate.metric) else {"at_most": high}
        sizes = {"observations": rate.total, "groups": len(rate.by_group())}
        return {"metric": rate.metric, "where": dict(rate.where), **sizes, **bound}

    rates = [*map(perfect.rate, _SIZED), *perfect.rates("recall", "failure_type").values()]
    needed = {level: cases_needed(1 - level, 0, CONFIDENCE) for level in (0.8, 0.9, 0.95)}
    return {
        "confidence": CONFIDENCE,
        "perfect_run": [best(rate) for rate in rates if rate.tallies],
        "groups_needed": [
            {"at_least": level, "groups": found[0]} for level, found in needed.items() if found
        ],
        "repeats": repeats,
        "miss_rate_seen": 1 - (1 - CONFIDENCE) ** (1 / repeats),
    }


def _uncovered(goldset: Goldset, bars: list[Bar], perfect: Tallies, repeats: int) -> Iterator[str]:
    if not bars:
        yield "No bar applies, so any miss fails the run, and --audit-gate never passes."
        return
    barred = {bar.metric for bar in bars}
    observed = [metric for metric in (*_WORTH_A_BAR, *goldset.manifest.metrics) if perfect.tallies(metric)]
    if missing := [metric for metric in observed if metric not in barred]:
        yield f"No bar is on {', '.join(missing)}."
    for metric in (metric for metric in observed if metric in barred):
        outside = [
            tally.case.id
            for tally in perfect.tallies(metric)
            if not any(bar.counts(tally.case, metric, tally.subject) for bar in bars)
        ]
        if outside:
            yield f"The bars on {metric} leave out labels of the cases {some(dict.fromkeys(outside))}."
    if blind_spots := _missable_types(bars, perfect, repeats):
        yield (
            f"Recall and pass_rate would stay above their bars if every finding of one of these types were "
            f"missed: {some(blind_spots, 12)}. Add a recall bar with `per: failure_type`."
        )
    strict = [bar for bar in bars if bar.max_misses == 0 or bar.at_least == 1]
    loose = [
        case.id
        for case in goldset.cases
        for id, tags in case.finding_tags.items()
        if fold(tags["severity"]) == "critical"
        and not any(bar.counts(case, "recall", id) or bar.counts(case, "pass_rate") for bar in strict)
    ]
    if loose:
        yield f"No bar forbids missing the critical findings of {some(dict.fromkeys(loose))}."


def _missable_types(bars: list[Bar], perfect: Tallies, repeats: int) -> list[str]:
    """A type that is a small share of what a bar pools can be missed whole."""
    names = distinct(f.failure_type for f in perfect.rate("recall").findings)
    missable = set(names)
    for bar in (bar for bar in bars if bar.metric in ("recall", "pass_rate")):
        for rate in slices(bar, perfect, perfect):
            lost, total = Counter[str](), rate.total
            for tally in rate.tallies:
                lost.update(
                    {fold(f.failure_type) for f in tally.case.findings if tally.subject in ("", f.id)}
                )
            missable -= {
                name for name, n in lost.items() if shortfalls(bar, 1 - n / total, None, n * repeats)
            }
    return sorted(names[name] for name in missable)


def _estimate(goldset: Goldset, systems: Systems, name: str, repeats: int) -> dict[str, Any]:
    """Code reports no tokens, so only its calls are known."""
    found = estimate(systems.get(name), goldset, repeats, systems.path.parent)
    calls = len(goldset.cases) * repeats
    unknown = {
        "calls": calls,
        "cost": None,
        "words": f"{calls:,} calls to code, whose tokens and cost are unknown",
    }
    return {"system": name, **(asdict(found) | {"words": str(found)} if found else unknown)}
