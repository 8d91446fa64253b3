"""A run, or a comparison, for a pull request or a job summary. It quotes no document and no answer."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_auditevals.errors import some
from pytest_auditevals.files.text import printable
from pytest_auditevals.goldset.filters import describe
from pytest_auditevals.report import changes, comparing, words
from pytest_auditevals.report.lines import (
    draft_lines,
    kept_running,
    outcome_counts,
    rate_rows,
    usage_line,
    verdict_lines,
)
from pytest_auditevals.schema.comparison import Compared, Comparison
from pytest_auditevals.schema.outcomes import Verdict
from pytest_auditevals.schema.summary import ResultSummary, Summary

_LISTED = 20  # A comment on a pull request holds 65,536 characters.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)](?= )")
# GitHub makes links and mentions of these, even when they are escaped.
_LINKED = re.compile(r"(?<=@)(?=\w)|(?<=#)(?=\d)|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)


def summary_markdown(summary: Summary) -> str:
    return _joined(_summary(summary))


def comparison_markdown(found: Compared) -> str:
    return _joined(_compared(found))


def _summary(summary: Summary) -> Iterator[str]:
    objection = ", and the gate FAILED" if summary.shut else ", with failures" * summary.failed
    early = " (stopped early)" if summary.stopped else ""
    sign = "❌" if summary.failed else "✅" if summary.verdict is Verdict.PASS else "⚠️"
    yield f"## {sign} Evals: {summary.verdict.upper()}{'' if summary.verdict.fails else objection}{early}"
    lines = [text for text, _ in (draft_lines if summary.of_drafts else verdict_lines)(summary)]
    yield "\n".join(f"{'  ' * line.startswith(' ')}- {_text(line)}" for line in lines)
    for result in sorted(
        () if summary.of_drafts else summary.results,
        key=lambda each: not (each.verdict.fails or each.has_failures),
    ):
        yield from _result(result)
    commit = f", commit {summary.commit[:7]}{' with changes' * bool(summary.dirty)}" if summary.commit else ""
    yield _text(f"Run {summary.run}{commit}" + (f": {summary.note}" if summary.note else ""))


def _result(result: ResultSummary) -> Iterator[str]:
    yield f"### {_text(result.title)}: {result.verdict.upper()}"
    bars = sorted(result.bars, key=lambda bar: bar.verdict is Verdict.PASS)
    rows = [[words.bar_state(b), words.bar_name(b), words.required(b), words.measured(b)] for b in bars]
    yield _table([["", "bar", "required", "measured"], *rows[:_LISTED]])
    if more := bars[_LISTED:]:
        yield f"Of {len(more)} more bars, {sum(bar.verdict is Verdict.PASS for bar in more)} were met."
    yield _bullets(f"{words.bar_name(bar)}: {close}" for bar in bars if (close := words.close_call(bar)))
    missed = (line for bar in bars if bar.verdict is Verdict.FAIL for line in words.bar_failure(bar)[1:4])
    yield _bullets(dict.fromkeys(missed))
    if result.kind != "goldset":
        yield _bullets(result.notes)
        return
    if baseline := result.baseline:
        yield f"**{_text(changes.headline(baseline))}**"
        yield _bullets(changes.details(baseline))
    yield _bullets(kept_running(result))
    about = result.provenance
    rates = [[re.sub("^ +", "↳ ", name), *figures] for name, *figures in rate_rows(result)]
    yield _folded("Rates", _table(rates))
    facts = f"{outcome_counts(result)}; {usage_line(result.usage)}. Goldset: {about.goldset_status}."
    yield _bullets([*filter(None, [about.description or about.model]), facts, *map(str, about.cautions)])


def _compared(found: Compared) -> Iterator[str]:
    yield "## Comparison" + (_text(f", where {describe(found.where)}") if found.where else "")
    if gate := found.gate:
        yield f"**Regression gate: {'passed' if gate.passed else 'FAILED'}**"
        yield _bullets(gate.reasons)
    for goldset, rows in comparing.rankings(found).items():
        yield f"### {_text(goldset)}"
        yield _table(comparing.ranking_rows(rows))
    yield _bullets(found.notes)
    yield _folded("Suspect labels", _bullets(map(comparing.suspicion, found.suspect_labels)))
    for comparison in found.comparisons:
        yield from _comparison(comparison)
    yield _bullets(f"Not compared: {each}" for each in found.not_compared)


def _comparison(comparison: Comparison) -> Iterator[str]:
    yield f"### {_text(comparison.title)}"
    yield f"**{_text(comparison.conclusion)}**"
    same = comparison.on_these_cases
    yield f"**{_text(changes.on_these_cases(same))}**"
    yield _bullets([*changes.falls(same), *changes.limits(same)])
    cases = [f"{how}: {some(ids, _LISTED)}" for how, ids in comparing.changed_cases(comparison).items()]
    yield _bullets([comparing.flips_in_all(comparison), *cases, *comparing.changed_settings(comparison)])
    yield _bullets(comparison.notes)
    table = _table(comparing.difference_rows(comparison))
    yield _folded("Every metric", f"{table}\n\n{_bullets(comparing.caveats(comparison))}")
    diff = printable("\n".join(comparison.prompt_diff))
    diff = diff if len(diff) <= 8000 else f"{diff[:8000]}\n..."
    fence = "`" * max(3, 1 + max(map(len, re.findall("`*", diff))))
    yield _folded("The prompt's changes", diff and f"{fence}diff\n{diff}\n{fence}")


def _joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _text(text: str) -> str:
    """Users' words as one line that is never markup."""
    return _MARKUP.sub(r"\\\g<0>", _LINKED.sub("\u2060", " ".join(printable(text).split())))


def _table(rows: Sequence[Sequence[str]]) -> str:
    cells = [[*map(_text, rows[0])], ["---"] * len(rows[0]), *([*map(_text, row)] for row in rows[1:])]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells) if rows[1:] else ""


def _bullets(lines: Iterable[str]) -> str:
    listed = [f"- {_text(line)}" for line in lines]
    return "\n".join(listed[:_LISTED] + [f"- and {len(listed) - _LISTED} more"] * (len(listed) > _LISTED))


def _folded(title: str, block: str) -> str:
    return block and f"<details><summary>{title}</summary>\n\n{block}\n\n</details>"
