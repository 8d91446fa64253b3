"""Which of the five verdicts a result gets, and what --audit-gate asks on top of it."""

from pytest_auditevals.record.run import Run
from pytest_auditevals.schema.header import Header
from pytest_auditevals.schema.outcomes import Verdict
from pytest_auditevals.schema.reasons import Reason, Why
from pytest_auditevals.schema.summary import Gate, ResultSummary


def subset_reasons(header: Header) -> list[Reason]:
    shard = header.options.shard
    return header.partial + ([Why.SHARD(shard=shard[0], shards=shard[1])] if shard else [])


def verdict_of(header: Header, *, lost: bool, failed: bool = False, has_bars: bool = False) -> Verdict:
    if lost:
        return Verdict.INCOMPLETE
    if subset_reasons(header):
        return Verdict.PARTIAL
    if failed:
        return Verdict.FAIL
    return Verdict.PASS if has_bars else Verdict.NONE


def shuts_gate(header: Header, left_out: Reason) -> bool:
    """Whoever names test files has chosen what runs."""
    return header.options.gate and left_out.code is not Why.NOT_NAMED


def gate_of(run: Run, results: list[ResultSummary], verdict: Verdict) -> Gate | None:
    header = run.header
    if not header.options.gate:
        return None
    objections = [Why.BAD_VERDICT(verdict=verdict.value)] if verdict.fails else []
    objections += [Why.SUBSET(reason=reason) for reason in header.partial]
    objections += [Why.NO_BARS(result=each.title) for each in results if each.verdict is Verdict.NONE]
    objections += [reason for reason in header.left_out if shuts_gate(header, reason)]
    if header.replay_of:
        objections.append(Why.REPLAY())
    if header.reuse_of:
        objections.append(Why.REUSE(run=header.reuse_of))
    if not results and not header.options.shard:
        objections.append(Why.NOTHING_RAN())
    objections += dict.fromkeys(objection for note in run.notes() for objection in note.gate)
    return Gate(passed=not objections, reasons=objections)
