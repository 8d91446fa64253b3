"""Which of a judge's decisions an expert is asked about."""

from collections import Counter
from collections.abc import Sequence

from pytest_auditevals.files.hashing import sha256
from pytest_auditevals.gate.reconcile import Result
from pytest_auditevals.grouping import grouped
from pytest_auditevals.scoring.judging import Question

SITTING = 60  # questions about one judge


def to_label(results: Sequence[Result]) -> set[str]:
    """The keys of one sitting's questions. `results` are of one goldset.

    No question is chosen for its verdict, so the labels need no weights, and a few of them can validate a
    judge. That takes true misses, so the system that the judge fails most often is drawn from first.
    """
    chosen, taken = set[str](), Counter[tuple[str, str]]()
    for asked in sorted(map(_asked, results), key=_share_upheld):
        for question, _ in asked:
            if question.key not in chosen and taken[question.judge, question.kind] < SITTING:
                chosen.add(question.key)
                taken[question.judge, question.kind] += 1
    return chosen


def _asked(result: Result) -> list[tuple[Question, bool]]:
    """One about each finding, then a second about each, and so on. New labels bring a new draw."""
    draw = sum(len(rows) for judge in result.plan.standing.judges.values() for rows in judge.grades.values())
    by_key = grouped(result.judged_questions(), lambda each: each[1].key)
    turns, ranked = Counter[tuple[str, str]](), []
    for key in sorted(by_key, key=lambda key: sha256(f"{draw} {key}")):
        trial, question, verdict = by_key[key][0]
        turns[trial.case.id, question.subject] += 1
        ranked.append((turns[trial.case.id, question.subject], question, verdict))
    return [(question, verdict) for _, question, verdict in sorted(ranked, key=lambda each: each[0])]


def _share_upheld(asked: list[tuple[Question, bool]]) -> float:
    return sum(verdict for _, verdict in asked) / (len(asked) or 1)
