"""The `trial` fixture."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NoReturn

import pytest
from pydantic import BaseModel

from pytest_auditevals.errors import InputError, suggest
from pytest_auditevals.goldset.filters import Filter, Where, describe
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.plugin.collection import Slot
from pytest_auditevals.plugin.own_system import OwnCall, OwnSystem
from pytest_auditevals.schema.answer import Answer
from pytest_auditevals.schema.events import Reply
from pytest_auditevals.schema.marks import Assertion, Check, Marks
from pytest_auditevals.schema.messages import Await
from pytest_auditevals.schema.outcomes import TrialId
from pytest_auditevals.scoring import checks
from pytest_auditevals.scoring.fields import check_field, field_rules
from pytest_auditevals.scoring.marking import marks_of
from pytest_auditevals.systems.output import to_json_data, validate_output
from pytest_auditevals.systems.request import load_schema


class Ended(pytest.fail.Exception):  # type: ignore[misc,name-defined]
    """The test cannot go on. `State` says why."""


class State:
    """What the plugin knows of one execution of an item."""

    def __init__(self, slot: Slot, id: TrialId, of_a_draft: bool) -> None:
        self.slot, self.id = slot, id
        self.of_a_draft = of_a_draft  # There is nothing to assert, so the test ends once it has its reply.
        self.reply: Reply | None = None
        self.checks: list[Check] = []
        self.unusable = False  # The test needed an answer, and there was none.
        self.misuse = ""
        self.cut_short = False  # It ended there, before any later assertion.
        self.closed = False

    @cached_property
    def marks(self) -> Marks:
        assert self.reply
        return marks_of(self.slot.case, self.reply)


class Trial:
    """One system's answer to one repeat of one case.

    The assertions collect: all of them run, and the test ends with every miss listed.
    """

    def __init__(self, state: State, own: OwnSystem, facts: "GoldsetFacts") -> None:
        self._state, self._own, self._facts = state, own, facts
        self._case = state.slot.case
        self._schema: type[BaseModel] | None = None

    def __repr__(self) -> str:
        return f"<trial {self._case.id}, repeat {self._state.slot.repeat}>"

    @cached_property
    def output(self) -> Any:
        """What the system returned: an instance of its schema if it has one, else plain JSON data."""
        if (reply := self._reply()).state != "ok" or self._state.of_a_draft:
            self._end()
        config = self._state.slot.target.config
        if config:
            self._schema = load_schema(config, self._own.systems_folder)
        return validate_output(self._schema, reply.output) if self._schema else to_json_data(reply.output)

    @property
    def answer(self) -> Answer:
        """The status, issues, citations and rationale."""
        if not self._marks().answered or (answer := self._reply().answer) is None:
            self._end()
        # A copy, so that a test which changes it does not change what is scored.
        return replace(answer, issues=[*answer.issues], citations=[*answer.citations])

    def run(
        self,
        function: Callable[..., Any],
        /,
        *args: Any,
        schema: type[BaseModel] | Literal["text"] | None = None,
        to_answer: Callable[[Any], Any] | None = None,
        **kwargs: Any,
    ) -> Any:
        """Call your own application, sync or async, unless its output is on record. Returns `output`."""
        call = self._own_call(function, args, kwargs, schema, to_answer)
        self._state.reply = self._own.run(call)
        return self.output

    async def arun(
        self,
        function: Callable[..., Any],
        /,
        *args: Any,
        schema: type[BaseModel] | Literal["text"] | None = None,
        to_answer: Callable[[Any], Any] | None = None,
        **kwargs: Any,
    ) -> Any:
        """`run` for an async test whose fixtures belong to the test's own event loop."""
        call = self._own_call(function, args, kwargs, schema, to_answer)
        self._state.reply = await self._own.arun(call)
        return self.output

    def assert_status(self) -> None:
        """The status is the expected one."""
        marks = self._marks()
        if self._facts.has_statuses and marks.status == "":
            self._misuse("assert_status: a reply in prose has no status. Remove it, or give a to_answer.")
        if self._facts.has_statuses:
            self._add(checks.check_status(self._case, marks))

    def assert_citations(self, *, strict: bool = False) -> None:
        """All expected ids are cited, and none is unsupplied or known to be wrong. Strict: none is extra."""
        marks = self._marks()
        if strict or self._facts.has_citations or marks.unsupplied:
            self._add(checks.check_citations(self._case, marks, strict))

    def assert_quotes(self) -> None:
        """Every quote that an issue gives is in the document."""
        marks, answer = self._marks(), self._reply().answer
        if marks.quotes or self._state.slot.target.suite.goldset.asks_for_quotes:
            self._add(checks.check_quotes(marks, answer.issues if answer else []))

    def assert_recall(self, failure_type: str | None = None, **tags: Any) -> None:
        """Every expected finding is surfaced, or every one of this type or with these tags."""
        self._assert_findings("assert_recall", failure_type, tags)

    def assert_zero_miss(self, failure_type: str | None = None, **tags: Any) -> None:
        """As `assert_recall`, and no bar can excuse a miss. A tag may take limits: `amount={"above": 9}`."""
        self._assert_findings("assert_zero_miss", failure_type, tags)

    def observe(self, metric: str, hit: bool, note: str = "") -> None:
        """Assert on a metric of your own, listed in the manifest's `metrics`. `note` explains a miss."""
        metrics = self._state.slot.target.suite.goldset.manifest.metrics
        if metric not in metrics:
            self._misuse(
                f"observe({metric!r}): the manifest's `metrics` do not list it. {suggest(metric, metrics)}"
            )
        if hit not in (True, False):
            raise TypeError(f"observe({metric!r}) takes True or False, not {hit!r:.60}")
        self._reply()
        self._add(checks.check_observed(metric, bool(hit), str(note)))

    def assert_fields(
        self,
        *names: str,
        output: Any = None,
        tolerance: float | str | Mapping[str, float | str] = 0,
        day_first: bool | None = None,
        decimal_mark: Literal[".", ",", None] = None,
    ) -> None:
        """Each field of the output is the row's column of that name, however a number or a date is spelt.

        Each is a metric in the manifest's `metrics`: by default, all of those that are columns.
        """
        metrics, row = self._state.slot.target.suite.goldset.manifest.metrics, self._case.tags
        try:
            rules = field_rules(names, metrics, row, tolerance, day_first, decimal_mark)
            given = to_json_data(self.output if output is None else output)
            for name, rule in rules.items():
                self._add(check_field(name, rule, self._case, given))
        except InputError as error:
            self._misuse(f"assert_fields: {error}")

    def _assert_findings(self, name: Assertion, failure_type: str | None, tags: Where) -> None:
        where = tags if failure_type is None else {"failure_type": failure_type, **tags}
        where = to_json_data(where) if where else where
        if (where or name == "assert_zero_miss") and (problem := self._facts.problem_with(where)):
            self._misuse(f"{name}({describe(where)}): {problem}")
        marks = self._marks()
        if self._facts.findings:
            self._add(checks.check_findings(name, self._case, marks, where))

    def _own_call(self, function: Any, args: Any, kwargs: Any, schema: Any, to_answer: Any) -> OwnCall:
        if self._state.slot.target.system:
            self._misuse("trial.run is for a test with no system. Remove `system=` from the marker.")
        if self._state.reply:
            self._misuse("trial.run was called twice in one trial. Wrap both calls in one function.")
        call = OwnCall.of(self._state.id, self._state.slot, function, args, kwargs, schema, to_answer)
        self._schema = call.reader.schema
        return call

    def _reply(self) -> Reply:
        state = self._state
        if state.reply is None:
            if not state.slot.target.system:
                self._misuse("there is no answer yet. Give the marker a `system=`, or call trial.run first.")
            state.reply = self._own.reply(Await(trial=state.id))
        return state.reply

    def _marks(self) -> Marks:
        self._reply()
        self._state.unusable |= not self._state.marks.answered
        return self._state.marks

    def _add(self, check: Check) -> None:
        if self._state.closed:
            raise RuntimeError(f"{check.name} came after the test had ended. Call it from the test itself.")
        self._state.checks.append(check)

    def _end(self) -> NoReturn:
        assert self._state.reply
        self._state.cut_short = True
        raise Ended(f"There is no usable reply ({self._state.reply.reason}).", pytrace=False)

    def _misuse(self, problem: str) -> NoReturn:
        self._state.misuse = problem
        raise Ended(problem, pytrace=False)


class GoldsetFacts:
    """What a goldset's labels can check. An assertion that could never fail on it does not count as one."""

    def __init__(self, goldset: Goldset, *, replaying: bool) -> None:
        cases, self._replaying = goldset.cases, replaying
        self.has_statuses = any(case.expected_status for case in cases)
        self.has_citations = goldset.corpus is not None or any(
            case.expected_citations or case.known_wrong_citations for case in cases
        )
        self.findings = [tags for case in cases for tags in case.finding_tags.values()]
        self._problems: dict[str, str] = {}

    def problem_with(self, where: Where) -> str:
        if (key := repr(where)) not in self._problems:
            try:
                Filter.parse(where).check(self.findings, "findings")
                if not self._replaying:  # A run that was made with such findings still replays.
                    Filter.parse(where).check_severities(self.findings)
                self._problems[key] = ""
            except InputError as error:
                self._problems[key] = " ".join(error.problems)
        return self._problems[key]
