"""The coordinator: it records what each item reported, and sets the exit status from that record."""

import json
import os
import shlex
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_auditevals.errors import InputError
from pytest_auditevals.evidence.holdout import log_end, log_start
from pytest_auditevals.evidence.lock import lock_differences
from pytest_auditevals.files.text import printable, shown
from pytest_auditevals.files.writing import Log
from pytest_auditevals.gate.summary import Summary, summarize
from pytest_auditevals.gate.trials import Result, score_run
from pytest_auditevals.gate.verdict import failed
from pytest_auditevals.plugin.collection import Selection
from pytest_auditevals.plugin.dispatching import Dispatching
from pytest_auditevals.plugin.options import asks_for_a_run, only_looking
from pytest_auditevals.plugin.planning import plan_results, plan_scored
from pytest_auditevals.plugin.project import Project
from pytest_auditevals.record.header import Header
from pytest_auditevals.record.provenance import new_sitting
from pytest_auditevals.record.run import NOTES, REPORT, RESULTS, SCORED, Run, new_run_id
from pytest_auditevals.report.junit import add_to_junit
from pytest_auditevals.report.outputs import close_run
from pytest_auditevals.report.terminal import Line, summary_lines
from pytest_auditevals.scoring.checks import Check, Miss
from pytest_auditevals.systems.reply import TrialId
from pytest_auditevals.systems.secrets import Redactor

_FAILURES_SHOWN = 3


