"""What the systems said of a case that has no labels yet, merged for an expert to confirm or reject."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from pytest_auditevals.files.hashing import sha256
from pytest_auditevals.gate.reconcile import RecordedTrial, Result
from pytest_auditevals.goldset.model import Case
from pytest_auditevals.goldset.quotes import Spans, find_quote
from pytest_auditevals.schema.answer import Issue
from pytest_auditevals.scoring.quoting import quoted_passages, shared, size
from pytest_auditevals.scoring.words import likeness

_LONGEST = 2000  # characters. As a rule, a longer quote would credit an issue about anything.
_ALIKE = 0.6


@dataclass
class Raised:
    """One problem, in the words of each answer that raised it."""

    wordings: dict[tuple[str, int], Issue]  # by system and repeat
    spans: Spans  # the shortest of their quotes. Empty if none is in the document.

    @property
    def first(self) -> Issue:
        return next(iter(self.wordings.values()))

    @property
    def systems(self) -> list[str]:
        return [*dict.fromkeys(system for system, _ in self.wordings)]

    def closeness(self, issue: Issue, spans: Spans) -> float:
        """0 for another problem."""
        alike = likeness(self.first.text, issue.text)
        if spans and self.spans:
            return 1 + alike if 2 * shared(spans, self.spans) >= min(size(spans), size(self.spans)) else 0
        return alike if alike >= _ALIKE else 0


@dataclass
class Draft:
    result: Result  # of the first system
    case: Case
    trials: dict[tuple[str, int], RecordedTrial] = field(default_factory=dict)  # by system and repeat
    canned: bool = False  # No system's answers differ from draft to draft, so nothing shows that one read it.

    @cached_property
    def raised(self) -> list[Raised]:
        """Nothing for a plant: an expert who saw who found it would confirm the easy ones."""
        merged: list[Raised] = []
        for by, trial in () if self.case.edit else self.trials.items():
            for issue in filter(str.strip, trial.answer.issues if trial.answer else ()):
                spans = self._place(issue.quote, issue.text)
                # Two issues of one answer are two problems, even at one place.
                scores = [0 if by in each.wordings else each.closeness(issue, spans) for each in merged]
                if not any(scores):
                    merged.append(Raised({by: issue}, spans))
                    continue
                same = merged[scores.index(max(scores))]
                same.wordings[by] = issue
                same.spans = min(filter(None, (same.spans, spans)), key=size, default=())
        return merged

    @cached_property
    def status(self) -> str:
        """Blank unless every system gave an answer, and the same one."""
        said = {trial.answer.status if trial.answer else "" for trial in self.trials.values()}
        return said.pop() if len(said) == 1 and not (self.case.edit or self.canned) else ""

    @property
    def differs(self) -> bool:
        unanimous = self.status and all(len(each.wordings) == len(self.trials) for each in self.raised)
        return not (unanimous or self.case.edit)

    @property
    def rests_on(self) -> Spans:
        """The document's words in the rationale of an answer that calls it clean."""
        answers = (trial.answer for trial in self.trials.values() if trial.answer and not self.case.edit)
        clean = (each for each in answers if each.status == self.result.goldset.manifest.clean)
        return next(filter(None, (self._place("", each.rationale) for each in clean)), ())

    def _place(self, quote: str, prose: str) -> Spans:
        quoted = quoted_passages(prose)
        found = (find_quote(words, self.case.text) for words in ([quote] if quote.strip() else quoted))
        return next((spans for spans in found if 0 < size(spans) <= _LONGEST), ())

    def words(self, spans: Spans) -> str:
        return " ... ".join(" ".join(self.case.text[start:end].split()) for start, end in spans)


def drafts_of(results: Iterable[Result]) -> list[Draft]:
    """Plants come first, then those on which the answers differ. The rest keep their documents' order."""
    by_goldset = defaultdict[str, dict[str, Draft]](dict)
    for result in results:
        for id, trials in result.by_case.items():
            draft = by_goldset[result.plan.goldset].setdefault(id, Draft(result, trials[0].case))
            draft.trials |= {(result.plan.system, trial.repeat): trial for trial in trials}
    for own in by_goldset.values():
        answers = [(by, t.answer) for draft in own.values() for by, t in draft.trials.items() if t.answer]
        first = dict(answers)
        canned = all(answer == first[by] for by, answer in answers)
        for draft in own.values():
            draft.canned = canned
    ordered = (
        sorted(own.values(), key=lambda d: (not d.case.edit, not d.differs)) for own in by_goldset.values()
    )
    return [draft for own in ordered for draft in own]


def draft_hash(case: Case) -> str:
    """Labels are about the document and the question, so they outlast the answers that prompted them."""
    return sha256(f"{case.text}\0{case.question}")[:16]
