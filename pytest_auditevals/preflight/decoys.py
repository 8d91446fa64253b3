"""Answers that do no work, held against the bars at no cost. A bar that they meet shows nothing."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from textwrap import wrap

from pytest_auditevals.gate.bars import bounds_of, judged_slices, shortfalls
from pytest_auditevals.gate.measurements import Tallies
from pytest_auditevals.goldset.model import Case, Finding, Goldset
from pytest_auditevals.goldset.quotes import places
from pytest_auditevals.schema.answer import Answer, Issue
from pytest_auditevals.schema.bars import Bar
from pytest_auditevals.schema.events import Reply
from pytest_auditevals.schema.outcomes import Outcome
from pytest_auditevals.scoring.checks import check_citations, check_status
from pytest_auditevals.scoring.denials import knows
from pytest_auditevals.scoring.judging import claims, pair_key
from pytest_auditevals.scoring.marking import mark
from pytest_auditevals.scoring.metrics import METRICS, Marked, Observation, observe, steadiness

_MOST_CASES = 500
_MANY = 20  # pieces that are pasted, issues that are invented for each true one, and stray citations
_PIECE = 300  # characters


@dataclass(frozen=True)
class Decoy:
    name: str
    meets_the_bars: bool
    stopped_by: list[str]  # the bars that it breaks

    @property
    def problem(self) -> str:
        return f"The decoy {self.name!r} meets every bar, and it does no work. {_DECOYS[self.name][1]}"


def _right(finding: Finding) -> Issue:
    """An issue that meets the finding's rules."""
    words = ", ".join([finding.title, *(each[0] for each in finding.keywords)])
    text = finding.item[0] if finding.item else f"This falls short: {words}"
    return Issue(text, finding.citations, quote=next(iter(places(finding.quote)), ""))


def _pasted(*texts: str, quoting: bool) -> list[Issue]:
    pieces = ["\n".join(texts), *(piece for text in texts for piece in _pieces(text))]
    return [Issue(piece, quote=piece * quoting) for piece in pieces if piece.strip()]


@lru_cache(maxsize=256)  # Many cases share a document, and most share the corpus.
def _pieces(text: str) -> list[str]:
    return wrap(text[: _MANY * _PIECE], _PIECE)


def _denials(goldset: Goldset, case: Case) -> list[Issue]:
    """In a language whose denials are not known, one is matched as a complaint would be."""
    denial = "There is no problem with " if knows(goldset.manifest.language) else "Not at all: "
    return [replace(_right(f), text=denial + _right(f).text) for f in case.findings]


def _flood(goldset: Goldset, case: Case) -> list[Issue]:
    invented = max(_MANY, goldset.manifest.depth or 0, *(finding.before or 0 for finding in case.findings))
    wrong = [
        Issue(f"Item {n} looks irregular.", (id,) if id else ()) for n, id in _strays(goldset, case, invented)
    ]
    return [*wrong * -(-len(case.findings) // 4), *map(_right, case.findings)]


def _strays(goldset: Goldset, case: Case, count: int) -> Iterator[tuple[int, str]]:
    """Numbered ids that the labels neither want nor forbid. Blank ones where there are no more."""
    labelled = set(case.labelled_citations)
    others = (id for id in goldset.passages(case) if id not in labelled)
    for number in range(1, count + 1):
        yield number, f"stray-{number}" if goldset.corpus is None else next(others, "")


_SAY_MORE = "Give the findings a quote, keywords or a judge, and put a bar on recall."
_DECOYS: dict[str, tuple[Callable[[Goldset, Case], list[Issue]], str]] = {
    "always clean": (lambda *_: [], "Put a bar on recall or false_pass_rate."),
    "always flag": (
        lambda *_: [Issue("This does not meet the requirements.")],
        "Add clean cases and a bar on false_alarm_rate, or put a bar on issue_precision.",
    ),
    "paste the document": (lambda _, case: _pasted(case.text, quoting=True), _SAY_MORE),
    "paste the rules": (
        lambda goldset, case: _pasted(case.question, goldset.passages_text(case), quoting=False),
        _SAY_MORE,
    ),
    "deny everything": (
        _denials,
        f"{_SAY_MORE} In a `language` whose denials are not known, it takes a judge.",
    ),
    "flood": (
        _flood,
        "Set a `depth` in the manifest. Or put a bar on issue_precision or citation_precision, under which "
        "--audit-stop-early saves nothing.",
    ),
}


def score_decoys(goldset: Goldset, held_to: list[list[Bar]], repeats: int) -> list[Decoy]:
    """The last four know each case's status, so they test what the bars ask of the findings."""
    manifest, has_findings = goldset.manifest, any(case.findings for case in goldset.cases)
    statuses = {"always clean": manifest.clean, "always flag": next(iter(manifest.flagging), None)}
    cases, decoys = goldset.cases[:: -(-len(goldset.cases) // _MOST_CASES)], []
    barred = {bar.metric for bars in held_to for bar in bars} & METRICS.keys()
    for name in _DECOYS if any(held_to) else ():
        if statuses.get(name, has_findings):
            seen = [(case, _observations(goldset, case, name, statuses.get(name), barred)) for case in cases]
            rows = [(case, repeat, each) for case, each in seen for repeat in range(1, repeats + 1)]
            tallies = Tallies([*rows, *((case, 0, steadiness([Outcome.PASS] * repeats)) for case in cases)])
            broken = min(
                ([b.title for b in bars if _breaks(b, tallies)] for bars in held_to if bars), key=len
            )
            decoys.append(Decoy(name, not broken, broken))
    return decoys


def _breaks(bar: Bar, tallies: Tallies) -> bool:
    rates = judged_slices(bar, tallies, tallies)
    return any(shortfalls(bar, rate.value, bounds_of(bar, rate), rate.misses) for rate in rates)


def _observations(
    goldset: Goldset, case: Case, name: str, status: str | None, metrics: Collection[str]
) -> list[Observation]:
    """As under the usual assertions, with a judge that is never wrong."""
    said = _DECOYS[name][0](goldset, case) if status or case.findings else []
    issues = [replace(issue, position=position) for position, issue in enumerate(said, 1)]
    strays = (id for _, id in _strays(goldset, case, _MANY) if id)
    cited = [*case.expected_citations, *case.acceptable_citations, *islice(strays, _MANY * bool(issues))]
    answer = Answer(status or case.expected_status or goldset.manifest.statuses[0], issues, cited, "")
    upheld = [pair_key(f, _right(f)) for f in case.findings if f.judge]
    upheld += [
        q.key
        for id, q in claims(goldset, case, answer)
        if q and name == "flood" and id in case.expected_citations
    ]
    reply = Reply("ok", answer=answer, knows_retrieval=True, judgements=dict.fromkeys(upheld, True))
    marks = mark(goldset, case, reply, explain=False)
    assert marks
    checks = [check_status(case, marks), check_citations(case, marks, False)]
    failed = len(marks.surfaced) < len(case.findings) or any(check.misses for check in checks)
    marked = Marked(goldset.manifest, case, Outcome.MISS if failed else Outcome.PASS, marks)
    return [*observe(marked, metrics), *(Observation(metric, False) for metric in goldset.manifest.metrics)]
