"""What a judge is asked before an answer can be marked, and what an expert is asked to test the judge."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pytest_auditevals.files.hashing import hash_data
from pytest_auditevals.goldset.model import Case, Finding, Goldset
from pytest_auditevals.schema.answer import Answer, Issue
from pytest_auditevals.schema.events import Reply
from pytest_auditevals.schema.marks import QuestionKind
from pytest_auditevals.schema.outcomes import TrialId
from pytest_auditevals.scoring.matching import Issues
from pytest_auditevals.systems.output import InvalidOutput
from pytest_auditevals.systems.prompt import tagged

_WORDING = {
    "describes": "Does the issue describe the same problem as the finding?",
    "supports": "Does the passage support the claim?",
}


@dataclass(frozen=True)
class Question:
    """One yes-or-no question."""

    kind: QuestionKind
    judge: str
    subject: str  # the finding's id, or the passage's
    reference: str  # the finding's description, or the passage's text
    claim: str  # what the system under test said
    whole: bool = False  # The claim is all the issues that could raise the finding.

    @cached_property
    def key(self) -> str:
        return hash_data([self.kind, self.judge, self.reference, self.claim])[:20]

    @property
    def wording(self) -> str:
        # An expert is held to the line that the built-in prompt draws.
        return "Does the answer raise the finding, wholly or in part?" if self.whole else _WORDING[self.kind]

    @property
    def material(self) -> str:
        first, second = ("finding", "issue") if self.kind == "describes" else ("passage", "claim")
        return tagged(first, self.reference) + tagged(second, self.claim)

    def verdicts(self, output: Any) -> dict[str, bool]:
        return {self.key: verdict_of(output)}


def verdict_of(output: Any) -> bool:
    if not isinstance(output, dict) or not isinstance(verdict := output.get("verdict"), bool):
        raise InvalidOutput("no verdict", json.dumps(output)[:200])
    return verdict


def shared_by(trial: TrialId) -> TrialId:
    """Under which a model's verdicts go on record, so that equal answers to a case share a call."""
    return trial._replace(repeat=0)


@dataclass(frozen=True)
class WholeAnswer:
    """All that one model is asked about the findings of an answer, in one call."""

    judge: str
    findings: tuple[Finding, ...]
    issues: tuple[Issue, ...]
    wording = "Which issues raise each finding?"

    @cached_property
    def key(self) -> str:
        return hash_data([self.judge, self.material])[:20]

    @cached_property
    def material(self) -> str:
        findings = [
            tagged("finding", _quoting(f.description, f.quote), f" id={json.dumps(f.id, ensure_ascii=False)}")
            for f in self.findings
        ]
        issues = [
            tagged("issue", _quoting(issue.text, issue.quote), f' number="{number}"')
            for number, issue in enumerate(self.issues, 1)
        ]
        return "".join(findings + issues)

    def verdicts(self, output: Any) -> dict[str, bool]:
        """A yes for each pair that it names."""
        listed = output.get("findings") if isinstance(output, dict) else None
        if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
            raise InvalidOutput("no verdict", json.dumps(output)[:200])
        if sorted(str(each.get("id")) for each in listed) != sorted(f.id for f in self.findings):
            raise InvalidOutput("no verdict", "it must list each finding once, by its id")
        by_id, verdicts = {finding.id: finding for finding in self.findings}, dict[str, bool]()
        for each in listed:
            numbers = each.get("issues")
            if not isinstance(numbers, list) or not all(
                type(number) is int and 0 < number <= len(self.issues) for number in numbers
            ):
                raise InvalidOutput("no verdict", f"{numbers!r:.100} are not numbers of issues")
            verdicts |= {pair_key(by_id[str(each["id"])], self.issues[n - 1]): True for n in numbers}
        return verdicts


def _quoting(text: str, quote: str) -> str:
    return f"{text}\nQuote from the document: {quote}" if quote.strip() else text


def describes(finding: Finding, issue: Issue) -> Question:
    return Question("describes", finding.judge, finding.id, finding.description, issue.text)


def pair_key(finding: Finding, issue: Issue) -> str:
    """Of a yes to a whole answer, which can tell apart two findings, or two issues, in the same words."""
    return hash_data([finding.judge, finding.id, finding.description, issue.text, issue.quote])[:20]


def judge_calls(
    goldset: Goldset, case: Case, answer: Answer, by_pair: Collection[str]
) -> list[Question | WholeAnswer]:
    """`by_pair` are the judges that take one finding and one issue at a time."""
    issues, calls = Issues(goldset, case, answer), list[Question | WholeAnswer]()
    for judge in dict.fromkeys(finding.judge for finding in case.findings if finding.judge):
        own = tuple(finding for finding in case.findings if finding.judge == judge)
        if judge in by_pair:
            calls += [describes(f, answer.issues[index]) for f in own for index in issues.eligible(f)]
        elif any(map(issues.eligible, own)):
            calls.append(WholeAnswer(judge, own, tuple(answer.issues)))
    calls += [question for _, question in claims(goldset, case, answer) if question]
    return list({call.key: call for call in calls}.values())


def claims(goldset: Goldset, case: Case, answer: Answer) -> Iterator[tuple[str, Question | None]]:
    """Each citation to be checked, with no question if there is no such passage."""
    judge, passages = goldset.manifest.citation_judge, goldset.passages(case)
    for id in answer.cited if judge else ():
        own = [issue.text for issue in answer.issues if id in issue.citations]
        together = "\n".join(own or [*answer.issues, answer.rationale])
        for claim in dict.fromkeys(own if own and goldset.manifest.claim_by_claim else [together]):
            yield id, Question("supports", judge, id, passages[id].text, claim) if id in passages else None


def referred(goldset: Goldset, case: Case, reply: Reply) -> Iterator[tuple[Question, bool]]:
    """What judges decided of the reply: a question for each finding and claim, with its verdict."""
    if not (reply.marks and reply.answer):
        return
    for kind, judge, subject, claim, indexes in reply.marks.referrals:
        if kind == "describes":
            reference = case.finding(subject).description
        else:
            reference = goldset.passages(case)[subject].text
        said = dict.fromkeys(_quoting(i.text, i.quote) for i in map(reply.answer.issues.__getitem__, indexes))
        question = Question(kind, judge, subject, reference, claim or "\n\n".join(said), bool(indexes))
        yield question, subject in reply.marks.matches if indexes else reply.judgements[question.key]
