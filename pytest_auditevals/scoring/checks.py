"""The assertions: what each one holds against an answer, in words for an auditor."""

from dataclasses import dataclass, field
from typing import Any

from pytest_auditevals.goldset.filters import Filter, Where, describe
from pytest_auditevals.goldset.model import Case, Finding
from pytest_auditevals.scoring.marks import NOT_RETRIEVED, NOT_USED, Marks
from pytest_auditevals.scoring.observations import STATUS_METRICS

_RETRIEVAL = {
    NOT_RETRIEVED: " Its passage never reached the model.",
    NOT_USED: " Its passage reached the model and was not used.",
}


@dataclass(frozen=True, slots=True)
class Miss:
    message: str
    # A bar on one of these metrics counts the miss, if it selects the subject.
    metrics: tuple[str, ...] = ()
    subject: str = ""


@dataclass(frozen=True, slots=True)
class Check:
    """One call of an assertion."""

    name: str  # assert_status, assert_citations, assert_recall, assert_zero_miss, observe, or assert
    arguments: dict[str, Any] = field(default_factory=dict)
    misses: tuple[Miss, ...] = ()

    @property
    def excusable(self) -> bool:
        return self.name not in ("assert_zero_miss", "assert")

    @property
    def title(self) -> str:
        return f"{self.name}({describe(self.arguments)})"

    def to_data(self) -> list[Any]:
        return [
            self.name,
            self.arguments,
            [[miss.message, miss.metrics, miss.subject] for miss in self.misses],
        ]

    @staticmethod
    def from_data(data: list[Any]) -> "Check":
        name, arguments, misses = data
        return Check(name, arguments, tuple(Miss(text, tuple(metrics), id) for text, metrics, id in misses))


def check_status(case: Case, marks: Marks) -> Check:
    if marks.right_status or not case.expected_status:
        return Check("assert_status")
    answered = f"answered {marks.answer.status!r}" if marks.answer else "there was no usable answer"
    return Check(
        "assert_status",
        {},
        (Miss(f"Status: expected {case.expected_status!r}, {answered}.", STATUS_METRICS),),
    )


def check_citations(case: Case, marks: Marks, strict: bool) -> Check:
    def because(id: str) -> str:
        return f" {case.rationales[id]}" if case.rationales.get(id) else ""

    bad = ("bad_citation_rate",)
    misses = [Miss(f"Did not cite {id}.{because(id)}", ("citation_recall",), id) for id in marks.uncited]
    misses += [Miss(f"Cited {id}, which it was not given.", bad) for id in marks.unsupplied]
    misses += [Miss(f"Cited {id}, which is known to be wrong.{because(id)}", bad) for id in marks.known_wrong]
    if strict:
        misses += [
            Miss(f"Cited {id}, which was not expected.", ("citation_precision",)) for id in marks.extra
        ]
    if marks.answer is None:
        misses.append(Miss("Citations: there was no usable answer to check.", bad))
    return Check("assert_citations", {"strict": True} if strict else {}, tuple(misses))


def check_findings(name: str, case: Case, marks: Marks, where: Where) -> Check:
    """`assert_recall` and `assert_zero_miss` differ only in whether a bar can excuse them."""
    wanted = Filter.parse(where)
    misses = tuple(
        Miss(_missed(case, finding, marks), ("recall",), finding.id)
        for finding in case.findings
        if finding.id not in marks.surfaced and wanted.selects(case.finding_tags[finding.id])
    )
    return Check(name, dict(where), misses)


def _missed(case: Case, finding: Finding, marks: Marks) -> str:
    kind = " ".join(filter(None, [case.finding_tags[finding.id]["severity"], finding.failure_type]))
    return f"Missed ({kind}): {finding.title.rstrip('.')}. {why_missed(case, finding, marks)}"


def why_missed(case: Case, finding: Finding, marks: Marks) -> str:
    if marks.answer is None:
        return "There was no usable answer."
    if finding.id in marks.near_misses:
        why = marks.near_misses[finding.id]
    elif marks.answer.issues:
        why = f"No issue {' and '.join(rules_in_words(finding))}."
    else:
        why = "No issue was raised."
    return why + _RETRIEVAL.get(marks.miss_cause(finding.id), "")


def rules_in_words(finding: Finding) -> list[str]:
    def either(alternatives: tuple[str, ...]) -> str:
        return " or ".join(map(repr, alternatives))

    rules = [f"names {either(finding.item)}"] if finding.item else []
    rules += [f"says {either(each)}" for each in finding.keywords]
    rules += [f"avoids {either(each)}" for each in finding.not_keywords]
    rules += [f"cites {' or '.join(finding.citations)}"] if finding.citations else []
    rules += [f"comes before position {finding.before}"] if finding.before is not None else []
    return rules + ([f"describes it, in the view of the judge {finding.judge}"] if finding.judge else [])


def check_observed(metric: str, hit: bool, note: str) -> Check:
    miss = Miss(f"{metric} did not hold{': ' + note if note else '.'}", (metric,))
    return Check("observe", {"metric": metric}, () if hit else (miss,))
