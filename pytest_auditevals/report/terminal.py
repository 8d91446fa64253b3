"""The summary on one screen."""

from collections.abc import Iterator, Sequence

from pytest_auditevals.errors import some
from pytest_auditevals.files.text import printable
from pytest_auditevals.grouping import grouped
from pytest_auditevals.report import changes, words
from pytest_auditevals.report.lines import (
    COLOURS,
    Line,
    cause_lines,
    clip,
    draft_lines,
    kept_running,
    outcome_counts,
    rate_rows,
    rate_value,
    usage_line,
    verdict_lines,
)
from pytest_auditevals.schema.outcomes import MissCause, Verdict
from pytest_auditevals.schema.reasons import Why
from pytest_auditevals.schema.summary import (
    BarResult,
    GoldsetSummary,
    JudgedBar,
    ResultSummary,
    Summary,
)
from pytest_auditevals.wording import columns, count, percent

_IN_FULL = 2  # With more results than this, those that need a look are shown in full, or the largest.


def summary_lines(summary: Summary, verbose: bool = False) -> list[Line]:
    shown = draft_lines(summary) if summary.of_drafts else _results(summary, verbose)
    return [(printable(text).replace("\n", " "), colour) for text, colour in shown]


def _results(summary: Summary, verbose: bool) -> Iterator[Line]:
    results = summary.results
    troubled = [each for each in results if each.verdict.fails or each.has_failures]
    by_size = sorted(results, key=lambda each: -len(each.cases) if each.kind == "goldset" else 0)
    in_full = results if verbose or len(results) <= _IN_FULL else troubled[:_IN_FULL] or by_size[:1]
    if brief := [each for each in results if not any(each is full for full in in_full)]:
        yield from [*_brief(brief), *_untested(brief), ("(-v shows each in full)", ""), ("", "")]
    for result in in_full:
        yield from [*_full(result, verbose), ("", "")]
    yield from verdict_lines(summary)


def _brief(results: list[ResultSummary]) -> Iterator[Line]:
    rows = []
    for result in results:
        met = sum(bar.verdict is Verdict.PASS for bar in result.bars)
        row = [result.verdict.upper(), result.title, f"{met}/{len(result.bars)} bars", "", ""]
        if result.kind == "goldset":
            recall = result.overall("recall")
            row[3] = f"{result.trials['pass']}/{result.trials['planned'] - result.unasked} passed"
            row[3] += f", {result.unasked} unasked" if result.unasked else ""
            row[4] = f"recall {rate_value(recall)}" if recall else ""
            row[1] += f" ({clip(about, 28)})" if (about := result.provenance.description) else ""
        rows.append(row)
    return zip(columns(rows), (COLOURS[result.verdict] for result in results), strict=True)


def _untested(results: list[ResultSummary]) -> list[Line]:
    """The one caution that a row of bars met would hide."""
    goldsets = (each for each in results if each.kind == "goldset")
    cautions = ((each.goldset, caution) for each in goldsets for caution in each.provenance.cautions)
    return [
        *{(f"{name}: {each}", "yellow"): None for name, each in cautions if each.code is Why.UNTESTED_TYPES}
    ]


def _full(result: ResultSummary, verbose: bool) -> Iterator[Line]:
    if result.kind != "goldset":
        yield f"{result.title}: {result.verdict.upper()}", "bold"
        yield from _bars(result.bars, verbose)
        yield from ((f"  {note}", "") for note in result.notes)
        return
    about = result.provenance
    described = about.description or about.model
    yield f"{result.title}{f' ({described})' if described else ''}: {result.verdict.upper()}", "bold"
    size = f"{count(result.planned_cases, 'case')} x {count(result.repeats, 'repeat')}"
    uses = f"; test split used {count(about.test_uses, 'time')}" if about.test_uses else ""
    yield f"  {size}: {outcome_counts(result)}. Goldset: {about.goldset_status}{uses}", ""
    yield from _bars(result.bars, verbose)
    if baseline := result.baseline:
        yield f"  {changes.headline(baseline)}", COLOURS[baseline.verdict]
        yield from ((f"          {clip(line, 150, tail=60)}", "") for line in changes.details(baseline))
    yield from ((f"  {line}", "") for line in kept_running(result))
    rates = rate_rows(result)
    yield from ((f"  {line}", "") for line in (*(columns(rates) if rates[1:] else ()), *_misses(result)))
    yield from cause_lines(result, verbose=verbose)
    yield f"  {usage_line(result.usage)}", ""
    yield from ((f"  {caution}", "yellow") for caution in about.cautions)


