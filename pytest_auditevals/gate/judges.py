"""A bar that rests on a judge is only as good as the judge."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import floor, fsum, prod
from typing import Any, NamedTuple

from pytest_auditevals.gate.bars import Bar, JudgeBar
from pytest_auditevals.gate.measurements import Rate, Tally
from pytest_auditevals.gate.trials import Result, Trial
from pytest_auditevals.goldset.model import Finding
from pytest_auditevals.scoring.matching import describes_question
from pytest_auditevals.stats.agreement import Estimate, corrected_rate, true_rates

CITATIONS = "citation_support"  # stands for the failure type of a citation judge's questions
_ON_FINDINGS = ("recall", "issue_precision", "pass_rate", "flake_rate")

Scope = tuple[str, str]  # a judge, and a failure type


class Graded(NamedTuple):
    """One question that both people and the judge answered. True is "yes", which makes a hit."""

    truth: bool
    judged: bool
    weight: float
    group: str


@dataclass(frozen=True)
class Grade:
    """What is known of one judge, with one prompt, on one failure type."""

    judge: str
    failure_type: str
    rows: Sequence[Graded]
    bar: JudgeBar
    _shares: dict[tuple[bool, float], Estimate] = field(default_factory=dict, init=False)

    @cached_property
    def rates(self) -> tuple[Estimate, Estimate]:
        """How often it says "no" to a true miss, and "yes" to a true hit. The bounds are one-sided."""
        pairs = [(not row.truth, not row.judged) for row in self.rows]
        return true_rates(pairs, *self._design, alpha=1 - self.bar.confidence)

    @cached_property
    def _design(self) -> tuple[list[float], list[str]]:
        return [row.weight for row in self.rows], [row.group for row in self.rows]

    def true_share(self, verdict: bool, confidence: float) -> Estimate:
        """How many of the judge's verdicts of this kind are hits in people's view."""
        if (key := (verdict, confidence)) not in self._shares:
            pairs = [(row.truth, row.judged) for row in self.rows]
            self._shares[key] = corrected_rate(float(verdict), pairs, *self._design, alpha=1 - confidence)
        return self._shares[key]

    @cached_property
    def lacking(self) -> str:
        """Why no bar may rest on the judge yet. Blank if one may."""
        who, caught = f"the judge {self.judge}", self.rates[0]
        if not self.rows:
            return f"{who} has not been measured for {self.failure_type} with this model and prompt"
        if caught.value is None:
            return f"{who} has been shown no true miss of {self.failure_type}"
        if not any(row.judged for row in self.rows):
            return f"{who} has had none of its hits on {self.failure_type} reviewed"
        if caught.interval[0] < self.bar.catches_misses:
            return (
                f"{who} is shown to catch only {floor(caught.interval[0] * 1000) / 10:g}% of true misses of "
                f"{self.failure_type} (lower bound), and {self.bar.catches_misses * 100:g}% is required"
            )
        return ""

    def to_data(self) -> dict[str, Any]:
        return {
            "judge": self.judge,
            "failure_type": self.failure_type,
            "labels": len(self.rows),
            "groups_with_a_miss": self.rates[0].groups,
            "catches_misses": self.rates[0].value,
            "bound": self.rates[0].interval[0],
            "required": self.bar.catches_misses,
            "validated": not self.lacking,
        }


@dataclass(frozen=True)
class Vetting:
    reasons: list[str] = field(default_factory=list)  # why the bar cannot pass
    figures: dict[str, Any] = field(default_factory=dict)  # for the bar's entry in the summary


def vet_judges(result: Result, bar: Bar, rate: Rate) -> Vetting:
    scopes = {_scope(f) for f in rate.findings if f.judge} if rate.metric in _ON_FINDINGS else set()
    if rate.metric == CITATIONS and rate.tallies:
        scopes = {(result.goldset.manifest.citation_judge, CITATIONS)}
    if not scopes:
        return Vetting()
    grades = {scope: _recorded_grade(result, *scope) for scope in sorted(scopes)}
    reasons = [grade.lacking for grade in grades.values() if grade.lacking]
    figures = {
        "judges": [grade.to_data() for grade in grades.values()],
        **_corrected(result, bar, rate, grades),
    }
    return Vetting(reasons + _shortfalls(bar, rate, figures), figures)


def unproven_judges(result: Result) -> list[str]:
    """An assertion can rest on a judge where no bar does."""
    scopes = {_scope(f) for case in result.goldset.cases for f in case.findings if f.judge}
    return [lacking for scope in sorted(scopes) if (lacking := _recorded_grade(result, *scope).lacking)]


def _scope(finding: Finding) -> Scope:
    return finding.judge, finding.failure_type


def _recorded_grade(result: Result, judge: str, failure_type: str) -> Grade:
    rows = result.plan.standing.get("judges", {}).get(judge, {}).get("grades", {}).get(failure_type, ())
    return _grade(judge, failure_type, tuple(map(tuple, rows)), result.bars.judges)


@lru_cache(maxsize=256)  # A bar `per` case asks for the same grade once for each case.
def _grade(judge: str, failure_type: str, rows: tuple[tuple[Any, ...], ...], bar: JudgeBar) -> Grade:
    return Grade(judge, failure_type, [Graded(*row) for row in rows], bar)


class _Ruling(NamedTuple):
    """An observation that the verdicts of these judges made a hit, or a miss."""

    hit: bool
    scopes: tuple[Scope, ...]


def _corrected(result: Result, bar: Bar, rate: Rate, grades: dict[Scope, Grade]) -> dict[str, Any]:
    """The rate that people would have found. None while a judge's hits have no review."""
    if rate.metric == "flake_rate":  # A judge's mistakes can move it either way.
        return {}
    confidence = bar.confidence or result.bars.judges.confidence
    shares = {
        (scope, verdict): grade.true_share(verdict, confidence)
        for scope, grade in grades.items()
        for verdict in (True, False)
    }
    rulings = Counter(each for tally in rate.tallies for each in _rulings(result, rate.metric, tally))
    if any(shares[scope, True].value is None for scope in grades):
        return {"corrected": None}
    change = fsum(
        times * (prod(shares[scope, hit].value or 0.0 for scope in scopes) - hit)
        for (hit, scopes), times in rulings.items()
    )
    figures = {"corrected": (rate.count + change) / rate.total}
    if bar.confidence and rate.count:
        doubted = fsum(
            times * (1 - prod(shares[scope, True].interval[0] for scope in scopes))
            for (hit, scopes), times in rulings.items()
            if hit
        )
        low = (rate.rerun_interval if bar.interval == "rerun" else rate.interval)(1 - confidence)[0]
        figures["corrected_bound"] = low * (1 - doubted / rate.count)
    return figures


