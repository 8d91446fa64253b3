"""Running one item: how it ended, for pytest's report and for the record."""

import json
from collections.abc import Generator
from typing import Any

import pytest

from pytest_auditevals.files.text import printable
from pytest_auditevals.gate.bars import Bar, tolerating_bars, trial_observations
from pytest_auditevals.plugin.collection import Collection, find_slot, name_of_test
from pytest_auditevals.plugin.link import Ask
from pytest_auditevals.plugin.own_system import OwnSystem
from pytest_auditevals.plugin.trial_fixture import Ended, GoldsetFacts, State, Trial
from pytest_auditevals.scoring.checks import Check, Miss
from pytest_auditevals.scoring.observations import observe
from pytest_auditevals.systems.reply import STOPPED, TrialId
from pytest_auditevals.systems.secrets import Redactor

_STATE = pytest.StashKey[State]()
_CALLED = pytest.StashKey[State]()
_NO_ASSERTION = "call trial.assert_status(), or another assertion that this goldset's labels can fail"


class Items:
    def __init__(self, collection: Collection, ask: Ask) -> None:
        project = collection.project
        self._collection = collection
        self._own = OwnSystem(ask, project.root, project.systems_path.parent)
        self._facts: dict[str, GoldsetFacts] = {}

    def open_trial(self, item: pytest.Item) -> Trial:
        suite = self._collection.slot_of(item).target.suite
        if suite.path not in self._facts:
            self._facts[suite.path] = GoldsetFacts(suite.scope)
        return Trial(self._state(item), self._own, self._facts[suite.path])

    def _state(self, item: pytest.Item) -> State:
        if _STATE not in item.stash:
            slot = self._collection.slot_of(item)
            system = slot.target.system or name_of_test(item)
            item.stash[_STATE] = State(
                slot, TrialId(slot.target.suite.goldset.name, system, slot.case.id, slot.repeat)
            )
        return item.stash[_STATE]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        if find_slot(item) is None:
            return (yield)
        try:
            return (yield)
        except Ended:
            return None  # Its report is written below. A traceback would take longer than the trial.
        finally:
            item.stash[_CALLED] = self._state(item)  # Subtests make reports too, but before this.

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # Outermost, so that xfail cannot undo it.
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if state := item.stash.get(_CALLED, None):
            del item.stash[_CALLED]
            state.closed = True
            self._conclude(item, state, call.excinfo and call.excinfo.value, report)
        elif call.when == "teardown" and _STATE in item.stash:
            del item.stash[_STATE]  # A rerun starts afresh.
        return report

    def _conclude(self, item: pytest.Item, state: State, raised: BaseException | None, report: Any) -> None:
        outcome, cause, detail = _outcome(state, raised)
        line = {"outcome": outcome, "checks": [check.to_data() for check in state.checks]}
        line |= {"cause": cause, "detail": detail} if cause else {}
        report.auditevals = json.dumps(line | ({"misuse": True} if state.misuse else {}))
        if outcome == "pass":
            return
        misses = list(dict.fromkeys(m.message for c in state.checks if c.name != "assert" for m in c.misses))
        lines = [f"{outcome.capitalize()} ({cause}){': ' + detail if detail else ''}"] if cause else misses
        text = printable("\n".join(lines))
        vars(report).pop("wasxfail", None)
        if outcome != "error" and (bars := self._tolerating(state, outcome)):
            names = ", ".join(dict.fromkeys(repr(bar.title) for bar in bars))
            report.outcome, report.longrepr, report.auditevals_tolerated = "skipped", text, outcome
            report.wasxfail = f"{' '.join(text.splitlines())} Counted by: {printable(names)}."
        elif raised and report.longrepr and not isinstance(report.longrepr, tuple):
            report.outcome = "failed"
            report.sections += [("Also missed", text)] if misses and not cause else []
        else:
            report.outcome, report.longrepr = "failed", text
        if state.misuse or cause == STOPPED:
            item.session.shouldfail = printable(f"auditevals stopped the run: {detail}")

    def _tolerating(self, state: State, outcome: str) -> list[Bar]:
        suite, case = state.slot.target.suite, state.slot.case
        bars = suite.bars.of(state.id.system)
        if self._collection.partial or state.reply is None:
            return []
        seen = trial_observations(suite.goldset, bars, case, outcome, state.checks)
        seen += observe(suite.goldset, case, state.marks, state.reply.judgements)
        return tolerating_bars(bars, case, state.checks, seen, invalid=outcome == "invalid")


def _outcome(state: State, raised: BaseException | None) -> tuple[str, str, str]:
    """The item's outcome, with its cause and detail. A plain `assert` that failed is added to the checks."""
    reply = state.reply
    said = Redactor()(f"{raised}".strip()[:500]) if raised else ""
    if state.misuse:
        return "error", "usage", state.misuse
    if reply and reply.state == "error":
        return "error", reply.cause, reply.detail
    if isinstance(raised, pytest.skip.Exception | pytest.xfail.Exception):
        return "error", "skipped", said
    if isinstance(raised, pytest.fail.Exception) and said.startswith("Timeout"):  # pytest-timeout's
        return "error", "time-out", said
    if isinstance(raised, AssertionError | pytest.fail.Exception):
        state.checks.append(Check("assert", {}, (Miss(f"The test's own assertion failed: {said}"),)))
    elif raised:
        return "error", "test crashed", f"{type(raised).__name__}: {said}"
    if reply and (reply.state == "invalid" or state.unusable):
        return "invalid", reply.cause, reply.detail
    if reply is None or not state.checks:
        return "error", "no assertion", _NO_ASSERTION
    return "miss" if any(check.misses for check in state.checks) else "pass", "", ""