def _as_written(bar: BarResult) -> tuple[str, ...]:
    """What the slices of one bar with `per` have in common."""
    where = {key: value for key, value in bar.where.items() if key != bar.per}
    return bar.name, bar.metric, words.required(bar), str(where)


def _bars(bars: Sequence[BarResult], verbose: bool) -> Iterator[Line]:
    """A bar with many slices shows those that are broken, or else its worst."""
    rows: list[tuple[list[str], BarResult]] = []
    for slices in grouped(bars, _as_written).values():
        broken = [bar for bar in slices if bar.verdict is Verdict.FAIL]
        worst = min(slices, key=lambda bar: (bar.value or 0) * (1 if bar.at_most is None else -1))
        unsettled = [bar for bar in slices if bar.verdict is Verdict.PARTIAL]
        listed = slices if verbose else broken[:8] or unsettled[:1] or [worst]
        for bar in listed:
            name = words.bar_name(bar)
            if len(listed) < len(slices) and bar is listed[-1]:
                more, place = len(broken) - len(listed), "one" if unsettled else "worst"
                name += f" and {more} more" if more > 0 else "" if broken else f", {place} of {len(slices)}"
            rows.append(([words.bar_state(bar), name, words.required(bar), words.measured(bar)], bar))
    if not rows:
        return
    header, *lines = columns([["Bars", "", "required", "measured"], *(row for row, _ in rows)])
    yield f"  {header}", ""
    for line, (_, bar) in zip(lines, rows, strict=True):
        yield f"  {line}", COLOURS[bar.verdict]
        if close := words.close_call(bar):
            yield f"          {close}", "yellow"
        if bar.verdict is Verdict.FAIL:
            # A figure that falls short speaks for itself. A judge, or a figure that is absent, does not.
            odd = isinstance(bar, JudgedBar) or bar.value is None
            reasons = [*map(str, bar.reasons)] if odd else []
            missed = words.bar_failure(bar)[1 : None if verbose else 3]
            yield from ((f"          {clip(each, 150, tail=46)}", "") for each in reasons + missed)


def _misses(result: GoldsetSummary) -> Iterator[str]:
    if passes := result.false_passes:
        listed = some(
            (f"{words.case_name(each.case_id)} ({each.count} of {each.total})" for each in passes), 3
        )
        unanswered = sum(each.unanswered for each in passes)
        note = f" ({unanswered} of them with no usable answer)" if unanswered else ""
        yield f"False passes: {sum(each.count for each in passes)}{note}, in {listed}"
    if (misses := result.misses).total:
        causes = ", ".join(f"{n} {words.MISS_CAUSES[cause]}" for cause, n in misses.causes.items() if n)
        # Where nothing says what was retrieved, there is nothing to put the misses down to.
        causes = "" if misses.causes[MissCause.UNKNOWN] == misses.total else f" ({causes})"
        weighted = {"cost": misses.by_cost, "amount": misses.by_amount}
        weights = [f"{percent(each.share)} by {by}" for by, each in weighted.items() if each]
        yield f"Missed findings: {misses.total}{causes}" + (f"; {', '.join(weights)}" if weights else "")
    flaky = sorted((each for each in result.cases if each.flaky), key=lambda each: each.passed)
    if flaky:
        named = (f"{words.case_name(each.case_id)} ({each.passed}/{each.total} passed)" for each in flaky)
        yield f"Flakiest cases: {some(named, 3)}"
    missed = sorted(
        (each for each in result.findings if each.found < each.total), key=lambda each: each.found
    )
    for each in missed[:2]:
        times = f"{each.total - each.found} of {each.total}"
        yield f"Missed in {times}: {words.case_name(each.case_id)}, {clip(each.description, 80)}"
