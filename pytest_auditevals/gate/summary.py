"""summary.json: every figure and the verdict, from the record alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from pytest_auditevals.gate import breakdowns
from pytest_auditevals.gate.bars import judge_bars, zero_miss_objections
from pytest_auditevals.gate.measurements import Slice, Tallies
from pytest_auditevals.gate.origins import recall_by_origin
from pytest_auditevals.gate.prose import unjudged_prose
from pytest_auditevals.gate.provenance import provenance
from pytest_auditevals.gate.reconcile import Result
from pytest_auditevals.gate.regression import judge_baseline
from pytest_auditevals.gate.score_bars import judge_figures
from pytest_auditevals.gate.stopped import StoppedResult
from pytest_auditevals.gate.usage import Meter
from pytest_auditevals.gate.verdict import gate_of, shuts_gate, subset_reasons, verdict_of
from pytest_auditevals.record.run import Run
from pytest_auditevals.schema.events import Answered, ScoredExecution
from pytest_auditevals.schema.header import Header, ScoredPlan
from pytest_auditevals.schema.outcomes import FAILED, Outcome, Verdict, worst
from pytest_auditevals.schema.reasons import Reason, Why
from pytest_auditevals.schema.summary import (
    BarResult,
    BaselineVerdict,
    Failure,
    GoldsetSummary,
    RateBar,
    ResultSummary,
    Reuse,
    ScoresSummary,
    StoppedEarly,
    Summary,
    Usage,
)
from pytest_auditevals.scoring.metrics import metric_of
from pytest_auditevals.stats.intervals import pass_hat_k

_Bar = TypeVar("_Bar", bound=BarResult)


def summarize(run: Run, results: list[Result]) -> Summary:
    """`results` are `reconcile(run)`."""
    header, sitting, problems = run.header, run.header.sittings[-1], run.problems()
    meters = defaultdict[tuple[str, str], Meter](Meter)
    reused = 0
    for attempt in run.attempts():
        meters[attempt.trial[:2]].add(attempt)
        reused += isinstance(attempt, Answered) and attempt.replayed
    usages = [meters[each.plan.goldset, each.plan.system].usage() for each in results]
    goldsets = [_goldset(*each, bool(problems)) for each in zip(results, usages, strict=True)]
    # Only a failure may leave a result unsettled.
    if header.in_rounds and goldsets and worst(each.verdict for each in goldsets) is Verdict.PARTIAL:
        problems.append(Why.DUE_UNASKED())
        goldsets = [_goldset(*each, True) for each in zip(results, usages, strict=True)]
    entries: list[ResultSummary] = [*goldsets]
    executions = list(run.scored())
    entries += [_scores(header, plan, executions, bool(problems)) for plan in header.scored]
    verdict = worst([entry.verdict for entry in entries] or [verdict_of(header, lost=bool(problems))])
    calls = sum(usage.calls for usage in usages)
    return Summary(
        run=header.id,
        note=header.options.note,
        verdict=verdict,
        reasons=problems
        + subset_reasons(header)
        + [each for each in header.left_out if not shuts_gate(header, each)],
        started=header.sittings[0].started,
        resumed=len(header.sittings) - 1,
        replay_of=header.replay_of,
        reuse=Reuse(header.reuse_of, reused, calls - reused) if header.reuse_of else None,
        stopped=_stopped(results),
        baseline=_baseline(results, goldsets),
        merged_from=header.merged_from,
        split=header.options.split,
        shard=header.options.shard,
        commit=sitting.commit,
        dirty=sitting.dirty,
        versions=sitting.versions,
        results=entries,
        gate=gate_of(run, entries, verdict),
    )


def _stopped(results: list[Result]) -> StoppedEarly | None:
    asked, unasked = sum(len(each.trials) for each in results), sum(len(each.unasked) for each in results)
    return StoppedEarly(asked, asked + unasked) if unasked else None


def _baseline(results: list[Result], entries: list[GoldsetSummary]) -> BaselineVerdict | None:
    held = [
        (r.plan.baseline.run, e.baseline) for r, e in zip(results, entries, strict=True) if r.plan.baseline
    ]
    verdicts = (judged.verdict if judged else Verdict.PARTIAL for _, judged in held)
    return BaselineVerdict(held[0][0], worst(verdicts)) if held else None


def _goldset(result: Result, usage: Usage, has_problems: bool) -> GoldsetSummary:
    header, plan, tallies = result.header, result.plan, Tallies.of(result)
    outcomes = Counter(trial.outcome for trial in result.trials)
    errors = outcomes[Outcome.ERROR]
    lost = has_problems or errors > 0
    stopped = StoppedResult(result, tallies) if header.in_rounds else None
    judged = stopped.bars if stopped and result.unasked else judge_bars(result, tallies)
    bars, failures = _settled([] if subset_reasons(header) else judged, lost)
    failures += zero_miss_objections(result, tallies, vet=bool(bars))
    failures += unjudged_prose(result) if bars else ()
    if failed := [trial for trial in result.trials if trial.outcome in FAILED and not trial.tolerated]:
        ids = [*dict.fromkeys(trial.case.id for trial in failed)]
        failures.append(Why.NOT_TOLERATED(count=len(failed), cases=ids))
    planned = len(result.trials) + len(result.unasked)
    losses = [Why.NO_RESULT(count=errors, planned=planned)] if errors else []
    cases, findings = breakdowns.cases(result), breakdowns.findings(result)
    origins = recall_by_origin(result, tallies.slice("recall"))
    checks = (check for trial in result.trials for check in trial.checks)
    assertions, baseline = sorted({check.title for check in checks if check.name != "assert"}), None
    # With one of its cases unasked, the result has failed already, or is unsettled.
    unasked = {case.id for case, _ in result.unasked}
    if plan.baseline and not subset_reasons(header) and unasked.isdisjoint(plan.baseline.misses):
        baseline = judge_baseline(result, plan.baseline, assertions, lost=lost)
        failures += baseline.reasons
    entry = GoldsetSummary(
        goldset=plan.goldset,
        system=plan.system,
        verdict=verdict_of(header, lost=lost, failed=bool(failures), has_bars=bool(bars)),
        reasons=losses + failures,
        tests=sorted(plan.items | plan.skipped),
        assertions=assertions,
        repeats=plan.repeats,
        trials={"planned": planned, **{outcome.value: outcomes[outcome] for outcome in Outcome}},
        not_tolerated=[
            Failure(case_id=t.case.id, repeat=t.repeat, outcome=t.outcome, messages=t.messages)
            for t in failed
        ],
        metrics=[rate.measure() for rate in _rates(result, tallies)],
        f1=breakdowns.f1(tallies),
        pass_hat_k=pass_hat_k([(case.passed, case.total) for case in cases]),
        bars=bars,
        baseline=baseline,
        kept_running=stopped.kept_running if stopped else None,
        failure_types=breakdowns.failure_types(result.goldset, findings),
        misses=breakdowns.misses(findings),
        false_passes=breakdowns.false_passes(tallies),
        statuses=breakdowns.statuses(result),
        causes=breakdowns.causes(result),
        usage=usage,
        provenance=provenance(result, usage, origins),
        origins=origins,
        drafts=result.goldset.drafts or None,
        cases=cases,
        findings=findings,
    )
    return stopped.summary(entry, _rates(result, tallies)) if stopped and result.unasked else entry


def _scores(
    header: Header, plan: ScoredPlan, executions: list[ScoredExecution], has_problems: bool
) -> ScoresSummary:
    own = [each for each in executions if each.test == plan.test]
    last = [each for each in own if each.sitting == len(header.sittings)]
    losses = [Why.TEST_ERROR(cause=e.cause, detail=e.detail) for e in last if e.outcome is Outcome.ERROR]
    losses += [] if last else [Why.NEVER_RAN()]
    failed = [each.detail for each in own if each.outcome is Outcome.MISS]
    # If the test ran more than once, its worst figures count.
    measured = max(
        (each for each in reversed(own) if each.inputs),
        key=lambda each: sum(bar.verdict.fails for bar in judge_figures(plan, each.figures)),
        default=ScoredExecution(Outcome.ERROR),
    )
    lost, to_judge = has_problems or bool(losses), measured.inputs and not subset_reasons(header)
    bars, broken = _settled(judge_figures(plan, measured.figures) if to_judge else [], lost)
    return ScoresSummary(
        name=plan.name,
        verdict=verdict_of(header, lost=lost, failed=bool(broken or failed), has_bars=bool(bars)),
        reasons=[*losses, *(Why.TEST_FAILED(message=message) for message in failed), *broken],
        tests=[plan.test],
        not_tolerated=[Failure(outcome=Outcome.MISS, messages=[message]) for message in failed],
        metrics=measured.figures,
        bars=bars,
        required=[*plan.bars.bars] if plan.bars else [],
        bars_file=plan.bars_file,
        notes=measured.notes,
        plots=measured.plots,
        inputs=measured.inputs,
    )


def _settled(judged: Iterable[_Bar], lost: bool) -> tuple[list[_Bar], list[Reason]]:
    """No bar is met while a result is missing. The reason names those that are broken, if any is."""
    bars = [
        replace(bar, verdict=Verdict.INCOMPLETE) if lost and bar.verdict is Verdict.PASS else bar
        for bar in judged
    ]
    if lost:  # Errors say nothing of how the system varies.
        bars = [replace(bar, rerun_turns=None) if isinstance(bar, RateBar) else bar for bar in bars]
    broken = [*dict.fromkeys(bar.name for bar in bars if bar.verdict is Verdict.FAIL)]
    return bars, [Why.BARS_BROKEN(bars=broken)] if broken else []


def _rates(result: Result, tallies: Tallies) -> Iterator[Slice]:
    """Each metric overall, then its usual slices. Splits are reported apart, where a run has several."""
    apart = ["split"] if len({case.all_tags["split"] for case in result.goldset.cases}) > 1 else []
    for metric in result.metrics:
        if (overall := tallies.slice(metric)).tallies:
            yield overall
            for per in (*metric_of(metric).slices, *apart, *result.goldset.manifest.slices):
                yield from tallies.slices(metric, per).values()
