"""Lines and rows of a summary that the terminal, Markdown and JUnit have in common."""

from collections.abc import Iterator

from pytest_auditevals.errors import some
from pytest_auditevals.report import words
from pytest_auditevals.report.words import span
from pytest_auditevals.schema.outcomes import Outcome, Verdict
from pytest_auditevals.schema.summary import GoldsetSummary, Rate, Summary, Usage
from pytest_auditevals.scoring.metrics import metric_of
from pytest_auditevals.wording import count, percent

Line = tuple[str, str]  # the text, and "red", "green", "yellow", "bold" or ""
COLOURS = dict.fromkeys(Verdict, "yellow") | {
    Verdict.PASS: "green",
    Verdict.FAIL: "red",
    Verdict.INCOMPLETE: "red",
}


def draft_lines(summary: Summary) -> Iterator[Line]:
    for result in summary.goldsets:
        answered = f"{result.trials['pass']:,} of {count(result.trials['planned'], 'answer')}"
        yield f"{result.title}: {count(len(result.cases), 'draft')}, {answered} usable", "bold"
        yield from cause_lines(result, verbose=False)
        yield f"  {usage_line(result.usage)}", ""
    if summary.verdict.fails:
        yield from verdict_lines(summary)
    else:
        yield "No verdict: drafts have no labels yet.", "yellow"


def cause_lines(result: GoldsetSummary, *, verbose: bool) -> Iterator[Line]:
    for each in result.causes[: None if verbose else 4]:
        example = f" ({words.case_name(each.case_id)}: {clip(each.detail, 160)})" if each.detail else ""
        yield f"  {each.count} {each.outcome}: {each.cause}{example}", "red"


def verdict_lines(summary: Summary) -> Iterator[Line]:
    verdict, gate, shut = summary.verdict, summary.gate, summary.shut
    yield from ((line, "yellow") for line in _shortcuts(summary))
    yield f"Verdict: {verdict.upper()}. {words.meaning(summary)}", "red" if shut else COLOURS[verdict]
    own = [f"{result.title}: {reason}" for result in summary.results for reason in result.reasons]
    yield from ((f"  {clip(reason, 400)}", "") for reason in [*map(str, summary.reasons), *own])
    if gate:
        yield ("Gate: FAILED", "red") if shut else ("Gate: passed", "green")
        yield from ((f"  {reason}", "") for reason in gate.reasons)


def _shortcuts(summary: Summary) -> Iterator[str]:
    """Of a run that made fewer calls than it has trials."""
    if summary.replay_of:
        yield f"REPLAY of {summary.replay_of}: recorded answers were rescored, and no call was made."
    if reuse := summary.reuse:
        yield (
            f"REUSE of {reuse.run}: {count(reuse.answers, 'answer')} taken from it, and "
            f"{count(reuse.calls, 'call')} made. The calls and cost shown count both."
        )
    if stopped := summary.stopped:
        yield (
            f"STOPPED EARLY, after {stopped.calls:,} of {stopped.planned:,} calls. The rest were not asked, "
            "and count in no figure. A full run would give another verdict up to 1 time in 100."
        )


def outcome_counts(result: GoldsetSummary) -> str:
    counts = [f"{result.trials[each]:,} {each}" for each in Outcome]
    return ", ".join(counts + [f"{result.unasked:,} unasked"] * bool(result.unasked))


def kept_running(result: GoldsetSummary) -> list[str]:
    reasons = result.kept_running
    return [f"Cases could not stop early because of {some(reasons)}."] if reasons else []


def rate_rows(result: GoldsetSummary) -> list[list[str]]:
    rows = [["Rates", "measured", "" if result.unasked else f"{words.INTERVAL} (95%)"]]
    headlines = [rate for rate in result.metrics if not rate.where and metric_of(rate.metric).headline]
    for rate in sorted(headlines, key=lambda rate: metric_of(rate.metric).headline):
        f1 = f", F1 {result.f1:.2f}" if rate.metric == "issue_precision" and result.f1 is not None else ""
        rows.append([rate.metric, rate_value(rate) + f1, span(rate.interval)])
        for each in result.recall_by_type if rate.metric == "recall" else ():
            rows.append([f"  {each.where['failure_type']}", rate_value(each), span(each.interval)])
    return rows


def usage_line(usage: Usage) -> str:
    parts = [count(usage.calls, "call")]
    parts += [f"{usage.judge_calls:,} of them by judges"] if usage.judge_calls else []
    parts += [count(usage.failed_attempts, "failed attempt")] if usage.failed_attempts else []
    if tokens := usage.tokens:
        parts.append(
            f"{tokens['input']:,} tokens in ({tokens['cache_read']:,} cached), {tokens['output']:,} out"
        )
    parts.append(f"cost {words.cost(usage)}")
    if latency := usage.latency:
        parts.append(f"latency median {latency.median:.2f} s, p95 {latency.p95:.2f} s")
    return "; ".join(parts)


def rate_value(rate: Rate) -> str:
    basis = ", by citation" if rate.by_citation else ""
    basis += f", {rate.unanswered} with no answer" if rate.unanswered else ""
    return (
        words.so_far(rate) if rate.stopped else f"{percent(rate.value)} ({rate.count}/{rate.total})"
    ) + basis


def clip(text: str, most: int, tail: int = 0) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - tail - 3]}...{text[len(text) - tail :]}"
