"""A bar that rests on a judge is only as good as the judge."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import floor, fsum, prod
from typing import NamedTuple

from pytest_auditevals.gate.measurements import Slice, Tally
from pytest_auditevals.gate.reconcile import RecordedTrial, Result
from pytest_auditevals.goldset.model import Finding
from pytest_auditevals.schema.bars import Bar, JudgeBar
from pytest_auditevals.schema.outcomes import Outcome
from pytest_auditevals.schema.reasons import Reason, Why
from pytest_auditevals.schema.summary import JudgeGrade
from pytest_auditevals.scoring.metrics import metric_of
from pytest_auditevals.stats.agreement import Estimate, Graded, corrected_rate, true_rates
from pytest_auditevals.stats.reviewed import true_yes_rate

CITATIONS = "citation_support"  # stands for the failure type of a citation judge's questions

ALL_TYPES = "any type"  # A judge of findings is graded on them all together.

Scope = tuple[str, str]  # a judge, and one of those two. In format 1, a failure type.


@dataclass(frozen=True)
class Grade:
    """What is known of one judge, with one prompt."""

    judge: str
    failure_type: str
    rows: Sequence[Graded]
    bar: JudgeBar

    @staticmethod
    def of(judge: str, scope: str, grades: Mapping[str, Sequence[Graded]], bar: JudgeBar) -> "Grade":
        """`grades` are by failure type. A finding counts once among the hits and once among the misses."""
        rows = [row for name in grades if (name == CITATIONS) == (scope == CITATIONS) for row in grades[name]]
        sizes = Counter((row.group, row.truth) for row in rows)
        rows = [row._replace(weight=row.weight / sizes[row.group, row.truth]) for row in rows]
        return _grade(judge, scope, tuple(rows), bar)

    @cached_property
    def rates(self) -> tuple[Estimate, Estimate]:
        """How often it says "no" to a true miss, and "yes" to a true hit. The bounds are one-sided."""
        upheld, caught = true_rates(self.rows, alpha=1 - self.bar.confidence)
        return caught, upheld

    def true_share(self, verdict: bool, judged: float) -> float | None:
        """How many of its verdicts of this kind are true hits, where `judged` of them all are a yes."""
        caught, upheld = (rate.value for rate in self.rates)
        if not any(row.judged for row in self.rows):
            return None
        if caught is None or upheld is None:  # People gave only one answer, so the judge is not validated.
            return float(verdict and caught is None)
        true = true_yes_rate(judged, upheld, caught)
        hits = judged if true == 1 else true * upheld
        return hits / (judged or 1) if verdict else max(0.0, true - hits) / (1 - judged or 1)

    def least_true(self, judged: float, confidence: float) -> float:
        """A lower bound on the share of its yeses that are true. It holds even if it upholds every hit."""
        caught = true_rates(self.rows, alpha=1 - confidence)[1].interval[0]
        return true_yes_rate(judged, 1, caught) / (judged or 1)

    def share_upheld(self, verdict: bool, confidence: float) -> Estimate:
        """Format 1 corrected by this, which is only right for the system whose answers were labelled."""
        return corrected_rate(float(verdict), self.rows, alpha=1 - confidence)

    @cached_property
    def lacking(self) -> Reason | None:
        """Why no bar may rest on the judge yet."""
        scope, caught = {"judge": self.judge, "failure_type": self.failure_type}, self.rates[0]
        if not self.rows:
            return Why.JUDGE_UNMEASURED(**scope)
        if caught.value is None:
            return Why.JUDGE_SAW_NO_MISS(**scope)
        if not any(row.judged for row in self.rows):
            return Why.JUDGE_HITS_UNREVIEWED(**scope)
        if (bound := caught.interval[0]) < (required := self.bar.catches_misses):
            return Why.JUDGE_WEAK(**scope, caught=floor(bound * 1000) / 10, required=required * 100)
        return None

    def summary(self) -> JudgeGrade:
        caught = self.rates[0]
        figures = caught.groups, caught.value, caught.interval[0], self.bar.catches_misses
        return JudgeGrade(self.judge, self.failure_type, len(self.rows), *figures, not self.lacking)


@dataclass
class Vetting:
    """These are fields of the bar's entry in the summary."""

    reasons: list[Reason]  # why the bar cannot pass
    judges: list[JudgeGrade] | None = None
    corrected: float | None = None
    corrected_bound: float | None = None


def vet_judges(result: Result, bar: Bar, rate: Slice) -> Vetting:
    judged_by = metric_of(rate.metric).judged_by
    scopes = {_scope(result, f) for f in rate.findings if f.judge} if judged_by == "findings" else set()
    if judged_by == "citations" and rate.tallies:
        scopes = {(result.goldset.manifest.citation_judge, CITATIONS)}
    if not scopes:
        return Vetting([])
    grades = {scope: _recorded_grade(result, *scope) for scope in sorted(scopes)}
    corrected, bound = _corrected(result, bar, rate, grades)
    reasons = [grade.lacking for grade in grades.values() if grade.lacking]
    if corrected is not None:
        reasons += [Why.CORRECTED(reason=each) for each in _shortfalls(bar, rate, corrected, bound)]
    return Vetting(reasons, [grade.summary() for grade in grades.values()], corrected, bound)


def unproven_judges(result: Result) -> list[Reason]:
    """An assertion can rest on a judge where no bar does."""
    scopes = {_scope(result, f) for case in result.goldset.cases for f in case.findings if f.judge}
    return [lacking for scope in sorted(scopes) if (lacking := _recorded_grade(result, *scope).lacking)]