class Coordinator:
    def __init__(self, project: Project) -> None:
        self._project, self._config = project, project.config
        self.dispatching = Dispatching(project)
        self._selection = ""
        self._run: Run | None = None
        self._items: dict[str, dict[str, Any]] = {}  # by node id: the test, and its trial if it has one
        self._logs: dict[str, Log] = {}
        self._redact = Redactor()
        self._misuse = self._broken = ""
        self._lines: list[Line] = []
        self.summary: Summary | None = None
        self.results: list[Result] = []

    def clear_outputs(self) -> None:
        """If this run dies early, an older run's verdict must not be found in its place."""
        for option in ("audit_json", "audit_report"):
            if path := self._project.typed_path(option):
                if path.exists() and not path.is_file():
                    raise pytest.UsageError(f"{shown(path)}: is not a file. Name a file to write.")
                path.unlink(missing_ok=True)

    def begin(self, selected: str) -> None:
        """Called for each process that has collected. The first starts the run."""
        if self._selection:
            if selected != self._selection:
                self._write(NOTES, {"problem": "the workers did not all collect the same goldset tests"})
            return
        self._selection, project = selected, self._project
        selection = Selection.model_validate_json(selected)
        plans, scored = plan_results(project, selection), plan_scored(project, selection)
        if only_looking(self._config) or not (selection.relevant or asks_for_a_run(self._config)):
            return
        command = [self._redact(str(arg)) for arg in self._config.invocation_params.args]
        header = Header(
            id=new_run_id(),
            options=project.options,
            results=plans,
            scored=scored,
            partial=selection.partial,
            sittings=[new_sitting(project.root, command)],
            replay_of=project.earlier.header.id
            if project.earlier and self._config.getoption("audit_replay")
            else None,
        )
        self._run = self.dispatching.open(header, call=not selection.collection_failed)
        log_start(project.root, self._run.header)
        if selection.collection_failed:
            self._write(NOTES, {"problem": "collection failed, so no call was made"})
        for result in selection.results:
            goldset = project.suite(result.path).goldset.name
            for nodeid, (test, case_id, repeat) in (result.items | result.skipped).items():
                self._items[nodeid] = {
                    "test": test,
                    "trial": TrialId(goldset, result.system, case_id, repeat),
                }
        self._items |= {nodeid: {"test": plan.test} for nodeid, plan in selection.scored.items()}

    def _write(self, name: str, line: dict[str, Any]) -> None:
        if self._run is None:
            return
        try:
            if name not in self._logs:
                self._logs[name] = Log(self._run.folder / name)
            self._logs[name].append(
                self._redact(json.dumps({"sitting": len(self._run.header.sittings), **line}))
            )
        except OSError as error:
            self._broken = f"the record cannot be written ({error})"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Every execution is kept, so that a rerun or an xfail erases nothing."""
        if report.nodeid not in self._items:
            return
        if reported := getattr(report, "auditevals", None):
            line = json.loads(reported)
        elif report.passed:
            return
        else:
            line = _unreported(report)
        about = self._items[report.nodeid]
        if line.pop("misuse", False):
            self._misuse = f"{about['test']}: {line['detail']}"
        self._write(RESULTS if "trial" in about else SCORED, {"item": report.nodeid, **about, **line})

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, tuple[str, Any]] | None:
        if outcome := getattr(report, "auditevals_tolerated", None):
            return "missed" if outcome == "miss" else outcome, outcome[0], (outcome.upper(), {"yellow": True})
        return None

    @pytest.hookimpl(
        wrapper=True, trylast=True
    )  # Around JUnit's and pytest-html's, and inside the terminal's.
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            for problem in self.dispatching.close():
                self._write(NOTES, {"problem": problem})
            if self._run:
                self._close(self._run)
        except (OSError, InputError) as error:
            self._broken = f"the run could not be closed ({error})"
        self._set_exit_status(session)
        result = yield
        junit = self._config.getoption("xmlpath", None)
        if junit and self.summary:
            add_to_junit(
                self._config.invocation_params.dir / Path(os.path.expandvars(junit)).expanduser(),
                self.summary,
            )
        return result

    def _close(self, run: Run) -> None:
        if self._broken:
            self._write(NOTES, {"problem": self._broken})
        self.results = score_run(run)
        self.summary = summarize(run, self.results)
        if run.header.options.gate and (
            differences := lock_differences(self._project.root, self.summary, self.results)
        ):
            self._write(NOTES, {"lock": differences})
            self.summary = summarize(run, self.results)
        for log in self._logs.values():
            log.close()
        log_end(self._project.root, run.header, self.summary, self.results)
        self._lines = summary_lines(self.summary, verbose=self._config.get_verbosity() > 0)
        json_copy, report_copy = map(self._project.typed_path, ("audit_json", "audit_report"))
        close_run(run, self.summary, self.results, json_copy=json_copy, report_copy=report_copy)
        self._lines.append((f"Run: {shown(run.folder)}", ""))
        self._lines.append((f"Report: {shown(report_copy or run.folder / REPORT)}", ""))

    def _set_exit_status(self, session: pytest.Session) -> None:
        code, status = pytest.ExitCode, session.exitstatus
        if self._misuse:
            self._lines.append((f"ERROR: {self._misuse}", "red"))
            session.exitstatus = code.USAGE_ERROR
        elif self._broken or (self.summary and failed(self.summary)):
            self._lines += [(f"ERROR: {self._broken}", "red")] if self._broken else []
            if status in (code.OK, code.NO_TESTS_COLLECTED):
                session.exitstatus = code.TESTS_FAILED
                # No test failed, so pytest's last line would look like success.
                session.shouldfail = session.shouldfail or "auditevals: the run did not pass"
        elif self.summary and self.summary["shard"] and status == code.NO_TESTS_COLLECTED:
            session.exitstatus = code.OK
        if (
            self._run
            and not self._misuse
            and (self._broken or (self.summary or {}).get("verdict") == "incomplete")
        ):
            self._lines += self._resume_hint(self._run)

    def _resume_hint(self, run: Run) -> list[Line]:
        if run.header.replay_of or not run.header.results:
            return []
        args = run.header.sittings[-1].command
        kept = [
            arg
            for i, arg in enumerate(args)
            if not arg.startswith("--audit-resume") and args[i - 1 : i] != ["--audit-resume"]
        ]
        command = shlex.join(["pytest", *kept, f"--audit-resume={shown(run.folder)}"])
        return [(f"To ask only for what has no answer: {command}", "bold")]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, object, object]:
        """A few failed trials are shown whole. The summary counts the rest, and the report has them all."""
        stats, hidden = terminalreporter.stats, 0
        whole = {key: reports for key, reports in stats.items() if key in ("failed", "error")}
        for key, reports in whole.items() if self._config.get_verbosity() <= 0 else ():
            trials = [report for report in reports if report.nodeid in self._items]
            stats[key] = [report for report in reports if report.nodeid not in self._items] + trials[
                :_FAILURES_SHOWN
            ]
            hidden += len(reports) - len(stats[key])
        try:
            return (yield)
        finally:
            stats.update(whole)
            if hidden:
                terminalreporter.write_line(f"and {hidden} more: see the report, or use -v")
            if self._lines:
                terminalreporter.section("auditevals")
            for text, colour in self._lines:
                terminalreporter.write_line(printable(text), **({colour: True} if colour else {}))


def _unreported(report: pytest.TestReport) -> dict[str, Any]:
    """The line for an item that went wrong outside its call, or in a subtest."""
    text = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    raised = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    detail = (raised[0] if raised else text.strip())[:500]
    if report.skipped:
        return {"outcome": "error", "cause": "skipped", "detail": detail}
    if report.when == "call":
        failure = Check("assert", {}, (Miss(f"A subtest failed: {detail}"),))
        return {"outcome": "miss", "detail": failure.misses[0].message, "checks": [failure.to_data()]}
    cause = {"setup": "set-up failed", "teardown": "teardown failed"}.get(report.when, "worker crashed")
    return {"outcome": "error", "cause": cause, "detail": detail}
