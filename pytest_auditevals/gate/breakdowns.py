"""The parts of a result's summary that explain its figures."""

from collections import Counter, defaultdict
from dataclasses import asdict
from math import fsum
from typing import Any

from pytest_auditevals.gate.measurements import Tallies
from pytest_auditevals.gate.trials import Result
from pytest_auditevals.scoring.marks import NO_ANSWER, NOT_RETRIEVED, NOT_USED, UNKNOWN
from pytest_auditevals.stats.agreement import label_agreement
from pytest_auditevals.stats.intervals import exact_interval

NO_STATUS = "(no answer)"


def cases(result: Result) -> list[dict[str, Any]]:
    entries = []
    for case_id, trials in result.by_case.items():
        passed, total = sum(trial.outcome == "pass" for trial in trials), len(trials)
        interval = list(exact_interval(passed, total))
        entries.append(
            {
                "case_id": case_id,
                "passed": passed,
                "total": total,
                "rerun_interval": interval,
                "flaky": 0 < passed < total,
            }
        )
    return entries


def findings(result: Result) -> list[dict[str, Any]]:
    entries = []
    for trials in result.by_case.values():
        case = trials[0].case
        for finding in case.findings:
            causes = Counter(
                t.marks.miss_cause(finding.id) for t in trials if finding.id not in t.marks.surfaced
            )
            found, total = len(trials) - causes.total(), len(trials)
            entries.append(
                {
                    "case_id": case.id,
                    "finding_id": finding.id,
                    "failure_type": finding.failure_type,
                    "severity": case.finding_tags[finding.id]["severity"],
                    "description": finding.title,
                    "cost": result.goldset.cost(finding.failure_type),
                    "amount": float(finding.amount) if finding.amount else None,
                    "found": found,
                    "total": total,
                    "rerun_interval": list(exact_interval(found, total)),
                    "flaky": 0 < found < total,
                    "causes": dict(causes),
                }
            )
    return entries


def misses(findings: list[dict[str, Any]]) -> dict[str, Any]:
    """The missed findings by cause, and weighted: what an average repeat missed, of all there was to find."""
    causes = dict.fromkeys((NOT_RETRIEVED, NOT_USED, UNKNOWN, NO_ANSWER), 0)
    for entry in findings:
        for cause, count in entry["causes"].items():
            causes[cause] += count

    def weighted(key: str) -> dict[str, Any] | None:
        known = [entry for entry in findings if entry[key] is not None]
        if not (total := fsum(abs(entry[key]) for entry in known)):
            return None
        missed = fsum(abs(entry[key]) * (1 - entry["found"] / entry["total"]) for entry in known)
        return {
            "missed": missed,
            "total": total,
            "share": missed / total,
            "left_out": len(findings) - len(known),
        }

    return {
        "total": sum(causes.values()),
        "causes": causes,
        "by_cost": weighted("cost"),
        "by_amount": weighted("amount"),
    }


def f1(tallies: Tallies) -> float | None:
    recall, precision = tallies.rate("recall").value, tallies.rate("issue_precision").value
    if recall is None or precision is None:
        return None
    return 2 * recall * precision / (recall + precision) if recall + precision else 0.0


def false_passes(tallies: Tallies) -> list[dict[str, Any]]:
    wrong = [tally for tally in tallies.tallies("false_pass_rate") if tally.favourable < tally.total]
    return [
        {
            "case_id": t.case.id,
            "expected_status": t.case.expected_status,
            "count": t.total - t.favourable,
            "unanswered": t.unanswered,
            "total": t.total,
        }
        for t in sorted(wrong, key=lambda tally: tally.favourable - tally.total)
    ]


def statuses(result: Result) -> dict[str, Any] | None:
    """Expected against answered status. To abstain is not to be right, so it stands beside accuracy."""
    manifest = result.goldset.manifest
    pairs = [
        (trial.case.expected_status, trial.marks.answer.status if trial.marks.answer else NO_STATUS)
        for trial in result.trials
        if trial.case.expected_status
    ]
    if not pairs:
        return None
    figures = label_agreement(pairs, labels=manifest.statuses)
    decided = [expected == given for expected, given in pairs if given != manifest.abstain]
    return {
        "confusion": {status: figures.confusion[status] for status in manifest.statuses},
        "per_status": {status: asdict(each) for status, each in figures.classes.items()},
        "macro_f1": figures.macro_f1,
        "accuracy": figures.agreement,
        "abstention": 1 - len(decided) / len(pairs) if manifest.abstain else None,
        "accuracy_when_decided": sum(decided) / len(decided) if decided else None,
    }


def causes(result: Result) -> list[dict[str, Any]]:
    """Invalid answers and errors, the most frequent cause first, each with one example."""
    grouped = defaultdict(list)
    for trial in result.trials:
        if trial.outcome in ("invalid", "error"):
            grouped[trial.outcome, trial.cause].append(trial)
    return [
        {
            "outcome": outcome,
            "cause": cause,
            "count": len(trials),
            "case_id": trials[0].case.id,
            "detail": trials[0].detail,
        }
        for (outcome, cause), trials in sorted(grouped.items(), key=lambda each: -len(each[1]))
    ]