def _scope(result: Result, finding: Finding) -> Scope:
    return finding.judge, finding.failure_type if result.header.format == 1 else ALL_TYPES


def _recorded_grade(result: Result, judge: str, scope: str) -> Grade:
    standing = result.plan.standing.judges.get(judge)
    grades = standing.grades if standing else {}
    if result.header.format == 1:
        return _grade(judge, scope, tuple(grades.get(scope, ())), result.bars.judges)
    return Grade.of(judge, scope, grades, result.bars.judges)


_grade = lru_cache(maxsize=256)(Grade)  # A bar `per` case asks for the same grade once for each case.


class _Ruling(NamedTuple):
    """An observation that the verdicts of these judges made a hit, or a miss."""

    hit: bool
    scopes: tuple[Scope, ...]


def _corrected(
    result: Result, bar: Bar, rate: Slice, grades: dict[Scope, Grade]
) -> tuple[float | None, float | None]:
    """The rate that people would have found, and its bound. None while a judge's hits have no review."""
    if rate.metric == "flake_rate":  # A judge's mistakes can move it either way.
        return None, None
    confidence = bar.confidence or result.bars.judges.confidence
    low = (rate.rerun_interval if bar.interval == "rerun" else rate.interval)(1 - confidence)[0]
    shares, least = dict[tuple[Scope, bool], float | None](), dict[Scope, float]()
    for scope, grade in grades.items():
        if result.header.format == 1:
            shares |= {(scope, said): grade.share_upheld(said, confidence).value for said in (True, False)}
            least[scope] = grade.share_upheld(True, confidence).interval[0]
        else:
            judged = _share_of_yes(result, rate, scope)
            shares |= {(scope, said): grade.true_share(said, judged) for said in (True, False)}
            # The fewer its yeses on other documents, the more of them are false.
            least[scope] = (
                grade.least_true(judged * low / (rate.value or 1), confidence) if bar.confidence else 0
            )
    if any(shares[scope, True] is None for scope in grades):
        return None, None
    rulings = Counter(each for tally in rate.tallies for each in _rulings(result, rate.metric, tally))
    change = fsum(
        times * (prod(shares[scope, hit] or 0.0 for scope in scopes) - hit)
        for (hit, scopes), times in rulings.items()
    )
    corrected = (rate.count + change) / rate.total
    if bar.confidence and rate.count:
        doubted = fsum(
            times * (1 - prod(least[scope] for scope in scopes))
            for (hit, scopes), times in rulings.items()
            if hit
        )
        return corrected, low * (1 - doubted / rate.count)
    return corrected, None


def _share_of_yes(result: Result, rate: Slice, scope: Scope) -> float:
    """Among the judge's decisions that the rate rests on."""
    own, said = metric_of(rate.metric).of_findings, list[bool]()
    for tally in rate.tallies:
        for marks in (trial.marks for trial in result.by_case[tally.case.id]):
            if scope[1] == CITATIONS:
                asked = sum(each.kind == "supports" for each in marks.referrals)
                said += [index < len(marks.supported) for index in range(asked)]
            else:
                about = (r.subject for r in marks.referrals if (r.kind, r.judge) == ("describes", scope[0]))
                said += [id in marks.matches for id in about if not own or id == tally.subject]
    return sum(said) / (len(said) or 1)


def _rulings(result: Result, metric: str, tally: Tally) -> Iterator[_Ruling]:
    """A miss is given back only in recall, and only if the judge's "no" is all that made it one."""
    judged = [finding for finding in tally.case.findings if finding.judge]
    for trial in result.by_case[tally.case.id]:
        marks = trial.marks
        if metric == CITATIONS:
            scope = result.goldset.manifest.citation_judge, CITATIONS
            yield from (_Ruling(True, (scope,)) for o in trial.observations if o[:2] == (CITATIONS, True))
        elif metric == "pass_rate" and trial.outcome is Outcome.PASS:
            yield _Ruling(True, tuple(_scope(result, f) for f in judged if f.id in marks.surfaced))
        elif metric == "issue_precision":
            most = None if result.header.format == 1 else 1  # A finding makes one issue true.
            matched = {i: _scope(result, f) for f in judged for i in marks.matches.get(f.id, ())[:most]}
            yield from (_Ruling(True, (scope,)) for scope in matched.values())
        elif metric == "recall":
            for finding in (each for each in judged if each.id == tally.subject):
                if (hit := finding.id in marks.surfaced) or _turned_down(result, trial, finding):
                    yield _Ruling(hit, (_scope(result, finding),))


def _turned_down(result: Result, trial: RecordedTrial, finding: Finding) -> bool:
    answer, marks = trial.answer, trial.marks
    if not answer or not marks.right_status or finding.id in marks.matches:
        return False
    read = answer.issues[: result.goldset.manifest.depth]
    return any(
        min(each.issues) < len(read) if each.issues else each.claim in read
        for each in marks.referrals
        if (each.kind, each.subject) == ("describes", finding.id)
    )


def _shortfalls(bar: Bar, rate: Slice, corrected: float, bound: float | None) -> Iterator[Reason]:
    """The judged rate is held to the bar elsewhere, so together the two hold the lower one to it."""
    missed = round(rate.total * (1 - corrected))
    if bar.max_misses is not None and rate.misses <= bar.max_misses < missed:
        yield Why.ABOUT_MISSED(misses=missed, allowed=bar.max_misses)
    if bar.at_least is not None and min(corrected, 1 if bound is None else bound) < bar.at_least - 1e-12:
        yield Why.VALUE_UNDER() if corrected < bar.at_least else Why.BOUND_UNDER()
