"""Which issues of an answer raise which findings, and what a judge must be asked to know that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from pytest_auditevals.files.hashing import hash_data
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.model import Case, Finding, Goldset, Passage
from pytest_auditevals.systems.answer import Answer, Issue
from pytest_auditevals.systems.prompt import tagged

_PLAIN_MARKS = str.maketrans("‘’“”‐‑–", "''\"\"---")
# Scripts that put no spaces between words have no edges for a whole word to end at.
_LETTER = r"[^\W\u0e00-\u0eff\u2e80-\u9fff]"
_WORDING = {
    "describes": "Does the issue describe the same problem as the finding?",
    "supports": "Does the passage support the claim?",
}


@dataclass(frozen=True)
class Question:
    """One yes-or-no question for a judge."""

    kind: Literal["describes", "supports"]
    judge: str
    subject: str  # the finding's id, or the passage's
    reference: str  # the finding's description, or the passage's text
    claim: str  # what the system under test said

    @cached_property
    def key(self) -> str:
        return hash_data([self.kind, self.judge, self.reference, self.claim])[:20]

    @property
    def wording(self) -> str:
        return _WORDING[self.kind]

    @property
    def material(self) -> str:
        first, second = ("finding", "issue") if self.kind == "describes" else ("passage", "claim")
        return tagged(first, self.reference) + tagged(second, self.claim)


def _plain(text: str) -> str:
    return fold(text if text.isascii() else text.translate(_PLAIN_MARKS))


@lru_cache(maxsize=65536)
def _pattern(alternatives: tuple[str, ...]) -> re.Pattern[str]:
    """Whole words and whole numbers: `5` is not in `25`, and not in `0.5`."""

    def whole(phrase: str) -> str:
        start = rf"(?<!{_LETTER})" if re.match(_LETTER, phrase[0]) else ""
        end = rf"(?!{_LETTER})" if re.match(_LETTER, phrase[-1]) else ""
        start += r"(?<!\d[.,])" if phrase[0].isdigit() else ""
        end += r"(?![.,]\d)" if phrase[-1].isdigit() else ""
        return start + re.escape(phrase) + end

    return re.compile("|".join(whole(_plain(phrase)) for phrase in alternatives))


def _meets_plain_rules(finding: Finding, issue: Issue, answer: Answer) -> bool:
    """Every rule but the judge's."""
    cited = issue.citations or answer.citations
    if finding.citations and not any(id in cited for id in finding.citations):
        return False
    if finding.before is not None and (issue.position is None or issue.position >= finding.before):
        return False
    if not (text := _plain(issue)):
        return False
    if finding.item and text.replace(" ", "") not in (_plain(name).replace(" ", "") for name in finding.item):
        return False
    return all(_pattern(each).search(text) for each in finding.keywords) and not any(
        _pattern(each).search(text) for each in finding.not_keywords
    )


def describes_question(finding: Finding, issue: Issue) -> Question:
    return Question("describes", finding.judge, finding.id, finding.description, issue.text)


def supports_question(judge: str, passage: Passage, answer: Answer) -> Question:
    """The claim is the issues that cite the passage, or else all that the answer says."""
    own = [issue.text for issue in answer.issues if passage.id in issue.citations]
    return Question(
        "supports", judge, passage.id, passage.text, "\n".join(own or [*answer.issues, answer.rationale])
    )


def questions(goldset: Goldset, case: Case, answer: Answer) -> Iterator[Question]:
    """What must be judged before the answer can be scored."""
    for finding in case.findings:
        if finding.judge:
            for issue in answer.issues:
                if _meets_plain_rules(finding, issue, answer):
                    yield describes_question(finding, issue)
    if judge := goldset.manifest.citation_judge:
        passages = goldset.passages(case)
        yield from (supports_question(judge, passages[id], answer) for id in answer.cited if id in passages)


def matching_issues(finding: Finding, answer: Answer, judgements: dict[str, bool]) -> list[int]:
    """The indexes of the issues that meet every rule of the finding."""
    return [
        index
        for index, issue in enumerate(answer.issues)
        if _meets_plain_rules(finding, issue, answer)
        and (not finding.judge or judgements.get(describes_question(finding, issue).key, False))
    ]
