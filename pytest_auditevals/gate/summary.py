"""summary.json: every figure and the verdict, from the record alone."""

from collections import Counter, defaultdict
from typing import Any

from pytest_auditevals.errors import some
from pytest_auditevals.gate import breakdowns
from pytest_auditevals.gate.judging import judge_bars, unproven_zero_miss
from pytest_auditevals.gate.measurements import Tallies
from pytest_auditevals.gate.provenance import provenance
from pytest_auditevals.gate.scored import judge_figures
from pytest_auditevals.gate.trials import OUTCOMES, Result
from pytest_auditevals.gate.usage import Usage
from pytest_auditevals.gate.verdict import gate_objections, subset_reasons, verdict_of, worst
from pytest_auditevals.record.header import FORMAT, Header, ScoredPlan
from pytest_auditevals.record.run import Run
from pytest_auditevals.scoring.observations import METRICS
from pytest_auditevals.stats.intervals import pass_hat_k

Summary = dict[str, Any]
_SLICES = {
    "recall": ("failure_type", "severity"),
    "retrieval_recall": ("failure_type",),
    "pass_rate": ("failure_type",),
}


def summarize(run: Run, results: list[Result]) -> Summary:
    """`results` are `score_run(run)`."""
    header, sitting = run.header, run.header.sittings[-1]
    lines = run.notes()
    problems = [line["problem"] for line in lines if "problem" in line]
    attempts = defaultdict[tuple[str, ...], Usage](Usage)
    for attempt in run.attempts():
        attempts[tuple(attempt["trial"][:2])].add(attempt)
    entries = [
        _result(header, each, attempts[each.plan.goldset, each.plan.system], problems) for each in results
    ]
    measured = list(run.scored())
    entries += [_scored(header, plan, measured, problems) for plan in header.scored]
    verdict = worst([entry["verdict"] for entry in entries] or [verdict_of(header, lost=bool(problems))])
    summary = {
        "format": FORMAT,
        "run": header.id,
        "verdict": verdict,
        "reasons": problems + subset_reasons(header),  # Each result has its own too.
        "started": header.sittings[0].started,
        "resumed": len(header.sittings) - 1,
        "replay_of": header.replay_of,
        "merged_from": header.merged_from,
        "split": header.options.split,
        "shard": header.options.shard and list(header.options.shard),
        "commit": sitting.commit,
        "dirty": sitting.dirty,
        "versions": sitting.versions,
        "results": entries,
        "gate": None,
    }
    if header.options.gate:
        noted = [objection for line in lines for objection in line.get("gate", ())]
        objections = gate_objections(header, entries, verdict) + noted
        summary["gate"] = {"passed": not objections, "reasons": objections}
    return summary


def _result(header: Header, result: Result, attempts: Usage, problems: list[str]) -> dict[str, Any]:
    plan, tallies = result.plan, Tallies.of(result)
    outcomes = Counter(trial.outcome for trial in result.trials)
    bars = [] if subset_reasons(header) else judge_bars(result, tallies)
    lost = bool(problems or outcomes["error"])
    broken = _settle(bars, lost)
    failed = [t for t in result.trials if t.outcome in ("miss", "invalid") and not t.tolerated]
    reasons = (
        [f"{outcomes['error']} of {len(result.trials)} trials have no result"] if outcomes["error"] else []
    )
    reasons += [f"broken: {some(broken, 10)}"] if broken else []
    unproven = unproven_zero_miss(result, tallies) if bars else []
    reasons += unproven
    if failed:
        names = some(dict.fromkeys(trial.case.id for trial in failed))
        reasons.append(f"{len(failed)} failed with no bar to tolerate it, in the cases: {names}")
    cases, findings, usage = breakdowns.cases(result), breakdowns.findings(result), attempts.to_data()
    return {
        "kind": "goldset",
        "goldset": plan.goldset,
        "system": plan.system,
        "verdict": verdict_of(
            header, lost=lost, failed=bool(broken or failed or unproven), has_bars=bool(bars)
        ),
        "reasons": reasons,
        "tests": sorted(plan.items | plan.skipped),
        "assertions": sorted(
            {check.title for t in result.trials for check in t.checks if check.name != "assert"}
        ),
        "repeats": plan.repeats,
        "trials": {"planned": len(result.trials), **{outcome: outcomes[outcome] for outcome in OUTCOMES}},
        "not_tolerated": [
            {"case_id": t.case.id, "repeat": t.repeat, "outcome": t.outcome, "messages": t.messages}
            for t in failed
        ],
        "metrics": _metrics(result, tallies),
        "f1": breakdowns.f1(tallies),
        "pass_hat_k": pass_hat_k([(case["passed"], case["total"]) for case in cases]),
        "bars": bars,
        "failure_types": {
            name: {"cost": result.goldset.cost(name), "description": _described(result, name)}
            for name in result.goldset.by_cost({each["failure_type"] for each in findings})
        },
        "misses": breakdowns.misses(findings),
        "false_passes": breakdowns.false_passes(tallies),
        "statuses": breakdowns.statuses(result),
        "causes": breakdowns.causes(result),
        "usage": usage,
        "provenance": provenance(result, usage["models"]),
        "cases": cases,
        "findings": findings,
    }


