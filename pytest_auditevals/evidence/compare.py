"""Is the second system better than the first? Paired by case, tested over groups. See docs/compare.md."""

from collections import Counter
from collections.abc import Iterator
from math import fsum
from typing import Any

from pytest_auditevals.errors import InputError, refuse, some, suggest
from pytest_auditevals.evidence import pairing
from pytest_auditevals.evidence.opening import OpenedRun
from pytest_auditevals.evidence.pairing import Side
from pytest_auditevals.gate.measurements import Rate, Tallies, observation_rows
from pytest_auditevals.gate.verdict import title
from pytest_auditevals.goldset.filters import Where, describe
from pytest_auditevals.scoring.observations import METRICS, higher_is_better
from pytest_auditevals.stats.paired import TIE, holm, paired_difference, verdict_flips
from pytest_auditevals.wording import points

FORMAT = 1
LEVEL = 0.05
Comparison = dict[str, Any]
_NOT_FOUND = "no difference found"
_BY_ASSERTIONS = ("pass_rate", "flake_rate")


def compare(
    runs: list[OpenedRun],
    *,
    metric: str | None = None,
    where: Where | None = None,
    baseline: str | None = None,
    system: str | None = None,
    goldset: str | None = None,
    max_drop: float | None = None,
) -> dict[str, Any]:
    """The systems of one run, or those of two, as plain JSON data."""
    refuse(
        [
            f"the run {run.summary['run']} is incomplete, and errors count as misses, which could hide a "
            "regression or feign a gain. Finish it with --audit-resume."
            for run in runs
            if run.summary["verdict"] == "incomplete"
        ]
    )
    firsts = pairing.sides(runs[0], goldset)
    if len(runs) == 1:
        seconds, pairs = [], pairing.pair_in_one_run(firsts, baseline, system)
    else:
        seconds = pairing.of_system(pairing.sides(runs[1], goldset), system)
        in_both = system in {side.result.plan.system for side in firsts}
        firsts = pairing.of_system(firsts, baseline or (system if in_both else None))
        pairs = pairing.pair_across_runs(firsts, seconds, by_name=not baseline)
    comparisons = [_compare(first, second, metric, where or {}) for first, second in pairs]
    _conclude(comparisons)
    used = {side for pair in pairs for side in pair}
    left = [side for side in (*firsts, *seconds) if side not in used]
    only = comparisons[0] if len(comparisons) == 1 else {}
    gate = None
    if max_drop is not None:
        reasons = [
            f"{each['title']}: {reason}"
            for pair, each in zip(pairs, comparisons, strict=True)
            for reason in _regressions(*pair, each, max_drop)
        ]
        reasons += [f"{title(s.entry)} is not in the second run" for s in left if seconds and s in firsts]
        gate = {"max_drop": max_drop, "passed": not reasons, "reasons": reasons}
    return {
        "format": FORMAT,
        "runs": [run.summary["run"] for run in runs],
        **{key: only.get(key) for key in ("metric", "difference", "interval", "p_value", "flips")},
        "where": dict(where or {}),
        "gate": gate,
        "comparisons": comparisons,
        "not_compared": [f"{title(side.entry)} of {side.opened.summary['run']}" for side in left]
        + [
            f"{title(each)} of {run.summary['run']} (scores have no cases to pair)"
            for run in runs
            for each in run.summary["results"]
            if each["kind"] == "scores"
        ],
    }


