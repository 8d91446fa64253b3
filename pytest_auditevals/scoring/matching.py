"""Which issues of an answer meet a finding's rules, and which rule the closest one fails."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

from pytest_auditevals.goldset.model import Case, Finding, Goldset
from pytest_auditevals.schema.answer import Answer
from pytest_auditevals.schema.marks import Closest
from pytest_auditevals.schema.reasons import Reason, Why
from pytest_auditevals.scoring.denials import complaint
from pytest_auditevals.scoring.quoting import misquoted, without_quote
from pytest_auditevals.scoring.words import as_item, is_copied, likeness, says, stems

Rule = tuple[str, Any]  # a field of `Finding`, and the part of it that one rule is
_FEW = 8  # So many issues, or the words of so many findings, are sought faster than an index is made.
_MOST_COMPARED = 200  # issues, in the search for the closest


class Issues:
    """An answer's issues, held against the findings of its case. A judge's view is no part of this."""

    def __init__(self, goldset: Goldset, case: Case, answer: Answer) -> None:
        self._goldset, self._manifest, self._case, self.answer = goldset, goldset.manifest, case, answer
        self._said = [index for index, issue in enumerate(answer.issues) if issue.strip()]

    def candidates(self, finding: Finding) -> list[int]:
        """The indexes of those that say and cite the right thing."""
        found, said = self._narrowed(finding), self.answer.issues
        if finding.quote and not finding.judge:  # Most issues are about another place, which is soon seen.
            found = [index for index in found if not misquoted(said[index], finding.quote, self._case.text)]
        return [i for i in found if not any(self.unmet(finding, i)) and not self._emptiness(finding, i)]

    def eligible(self, finding: Finding) -> list[int]:
        """Those that meet every rule but a judge's."""
        return [index for index in self.candidates(finding) if not self.objection(finding, index)]

    def unmet(self, finding: Finding, index: int) -> Iterator[Rule]:
        issue, language = self.answer.issues[index], self._manifest.language
        if finding.item and as_item(issue) not in map(as_item, finding.item):
            yield "item", finding.item
        if finding.quote and not finding.judge and misquoted(issue, finding.quote, self._case.text):
            yield "quote", finding.quote
        if finding.keywords and not finding.judge:
            own = issue.text
            if finding.quote and not (issue.quote.strip() or self._manifest.verbatim):
                own = without_quote(own, finding.quote, self._case.text)
            said = self._complaint(own) or own
            for each in finding.keywords:
                if not says(said, each, language):
                    yield "keywords", (each,)
        for each in finding.not_keywords:
            if says(issue.text, each, language):
                yield "not_keywords", (each,)
        cited = issue.citations or self.answer.citations
        if finding.citations and not any(id in cited for id in finding.citations):
            yield "citations", finding.citations

    def tells_apart(self, finding: Finding, index: int) -> bool:
        """A judge of one pair sees no quote and one description, so the rules must tell the rest apart."""
        issue = self.answer.issues[index]
        if finding.quote and issue.quote.strip() and misquoted(issue, finding.quote, self._case.text):
            return False
        alike = sum(each.description == finding.description for each in self._case.findings) > 1
        return not (alike and any(self.unmet(replace(finding, judge=""), index)))

    def _complaint(self, text: str) -> str:
        return text if self._manifest.verbatim else complaint(text, self._manifest.language)

    def _emptiness(self, finding: Finding, index: int) -> Reason | None:
        """Why an issue with all the right words raises nothing. An item is bare, and a judge can tell."""
        if finding.item or finding.judge or self._manifest.verbatim:
            return None
        unflagged = (self._manifest.clean, self._manifest.abstain)
        if self.answer.status and self.answer.status in unflagged and not self._case.expected_status:
            return Why.WRONG_STATUS(status=self.answer.status)
        if not self._complaint(self.answer.issues[index].text):
            return Why.DENIED(issue=index + 1)
        if not finding.by_citation and is_copied(
            self.answer.issues[index].text,
            (self._goldset.passages_text(self._case), self._case.text, self._case.question),
        ):
            return Why.COPIED(issue=index + 1)
        return None

    def objection(self, finding: Finding, index: int) -> Reason | None:
        """Why a candidate does not count, if it does not."""
        issue = self.answer.issues[index]
        if (most := self._manifest.max_issue_length) and len(issue) > most:
            return Why.TOO_LONG(issue=index + 1, length=len(issue), most=most)
        if finding.before is None:
            return None
        if issue.position is None:
            return Why.NO_POSITION(issue=index + 1, before=finding.before)
        late = issue.position >= finding.before
        return Why.TOO_LATE(issue=index + 1, at=issue.position, before=finding.before) if late else None

    def closest(self, finding: Finding, taken: set[int]) -> Closest | None:
        """Of a finding that no issue raised. `taken` are the issues that raised another."""
        # A name that is another finding's is not a slip for this one.
        others = (index for index in self._said if not (finding.item and index in taken))
        among = dict.fromkeys([*self._narrowed(finding), *islice(others, _MOST_COMPARED)])
        unmet = {i: [*self.unmet(finding, i)] for i in among if not (finding.item and i in taken)}
        fewest = min(map(len, unmet.values()), default=0)
        if not (tied := [index for index, rules in unmet.items() if len(rules) == fewest]):
            return None
        tied = [index for index in tied if index not in taken] or tied
        index, issues = tied[0], self.answer.issues
        if len(tied) > 1:
            wanted = f"{finding.title} {finding.quote}"
            index = max(
                tied, key=lambda index: likeness(wanted, f"{issues[index].text} {issues[index].quote}")
            )
        if unmet[index]:
            return Closest(index, self._failure(index, unmet[index][0]))
        why = self._emptiness(finding, index) or self.objection(finding, index)
        return Closest(index, why or Why.JUDGED_OTHERWISE(issue=index + 1, judge=finding.judge))

    def _failure(self, index: int, rule: Rule) -> Reason:
        issue, (field, wanted) = self.answer.issues[index], rule
        if field == "quote" and (why := misquoted(issue, wanted, self._case.text)):
            return why(issue=index + 1)
        if field == "citations":
            return Why.LACKS_CITATION(issue=index + 1, ids=" or ".join(wanted))
        why = {"item": Why.OTHER_ITEM, "keywords": Why.LACKS_KEYWORD}.get(field, Why.HAS_NOT_KEYWORD)
        return why(issue=index + 1, words=either(wanted if field == "item" else wanted[0]))

    def _narrowed(self, finding: Finding) -> Sequence[int]:
        """A superset of the candidates, so that a long list of findings is not held against each issue."""
        if len(self._said) <= _FEW:
            return self._said
        language = self._manifest.language

        def holding(phrase: str) -> list[int]:
            return min(map(self._with_word, stems(phrase, language).split()), key=len, default=[])

        # For each rule, the lists of which an issue must be in one.
        rules = [[self._said], *([*map(holding, each)] for each in finding.keywords if not finding.judge)]
        if finding.item:
            rules.append([self._index["item", as_item(name)] for name in finding.item])
        if finding.citations:
            rules.append([self._index["citation", id] for id in (*finding.citations, "")])
        return sorted(set[int]().union(*min(rules, key=lambda lists: sum(map(len, lists)))))

    def _with_word(self, stem: str) -> list[int]:
        if len(self._case.findings) > _FEW:
            return self._by_word[stem]
        return [index for index, said in self._stems.items() if f" {stem} " in said]

    @cached_property
    def _stems(self) -> dict[int, str]:
        return {index: stems(self.answer.issues[index].text, self._manifest.language) for index in self._said}

    @cached_property
    def _by_word(self) -> defaultdict[str, list[int]]:
        found = defaultdict(list)
        for index, said in self._stems.items():
            for word in set(said.split()):
                found[word].append(index)
        return found

    @cached_property
    def _index(self) -> defaultdict[tuple[str, str], list[int]]:
        found = defaultdict(list)
        for index in self._said:
            issue = self.answer.issues[index]
            found["item", as_item(issue)].append(index)
            for id in issue.citations or [""]:  # Under "": those that have only the answer's citations.
                found["citation", id].append(index)
        return found


def either(alternatives: Sequence[str]) -> str:
    return " or ".join(map(repr, alternatives))


def beyond_depth(depth: int | None, finding: Finding, answer: Answer, found: list[int]) -> Reason | None:
    """Why a reviewer who stops after `depth` items would not come to the finding, if that is so."""
    if depth is None:
        return None
    if found[0] >= depth:
        return Why.TOO_DEEP(issue=found[0] + 1, depth=depth)
    if finding.by_citation:
        # The citations are then the items, or the first issue could carry any number of them.
        lists = dict.fromkeys(issue.citations for issue in answer.issues[:depth])
        read = dict.fromkeys(id for own in lists for id in own or answer.citations)
        place = next(place for place, id in enumerate(read, 1) if id in finding.citations)
        if place > depth:
            return Why.CITED_TOO_DEEP(place=place, depth=depth)
    return None
