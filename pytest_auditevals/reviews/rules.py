"""Which of a finding's rules an answer failed, and the least that would let one more wording count."""

import re
import shlex
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.model import Case, Finding, Goldset
from pytest_auditevals.schema.answer import Answer
from pytest_auditevals.schema.events import Reply
from pytest_auditevals.schema.reasons import Why
from pytest_auditevals.scoring import marking
from pytest_auditevals.scoring.checks import rules_in_words
from pytest_auditevals.scoring.matching import Issues
from pytest_auditevals.scoring.omissions import keywords_for
from pytest_auditevals.scoring.words import says
from pytest_auditevals.wording import count

RULES = ("keywords", "not_keywords", "item", "quote", "citations", "before")
_LONGEST_KEYWORD = 200


def raising(replies: Iterable[Reply], wording: str) -> list[Reply]:
    """Those that raise an issue in these words, each cut down to that issue."""
    return [
        replace(reply, answer=replace(reply.answer, issues=own))
        for reply in replies
        if reply.answer and (own := [each for each in reply.answer.issues if fold(each) == fold(wording)])
    ]


def matches(goldset: Goldset, case: Case, finding: Finding, reply: Reply) -> list[int]:
    """The issues that meet every rule, whatever the status."""
    answer = reply.answer
    return marking.raising(Issues(goldset, case, answer), finding, reply.judgements) if answer else []


def unmet(goldset: Goldset, case: Case, finding: Finding, answer: Answer) -> list[Finding]:
    """The rules that the closest issue fails, each as a finding of its own. A judge is not among them."""
    issues = Issues(goldset, case, answer)
    if (closest := issues.closest(finding, set())) is None:
        return []
    rules = [*issues.unmet(finding, closest.issue)]
    if closest.reason.code in (Why.NO_POSITION, Why.TOO_LATE):
        rules.append(("before", finding.before))
    return [Finding(finding.id, "", **{field: value}) for field, value in rules]


def widened(finding: Finding, failed: list[Finding], wording: str) -> dict[str, str]:
    """Cells that add the whole wording as an alternative, which no issue in other words can meet."""
    phrase, cells = wording.strip(" ."), {}
    if len(phrase) > _LONGEST_KEYWORD or {";", "|"} & set(phrase):
        return {}
    if lacking := [each for rule in failed for each in rule.keywords]:
        cells["keywords"] = "; ".join(
            "|".join((*each, phrase) if each in lacking else each) for each in finding.keywords
        )
    if any(rule.item for rule in failed):
        cells["item"] = "|".join((*finding.item, wording))
    return cells


def stricter(goldset: Goldset, case: Case, finding: Finding, wordings: Collection[str]) -> dict[str, str]:
    """Cells that also ask for a word of the finding's description which none of the wordings has."""
    language = goldset.manifest.language
    # A plant's description may be ours, and says what was done to the text.
    wording = f"{case.edit.original} {case.question}" if case.edit else finding.description
    named = keywords_for(wording, case, language, any_one=True).split("|")
    unsaid = [word for word in named if word and not any(says(each, (word,), language) for each in wordings)]
    return {"keywords": "; ".join(map("|".join, (*finding.keywords, unsaid)))} if unsaid else {}


def ruled_out(finding: Finding, wordings: Iterable[str]) -> dict[str, str]:
    """Cells that rule out each wording, by as much of it as one keyword can hold."""
    longest = (max(re.split("[;|]", wording), key=len) for wording in wordings)
    phrases = [textwrap.shorten(each, _LONGEST_KEYWORD, placeholder="").strip(" .") for each in longest]
    return {"not_keywords": "; ".join(dict.fromkeys([*map("|".join, finding.not_keywords), *phrases]))}


def why_not(
    goldset: Goldset, case: Case, finding: Finding, replies: Iterable[Reply], change_id: str
) -> Iterator[str]:
    """What stands between these attempts and the finding, and the `--set` that would change it."""
    causes, options = Counter[str](), dict[str, None]()
    for answer in (reply.answer for reply in replies):
        if answer is None:
            causes["had no usable answer, which no rule can count"] += 1
        elif not answer.issues:
            causes[f"answered {answer.status!r} and raised no issue, which no rule can count"] += 1
        elif failed := unmet(goldset, case, finding, answer):
            rules = " and ".join(words for rule in failed for words in rules_in_words(rule))
            causes[f"failed the rule that an issue {rules}"] += 1
            options |= dict.fromkeys(_options(finding, failed, change_id))
        elif not answer.is_prose and case.expected_status not in ("", answer.status):
            causes[f"answered {answer.status!r}, and the case expects {case.expected_status!r}"] += 1
        elif finding.judge:
            causes[f"did not describe it in the view of the judge {finding.judge}. Reword it by hand"] += 1
        else:
            causes["only copied the request, denied it, or went beyond depth or max_issue_length"] += 1
    yield from (f"{count(times, 'attempt')} {cause}" for cause, times in causes.most_common())
    if options:
        yield f"to change the rule: {' '.join(options)}"


def _options(finding: Finding, failed: list[Finding], change_id: str) -> Iterator[str]:
    lacking = [each for rule in failed for each in rule.keywords]
    typed = {
        "keywords": "; ".join("|".join((*k, "WORD") if k in lacking else k) for k in finding.keywords),
        "not_keywords": "WORD; WORD",
        "item": "|".join((*finding.item, "NAME")),
        "quote": f"{finding.quote} [...] WORDS",
        "citations": "; ".join((*finding.citations, "ID")),
        "before": "POSITION",
    }
    for column in RULES:
        if any(getattr(rule, column) not in ((), None, "") for rule in failed):
            yield set_option(change_id, column, typed[column])


def set_option(change_id: str, column: str, value: str) -> str:
    """Quoted for a shell, since the value may hold a model's words."""
    return f"--set {shlex.quote(f'{change_id}.{column}={value}')}"
