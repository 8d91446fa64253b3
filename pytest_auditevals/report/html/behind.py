"""The answers behind each of the overview's figures, and the addresses that lead to them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from pytest_auditevals.files.hashing import hash_data
from pytest_auditevals.gate.measurements import Tallies, Tally
from pytest_auditevals.gate.reconcile import RecordedTrial, Result
from pytest_auditevals.goldset.labels import severity_rank
from pytest_auditevals.grouping import grouped
from pytest_auditevals.report import changes, words
from pytest_auditevals.report.html import figures
from pytest_auditevals.report.html.shapes import PageSelection
from pytest_auditevals.reviews.screens import Screen
from pytest_auditevals.schema.marks import Marks
from pytest_auditevals.schema.outcomes import FAILED, Outcome
from pytest_auditevals.schema.regression import SameCases
from pytest_auditevals.schema.summary import GoldsetSummary, Rate
from pytest_auditevals.scoring.metrics import metric_of


class Line(NamedTuple):
    """One entry of a list of cases."""

    name: str
    what: str
    how: str
    link: str  # Blank if a report of the queue alone does not hold it.


class Behind:
    """Of one result. Each link that is asked for adds its list of answers to `selections`."""

    def __init__(self, result: Result, shown: list[Screen], selections: dict[str, PageSelection]) -> None:
        self._result, self._shown, self._selections = result, shown, selections
        self._by_case = defaultdict[str, list[int]](list)  # numbers in `shown`, in the queue's order
        for number, screen in enumerate(shown):
            if screen.result is result and not screen.question:
                self._by_case[screen.case.id].append(number)
        self._title = words.title(result.plan.goldset, result.plan.system)

    def name(self, case_id: str) -> str:
        return words.case_name(case_id, self._result.goldset.by_id[case_id].files)

    @property
    def task(self) -> str:
        """What a case is, by an example. Nothing else says what the system's job is."""
        cases = [trials[0].case for trials in self._result.by_case.values()]
        number = len({case.files or case.text for case in cases if not case.edit})  # A plant adds none.
        document = f"one of {number:,} documents" if number > 1 else "a document"
        if question := next(filter(None, (case.question for case in cases)), ""):
            return f"A case is a question about {document}, such as “{question}”"
        return f"A case is {document} to work on."

    def rate(self, rate: Rate) -> str:
        """To what went against it. If nothing did, to all that it counts."""
        against = self._against(rate)
        tallies = against or self._tallies.slice(rate.metric, rate.where).tallies
        title = f"{figures.measure_name(rate)}: {'what went against it' if against else 'all that it counts'}"
        return self._select(
            title, [(t.case.id, self._items(t.case.id, rate.metric, t.subject)) for t in tallies]
        )

    def lapses(self, rate: Rate) -> list[Line]:
        """Every case that went against it, the most serious first."""
        link = self.rate(rate)
        return [self._line(rate.metric, tally, link) for tally in self._against(rate)]

    def status(self, expected: str, given: str) -> str:
        statuses = self._result.goldset.manifest.statuses
        wanted = given if given in statuses else None
        trials = [
            t for t in self._result.trials if t.case.expected_status == expected and t.marks.status == wanted
        ]
        return self._trials(
            f"Expected “{expected}”, {f'answered “{given}”' if wanted else 'no usable answer'}", trials
        )

    def cause(self, outcome: Outcome, cause: str) -> str:
        trials = [trial for trial in self._result.trials if (trial.outcome, trial.cause) == (outcome, cause)]
        return self._trials(f"No answer: {cause}", trials)

    def miss_reasons(self) -> list[tuple[str, int, str]]:
        """What the answers themselves show of the missed findings, with counts, the most frequent first."""
        ranked = sorted(self._misses_by(figures.miss_reason).items(), key=lambda each: -len(each[1]))
        return [(reason, len(found), self._select(f"Missed. {reason}", found)) for reason, found in ranked]

    def miss_cause(self, cause: str) -> str:
        return self._select(f"Missed. {figures.MISS_CAUSES[cause]}", self._misses_by(Marks.miss_cause)[cause])

    def _misses_by(self, kind: Callable[[Marks, str], str]) -> dict[str, list[tuple[str, list[int]]]]:
        missed = defaultdict(list)
        for trial in self._result.trials:
            case = trial.case
            for id in (finding.id for finding in case.findings if finding.id not in trial.marks.surfaced):
                missed[kind(trial.marks, id)].append((case.id, self._items(case.id, "recall", id)))
        return missed

    @cached_property
    def not_tolerated(self) -> list[Line]:
        """Each case in which a trial failed that no bar allows for."""
        trials = (trial for trial in self._result.trials if trial.outcome in FAILED and not trial.tolerated)
        failed = grouped(trials, lambda trial: trial.case.id)
        link = self._trials("Failures that no bar allows for", [own[0] for own in failed.values()])
        return [
            Line(
                self.name(id),
                " ".join(own[0].messages),
                f"failed in {len(own)} of {len(self._result.by_case[id])}",
                self._at(self._items(id), link),
            )
            for id, own in failed.items()
        ]

    def fell(self, same: SameCases) -> list[Line]:
        cases = [(fall.case_id, self._items(fall.case_id)) for fall in same.fell]
        link = self._select("Worse than the baseline", cases)
        return [
            Line(self.name(f.case_id), f.finding, changes.change(f), self._at(self._items(f.case_id), link))
            for f in same.fell
        ]

    def read_first(self, summary: GoldsetSummary) -> Line | None:
        """The worst case under the first broken bar, or else the worst of all. One with an answer to read."""
        broken = [bar.worst for bar in figures.bars(summary) if bar.broken and isinstance(bar.worst, Rate)]
        for rate in [*broken, *filter(None, map(summary.overall, ("recall", "pass_rate")))]:
            for tally in self._against(rate):
                if tally.unanswered < tally.misses:
                    return self._line(rate.metric, tally, self.rate(rate))
        return None

    @cached_property
    def _tallies(self) -> Tallies:
        return Tallies.of(self._result)

    def _against(self, rate: Rate) -> list[Tally]:
        of_findings = metric_of(rate.metric).of_findings

        def harm(tally: Tally) -> tuple[int, float, float]:
            own = [tally.case.finding(tally.subject)] if of_findings else tally.case.findings
            cost = max((self._result.goldset.cost(finding.failure_type) for finding in own), default=0)
            severities = [tally.case.finding_tags[finding.id]["severity"] for finding in own] or [""]
            rank = min(severity_rank(each, self._result.goldset.manifest) for each in severities)
            return -rank, cost * (share := 1 - tally.favourable / tally.total), share

        tallies = self._tallies.slice(rate.metric, rate.where).tallies
        return sorted((tally for tally in tallies if tally.misses), key=harm, reverse=True)

    def _line(self, metric: str, tally: Tally, link: str) -> Line:
        case = tally.case
        what = tally.subject or (case.findings[0].title if len(case.findings) == 1 else case.question)
        if metric_of(metric).of_findings:
            what = case.finding(tally.subject).title
        how = words.faults_in(metric, tally.misses, tally.unanswered, tally.total)
        if metric == "flake_rate":  # It has one observation of a case, whatever the number of attempts.
            trials = self._result.by_case[case.id]
            how = f"passed in {sum(trial.outcome is Outcome.PASS for trial in trials)} of {len(trials)}"
        return Line(
            self.name(case.id), what, how, self._at(self._items(case.id, metric, tally.subject), link)
        )

    def _items(self, case_id: str, metric: str = "", subject: str = "") -> list[int]:
        """Those of a case that show what a metric counted."""
        own = [(number, self._shown[number]) for number in self._by_case[case_id]]
        if metric_of(metric).of_findings:
            return [number for number, screen in own if screen.finding and screen.finding.id == subject]
        of_issues = metric == "issue_precision"
        disputed = [number for number, each in own if each.disputed and (each.kind == "issue") == of_issues]
        return disputed or [number for number, each in own if each.kind != "issue"][:1]

    def _trials(self, title: str, trials: Iterable[RecordedTrial]) -> str:
        return self._select(title, [(id, self._items(id)) for id in dict.fromkeys(t.case.id for t in trials)])

    def _select(self, title: str, found: list[tuple[str, list[int]]]) -> str:
        """`found` are cases, each with its items."""
        if not (items := [*dict.fromkeys(number for _, numbers in found for number in numbers)]):
            return ""
        id = hash_data([self._result.plan.goldset, self._result.plan.system, title])[:10]
        absent = len({case_id for case_id, numbers in found if not numbers})
        self._selections[id] = {"title": f"{self._title}. {title}", "items": items, "absent": absent}
        return f"#review?of={id}"

    def _at(self, items: list[int], link: str) -> str:
        return link.replace("?", f"/{self._shown[items[0]].key}?") if items else ""
