"""Running one item: how it ended, for pytest's report and for the record."""

import inspect
import json
from collections.abc import Generator
from typing import Any

import pytest

from pytest_auditevals.files.text import printable
from pytest_auditevals.gate.bars import Bar, tolerating_bars, trial_observations
from pytest_auditevals.plugin.collection import Collection, find_slot, name_of_test
from pytest_auditevals.plugin.link import Ask
from pytest_auditevals.plugin.own_system import OwnSystem
from pytest_auditevals.plugin.scored_fixture import Scored
from pytest_auditevals.plugin.trial_fixture import Ended, GoldsetFacts, State, Trial
from pytest_auditevals.scoring.checks import Check, Miss
from pytest_auditevals.scoring.observations import observe
from pytest_auditevals.systems.reply import STOPPED, TrialId
from pytest_auditevals.systems.secrets import Redactor

_STATE = pytest.StashKey[State]()
_CALLED = pytest.StashKey[bool]()
_SCORED = pytest.StashKey[Scored]()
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

    def open_scored(self, item: pytest.Item) -> Scored:
        if not item.get_closest_marker("scored"):
            pytest.fail("The fixture scored needs @pytest.mark.scored on the test.", pytrace=False)
        item.stash[_SCORED] = Scored(self._collection.project.root)
        return item.stash[_SCORED]

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if item.nodeid in self._collection.skipped:  # No answer is coming, whatever its condition says now.
            pytest.skip("its skip marker held when it was collected")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        try:
            return (yield)
        except Ended:
            return None  # Its report is written below. A traceback would take longer than the trial.
        finally:
            item.stash[_CALLED] = True  # Subtests make reports too, but before this.

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # Outermost, so that xfail cannot undo it.
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if item.stash.get(_CALLED, False):
            item.stash[_CALLED], raised = False, call.excinfo and call.excinfo.value
            if find_slot(item):
                self._conclude(item, self._state(item), raised, report)
            elif item.get_closest_marker("scored"):
                _conclude_scored(item.stash.get(_SCORED, None), raised, report)
        elif call.when == "setup" and call.excinfo and isinstance(call.excinfo.value, Ended):
            self._conclude(item, self._state(item), None, report)  # A fixture read the answer.
        elif call.when == "teardown" and _STATE in item.stash:
            del item.stash[_STATE]  # A rerun starts afresh.
        return report

    def _conclude(self, item: pytest.Item, state: State, raised: BaseException | None, report: Any) -> None:
        state.closed = True
        if item.config.getoption("htmlpath", None):
            from pytest_auditevals.plugin.pytest_html import attach_answer

            attach_answer(item.config, report, state.reply)
        outcome, cause, detail = _outcome(state, raised)
        line: dict[str, Any] = {"outcome": outcome, "checks": [check.to_data() for check in state.checks]}
        line |= {"cause": cause, "detail": detail} if cause else {}
        if outcome == "invalid" and state.cut_short:
            line["cut_short"] = {
                "before_zero_miss": _mentions(getattr(item, "function", None), "assert_zero_miss")
            }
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


def _mentions(function: Any, name: str) -> bool:
    return name in getattr(getattr(inspect.unwrap(function), "__code__", None), "co_names", ())


def _conclude_scored(scored: Scored | None, raised: BaseException | None, report: Any) -> None:
    outcome, cause, detail = _raised(raised)
    if outcome == "pass" and not (scored and scored.measured["inputs"]):
        outcome, cause, detail = (
            "error",
            "nothing measured",
            "call scored.alerts, scored.scores or scored.leakage",
        )
        report.outcome, report.longrepr = "failed", f"Error ({cause}): {detail}"
    report.auditevals = json.dumps(
        {"outcome": outcome, "cause": cause, "detail": detail, **(scored.measured if scored else {})}
    )


def _raised(raised: BaseException | None) -> tuple[str, str, str]:
    """What the test's own code says: an outcome, with its cause and detail."""
    if raised is None:
        return "pass", "", ""
    said = Redactor()(str(raised).strip())[:500]
    if isinstance(raised, pytest.skip.Exception | pytest.xfail.Exception):
        return "error", "skipped", said
    if isinstance(raised, pytest.fail.Exception) and said.startswith("Timeout"):  # pytest-timeout's
        return "error", "time-out", said
    if isinstance(raised, pytest.fail.Exception) and said.startswith("async def functions"):  # pytest's own
        return "error", "never run", said
    if isinstance(raised, AssertionError | pytest.fail.Exception):
        return "miss", "", f"The test's own assertion failed: {said}"
    return "error", "test crashed", f"{type(raised).__name__}: {said}"


def _outcome(state: State, raised: BaseException | None) -> tuple[str, str, str]:
    """The item's outcome, with its cause and detail. A plain `assert` that failed is added to the checks."""
    reply, own = state.reply, _raised(raised)
    if state.misuse:
        return "error", "usage", state.misuse
    if reply and reply.state == "error":
        return "error", reply.cause, reply.detail
    if own[0] == "error":
        return own
    if own[0] == "miss":
        state.checks.append(Check("assert", {}, (Miss(own[2]),)))
    if reply and (reply.state == "invalid" or state.unusable):
        return "invalid", reply.cause, reply.detail
    if any(check.misses for check in state.checks):
        return "miss", "", ""
    return ("pass", "", "") if state.checks else ("error", "no assertion", _NO_ASSERTION)
