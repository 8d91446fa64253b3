"""The coordinator: it records what each item reported, and sets the exit status from that record."""

import json
from collections.abc import Generator
from typing import Any

import pytest

from pytest_auditevals.errors import InputError
from pytest_auditevals.evidence.holdout import log_end, log_start
from pytest_auditevals.evidence.lock import lock_differences, lock_hash
from pytest_auditevals.files.text import printable, shown
from pytest_auditevals.files.writing import Log
from pytest_auditevals.gate.summary import Summary, summarize
from pytest_auditevals.gate.trials import score_run
from pytest_auditevals.gate.verdict import failed
from pytest_auditevals.plugin.dispatching import Dispatching
from pytest_auditevals.plugin.options import asks_for_a_run, only_looking
from pytest_auditevals.plugin.planning import hash_test_files, plan_results, plan_scored
from pytest_auditevals.plugin.project import Project
from pytest_auditevals.plugin.pytest_html import HtmlPage
from pytest_auditevals.plugin.selection import Selection
from pytest_auditevals.plugin.terminal import Terminal
from pytest_auditevals.record.header import Header
from pytest_auditevals.record.provenance import new_sitting
from pytest_auditevals.record.run import NOTES, REPORT, RESULTS, SCORED, SEAL, Run, new_run_id
from pytest_auditevals.report.junit import add_to_junit
from pytest_auditevals.report.outputs import close_run
from pytest_auditevals.report.terminal import summary_lines
from pytest_auditevals.scoring.checks import Check, Miss
from pytest_auditevals.systems.reply import TrialId
from pytest_auditevals.systems.secrets import Redactor


class Coordinator:
    def __init__(self, project: Project, dispatching: Dispatching) -> None:
        self._project, self._config = project, project.config
        self.dispatching = dispatching
        self._selection = ""
        self._run: Run | None = None
        self._items: dict[str, dict[str, Any]] = {}  # by node id: the test, and its trial if it has one
        self._logs: dict[str, Log] = {}
        self._redact = Redactor()
        self._misuse = self._broken = self._refusal = ""
        self._summary: Summary | None = None
        self._terminal = Terminal(self._items)
        self._config.pluginmanager.register(self._terminal, "auditevals-terminal")
        self._config.pluginmanager.register(HtmlPage(lambda: self._summary), "auditevals-html")

    def begin(self, selected: str) -> None:
        """Called for each process that has collected. The first starts the run."""
        try:
            self._begin(selected)
        except (InputError, OSError) as error:
            self._refusal = printable(str(error))
            raise pytest.UsageError(self._refusal) from None

    def _begin(self, selected: str) -> None:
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
            test_files=hash_test_files(project, selection),
            lock=lock_hash(project.root) if project.options.gate else None,
            sittings=[new_sitting(project.root, command)],
            replay_of=project.earlier.header.id
            if project.earlier and self._config.getoption("audit_replay")
            else None,
        )
        finished = self._resumes_a_finished_run()
        self._run = self.dispatching.open(header, call=not selection.collection_failed)
        log_start(project.root, self._run.header)
        if finished:
            self._write(
                NOTES, {"gate": ["the resumed run had finished, so it says nothing of today's system"]}
            )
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

    def _resumes_a_finished_run(self) -> bool:
        """That makes no call, so it is a replay by another name."""
        run = self._project.earlier
        if not (run and self._config.getoption("audit_resume") and (run.folder / SEAL).exists()):
            return False
        return not run.header.partial and summarize(run, score_run(run))["verdict"] != "incomplete"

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
        if reported := vars(report).pop("auditevals", None):
            line = json.loads(reported)
        elif report.passed:
            return
        else:
            line = _unreported(report, self._redact)
        about = self._items[report.nodeid]
        if line.pop("misuse", False):
            self._misuse = f"{about['test']}: {line['detail']}"
        self._write(RESULTS if "trial" in about else SCORED, {"item": report.nodeid, **about, **line})

    # Around JUnit's and pytest-html's, and inside the terminal's.
    @pytest.hookimpl(wrapper=True, trylast=True)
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
        junit = self._project.typed_path("xmlpath")
        if junit and junit.is_file():
            problem = self._broken or self._refusal
            add_to_junit(junit, self._summary, problem)
            if self._run and not problem and junit.parent == self._run.folder:
                self._run.seal()
        return result

    def _close(self, run: Run) -> None:
        if self._broken:
            self._write(NOTES, {"problem": self._broken})
        results, root = score_run(run), self._project.root
        summary = summarize(run, results)
        if run.header.options.gate and (differences := lock_differences(root, summary, results)):
            self._write(NOTES, {"gate": differences})
            summary = summarize(run, results)
        for log in self._logs.values():
            log.close()
        self._summary = summary
        self._terminal.lines += summary_lines(summary, verbose=self._config.get_verbosity() > 0)
        json_copy, report_copy = map(self._project.typed_path, ("audit_json", "audit_report"))
        log_end(root, run.header, summary, results)
        close_run(run, summary, results, json_copy=json_copy, report_copy=report_copy)
        self._terminal.say(f"Run: {shown(run.folder)}")
        self._terminal.say(f"Report: {shown(report_copy or run.folder / REPORT)}")

    def _set_exit_status(self, session: pytest.Session) -> None:
        code, status, summary = pytest.ExitCode, session.exitstatus, self._summary
        looks_fine = status in (code.OK, code.NO_TESTS_COLLECTED)
        if looks_fine and not self._run and self._config.getoption("audit_gate"):
            self._broken = "--audit-gate needs a run, and no test was run"
        if error := self._misuse or self._broken:
            self._terminal.say(f"ERROR: {error}", "red")
        if self._misuse:
            session.exitstatus = code.USAGE_ERROR
            return
        if looks_fine and (self._broken or (summary and failed(summary))):
            session.exitstatus = code.TESTS_FAILED
            # No test failed, so pytest's last line would look like success.
            session.shouldfail = session.shouldfail or "auditevals: the run did not pass"
        elif looks_fine and summary and summary["shard"]:
            session.exitstatus = code.OK  # An empty shard collects no test.
        if self._run and (self._broken or (summary and summary["verdict"] == "incomplete")):
            self._terminal.say_how_to_resume(self._run)


def _unreported(report: pytest.TestReport, redact: Redactor) -> dict[str, Any]:
    """The line for an item that went wrong outside its call, or in a subtest."""
    text = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    raised = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    detail = redact.detail(raised[0] if raised else text.strip())
    if report.skipped:
        return {"outcome": "error", "cause": "skipped", "detail": detail}
    if report.when == "call":
        failure = Check("assert", {}, (Miss(f"A subtest failed: {detail}"),))
        return {"outcome": "miss", "detail": failure.misses[0].message, "checks": [failure.to_data()]}
    cause = {"setup": "set-up failed", "teardown": "teardown failed"}.get(report.when, "worker crashed")
    return {"outcome": "error", "cause": cause, "detail": detail}