def _scored(
    header: Header, plan: ScoredPlan, lines: list[dict[str, Any]], problems: list[str]
) -> dict[str, Any]:
    own = [line for line in lines if line["test"] == plan.test]
    last = [line for line in own if line["sitting"] == len(header.sittings)]
    errors = [f"{line['cause']}: {line['detail']}" for line in last if line["outcome"] == "error"]
    errors += [] if last else ["the test never ran"]
    failed = [line["detail"] for line in own if line["outcome"] == "miss"]
    # If the test ran more than once, its worst figures count.
    judged = [(judge_figures(plan, line["figures"]), line) for line in reversed(own) if line.get("inputs")]
    bars, line = max(
        judged,
        key=lambda each: sum(bar["verdict"] == "fail" for bar in each[0]),
        default=([], dict[str, Any]()),
    )
    bars, lost = [] if subset_reasons(header) else bars, bool(problems or errors)
    broken = _settle(bars, lost)
    return {
        "kind": "scores",
        "name": plan.name,
        "verdict": verdict_of(header, lost=lost, failed=bool(broken or failed), has_bars=bool(bars)),
        "reasons": [*errors, *failed, *([f"broken: {some(broken, 10)}"] if broken else [])],
        "tests": [plan.test],
        "not_tolerated": [{"outcome": "miss", "messages": [message]} for message in failed],
        "metrics": line.get("figures", []),
        "bars": bars,
        "required": (plan.bars or {}).get("bars", []),
        "bars_file": plan.bars_file,
        **{key: line.get(key, []) for key in ("notes", "plots", "inputs")},
    }


def _settle(bars: list[dict[str, Any]], lost: bool) -> list[str]:
    """No bar is met while a result is missing. Returns the names of those that are broken."""
    for bar in bars:
        if lost and bar["verdict"] == "pass":
            bar["verdict"] = "incomplete"
    return list(dict.fromkeys(bar["name"] for bar in bars if bar["verdict"] == "fail"))


def _described(result: Result, failure_type: str) -> str:
    declared = result.goldset.manifest.failure_types.get(failure_type)
    return declared.description if declared else ""


def _metrics(result: Result, tallies: Tallies) -> list[dict[str, Any]]:
    """Each metric overall, then its usual slices. Splits are reported apart, where a run has several."""
    apart = ["split"] if len({case.split for case in result.goldset.cases}) > 1 else []
    apart += result.goldset.manifest.slices
    rates = []
    for metric in (*METRICS, *result.goldset.manifest.metrics):
        if (overall := tallies.rate(metric)).tallies:
            rates.append(overall)
            for per in (*_SLICES.get(metric, ()), *apart):
                rates += tallies.rates(metric, per).values()
    return [rate.to_data() for rate in rates]