def _compare(first: Side, second: Side, metric: str | None, where: Where) -> Comparison:
    names = [side.result.plan.system for side in (first, second)]
    if first.opened is not second.opened:
        names = [
            f"{names[0]} in {first.opened.summary['run']}",
            f"{names[1]} in {second.opened.summary['run']}",
        ]
    name = f"{second.result.plan.goldset}: {names[1]} against {names[0]}"
    ids, cases = pairing.match_cases(first.result, second.result)
    if not ids:
        raise InputError(
            f"{name}: no case is the same in both. Replay the older run against today's labels with "
            "--audit-replay, and compare that."
        )
    # The baseline's bars came first. A primary metric that is named only afterwards is a choice of the data.
    primary = first.result.bars.primary
    rows = dict(_rows(first, second, ids, where, primary))
    chosen = metric or primary or "pass_rate"
    if chosen not in rows:
        among = f" with {describe(where)}" if where else ""
        remedy = suggest(chosen, rows) if rows else "Check --where."
        raise InputError(f"{name}: the two have no observations of {chosen!r}{among} in common. {remedy}")
    unmatched = pairing.unmatched_evidence(first, second, ids)
    return {
        "title": name,
        "goldset": second.result.plan.goldset,
        "first": _about(first),
        "second": _about(second),
        "metrics": [rows.pop(chosen), *rows.values()],
        **_flips(first, second, ids),
        "cases": cases,
        "settings": pairing.setting_differences(first, second),
        "evidence_matched": not unmatched,
        "notes": [
            *([f"The evidence was not matched: {unmatched}."] if unmatched else []),
            *_notes(first, second),
        ],
    }