def _rulings(result: Result, metric: str, tally: Tally) -> Iterator[_Ruling]:
    """A miss is given back only in recall, and only if the judge's "no" is all that made it one."""
    judged = [finding for finding in tally.case.findings if finding.judge]
    for trial in result.by_case[tally.case.id]:
        marks = trial.marks
        if metric == CITATIONS:
            scope = result.goldset.manifest.citation_judge, CITATIONS
            yield from (_Ruling(True, (scope,)) for o in trial.observations if o[:2] == (CITATIONS, True))
        elif metric == "pass_rate" and trial.outcome == "pass":
            yield _Ruling(True, tuple(_scope(f) for f in judged if f.id in marks.surfaced))
        elif metric == "issue_precision":
            matched = {index: _scope(f) for f in judged for index in marks.matches.get(f.id, ())}
            yield from (_Ruling(True, (scope,)) for scope in matched.values())
        elif metric == "recall":
            for finding in (each for each in judged if each.id == tally.subject):
                if (hit := finding.id in marks.surfaced) or _turned_down(result, trial, finding):
                    yield _Ruling(hit, (_scope(finding),))


def _turned_down(result: Result, trial: Trial, finding: Finding) -> bool:
    answer = trial.marks.answer
    if not answer or not trial.marks.right_status or trial.marks.matches[finding.id]:
        return False
    read = answer.issues[: result.goldset.manifest.depth]
    return any(describes_question(finding, issue).key in trial.reply.judgements for issue in read)


def _shortfalls(bar: Bar, rate: Rate, figures: dict[str, Any]) -> list[str]:
    """The judged rate is held to the bar elsewhere, so together the two hold the lower one to it."""
    if (corrected := figures.get("corrected")) is None:
        return []
    found, after = [], "corrected for the judge's mistakes"
    if bar.max_misses is not None and rate.misses <= bar.max_misses < round(
        missed := rate.total * (1 - corrected)
    ):
        found.append(f"{after}, about {round(missed)} are missed, and {bar.max_misses} may be")
    if bar.at_least is not None and min(corrected, figures.get("corrected_bound", 1)) < bar.at_least - 1e-12:
        found.append(
            f"{after}, the {'value' if corrected < bar.at_least else 'lower bound'} is under the bar"
        )
    return found