def _rows(
    first: Side, second: Side, ids: list[str], where: Where, primary: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    # The baseline's cases serve for both, so that a group has the same members on either side.
    cases = {id: first.result.goldset.by_id[id] for id in ids}
    tallies = [
        Tallies(
            (cases[c.id], repeat, seen) for c, repeat, seen in observation_rows(side.result) if c.id in cases
        )
        for side in (first, second)
    ]
    for metric in (*METRICS, *first.result.goldset.manifest.metrics):
        if metric == "flake_rate" and first.result.plan.repeats != second.result.plan.repeats:
            continue  # More repeats show more flakes.
        before, after = (each.rate(metric, where) for each in tallies)
        rates = _in_common(before.by_group(), after.by_group())
        if not rates[0]:
            continue
        paired, by_case = paired_difference(*rates), _in_common(_by_case(before), _by_case(after))
        yield (
            metric,
            {
                "metric": metric,
                "role": "primary" if metric == primary and not where else "exploratory",
                "higher_is_better": higher_is_better(metric),
                "by_citation": metric == "recall" and any(f.by_citation for f in before.findings),
                "rates": [
                    {"count": r.count, "total": r.total, "value": r.value, "group_mean": fsum(g) / len(g)}
                    for r, g in zip((before, after), rates, strict=True)
                ],
                "difference": paired.difference,
                "case_weighted": (fsum(by_case[1]) - fsum(by_case[0])) / len(by_case[0])
                if by_case[0]
                else None,
                "interval": list(paired.interval),
                "p_value": paired.p_value,
                "groups": paired.groups,
                "unpaired_groups": len(before.by_group().keys() ^ after.by_group()),
                "differing": paired.differing,
                "too_few_groups": paired.least_p_value > LEVEL,
            },
        )


def _in_common(first: dict[str, float], second: dict[str, float]) -> tuple[list[float], list[float]]:
    keys = sorted(first.keys() & second)
    return [first[key] for key in keys], [second[key] for key in keys]


def _by_case(rate: Rate) -> dict[str, float]:
    favourable, total = Counter[str](), Counter[str]()
    for tally in rate.tallies:
        favourable[tally.case.id] += tally.favourable
        total[tally.case.id] += tally.total
    higher = higher_is_better(rate.metric)
    return {id: (favourable[id] if higher else n - favourable[id]) / n for id, n in total.items()}


def _flips(first: Side, second: Side, ids: list[str]) -> dict[str, Any]:
    before, after = (
        [(sum(t.outcome == "pass" for t in trials), len(trials)) for trials in map(by_case.__getitem__, ids)]
        for by_case in (first.result.by_case, second.result.by_case)
    )
    flips = verdict_flips(before, after)
    return {
        "flips": [
            {"case_id": ids[i], "change": change, "first": list(before[i]), "second": list(after[i])}
            for change, positions in (("lost", flips.lost), ("gained", flips.gained))
            for i in positions
        ],
        "expected_flips": flips.expected,
    }


def _about(side: Side) -> dict[str, Any]:
    entry = side.entry
    trials, cost = entry["trials"], entry["usage"]["cost"]
    return {
        "run": side.opened.summary["run"],
        **{key: entry[key] for key in ("goldset", "system", "verdict", "trials")},
        "description": entry["provenance"]["description"],
        "answer_rate": (trials["pass"] + trials["miss"]) / trials["planned"],
        "abstention": entry["statuses"] and entry["statuses"]["abstention"],
        "cost": cost,
        "cost_per_trial": cost and cost / trials["planned"],
        "latency": entry["usage"]["latency"],
    }


def _notes(first: Side, second: Side) -> list[str]:
    notes = []
    if first.entry["assertions"] != second.entry["assertions"]:
        notes.append("The tests' assertions differ, so a pass does not mean the same in both.")
    if first.result.plan.repeats != second.result.plan.repeats:
        notes.append("The repeats differ, and with more of them a case is less likely to pass every one.")
    if (
        first.result.plan == second.result.plan
        and first.opened.summary["run"] == second.opened.summary["run"]
    ):
        notes.append("Both sides are the same result of the same run.")
    for side in (first, second):
        summary = side.opened.summary
        notes += [f"{summary['run']} is a replay of {summary['replay_of']}."] if summary["replay_of"] else []
        notes += [f"{summary['run']} is partial: {reason}." for reason in summary["reasons"]]
        notes += [f"{side.result.plan.system}: {each}" for each in side.entry["provenance"]["cautions"]]
    return list(dict.fromkeys(notes))


def _conclude(comparisons: list[Comparison]) -> None:
    """The primary tests are one family, however many systems there are, and all the rest another."""
    for role in ("primary", "exploratory"):
        rows = [row for each in comparisons for row in each["metrics"] if row["role"] == role]
        for row, adjusted in zip(rows, holm([row["p_value"] for row in rows]), strict=True):
            direction = "better" if (row["difference"] > 0) == row["higher_is_better"] else "worse"
            finding = direction if adjusted <= LEVEL else _NOT_FOUND
            row |= {"adjusted_p_value": adjusted, "finding": finding}
    for each in comparisons:
        each |= (row := each["metrics"][0])
        said = (
            "No difference was found" if row["finding"] == _NOT_FOUND else f"The second is {row['finding']}"
        )
        corrected = row["adjusted_p_value"] != row["p_value"]
        each["conclusion"] = (
            f"{said} on {row['metric']} ({row['role']}): {points(row['difference'])} points, "
            f"p = {row['p_value']:.3g}"
            + (f", or {row['adjusted_p_value']:.3g} with Holm's correction." if corrected else ".")
        )
        each["notes"][:0] = _limits(row, any(other["role"] == "primary" for other in each["metrics"]))


def _limits(row: dict[str, Any], has_primary: bool) -> Iterator[str]:
    if row["too_few_groups"]:
        yield (
            f"Too few groups differ for the test to tell: {row['differing']} of {row['groups']}, and it "
            "takes 6. That does not make the two equal."
        )
    if row["unpaired_groups"]:
        yield f"Groups left out, since only one side has {row['metric']} in them: {row['unpaired_groups']}."
    if not has_primary:
        yield "Every test here is exploratory. Only the `primary` metric of the baseline's bars.yaml is not."


def _regressions(first: Side, second: Side, comparison: Comparison, max_drop: float) -> Iterator[str]:
    metric = comparison["metric"]
    drop = -comparison["difference"] if comparison["higher_is_better"] else comparison["difference"]
    if drop > max_drop + TIE:
        yield f"{metric} got worse by {drop:.6g}, and --max-drop is {max_drop:g}"
    # Either would let a regression pass unmeasured.
    if unrun := [id for id in comparison["cases"]["removed"] if id in second.result.goldset.by_id]:
        yield f"the second left out cases that are still in its goldset: {some(unrun)}"
    dropped = [name for name in first.entry["assertions"] if name not in second.entry["assertions"]]
    if dropped and metric in _BY_ASSERTIONS:
        yield f"the second was not held to {some(dropped)}, which makes its {metric} easier"
