"""The coordinator: it records what each item reported, and sets the exit status from that record."""

import shlex
from collections.abc import Generator

import pytest

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.text import printable, shown
from pytest_auditevals.gate.lock import lock_hash
from pytest_auditevals.gate.opening import OpenedRun
from pytest_auditevals.plugin.dispatching import Dispatching
from pytest_auditevals.plugin.earlier_runs import check_combination, hold_to_baseline, reused_run
from pytest_auditevals.plugin.left_out import left_out
from pytest_auditevals.plugin.options import asks_for_a_run, only_looking
from pytest_auditevals.plugin.planning import hash_test_files, plan_results, plan_scored
from pytest_auditevals.plugin.project import Project
from pytest_auditevals.plugin.pytest_html import HtmlPage
from pytest_auditevals.plugin.selection import Selection
from pytest_auditevals.plugin.terminal import Terminal
from pytest_auditevals.record.run import REPORT, Run, new_run_id
from pytest_auditevals.record.seal import seal
from pytest_auditevals.record.sitting import new_sitting
from pytest_auditevals.report.closing import close_run
from pytest_auditevals.report.junit import add_to_junit
from pytest_auditevals.report.terminal import summary_lines
from pytest_auditevals.schema.codec import decode_line, encode
from pytest_auditevals.schema.events import Execution, Note, ScoredExecution
from pytest_auditevals.schema.header import Header
from pytest_auditevals.schema.marks import Check, Miss
from pytest_auditevals.schema.outcomes import Cause, Outcome, TrialId, Verdict
from pytest_auditevals.schema.reasons import Reason, Why
from pytest_auditevals.schema.summary import Summary
from pytest_auditevals.scoring.marking import RULES_VERSION
from pytest_auditevals.scoring.metrics import METRICS
from pytest_auditevals.systems.secrets import keys_among, redact


class Coordinator:
    def __init__(self, project: Project, dispatching: Dispatching) -> None:
        self._project, self._config = project, project.config
        self.dispatching = dispatching
        self._selection = ""
        self._run: Run | None = None
        self._items: dict[str, tuple[str, TrialId | None]] = {}  # by node id: the test, and its trial if any
        self._misuse = self._broken = self._refusal = ""
        self._interrupted = False
        self._summary: Summary | None = None
        self._terminal = Terminal(self._items)
        self._config.pluginmanager.register(self._terminal, "auditevals-terminal")
        self._config.pluginmanager.register(HtmlPage(lambda: self._summary), "auditevals-html")

    def begin(self, selected: str) -> None:
        """Called for each process that has collected. The first starts the run."""
        try:
            self._begin(selected)
        except (InputError, OSError) as error:
            self._refusal = printable(redact(str(error)))
            raise pytest.UsageError(self._refusal) from None

    def _begin(self, selected: str) -> None:
        if self._selection:
            if selected != self._selection:
                self._note(Why.WORKERS_DIFFER())
            return
        self._selection, project = selected, self._project
        selection = Selection.model_validate_json(selected)
        plans, scored = plan_results(project, selection), plan_scored(project, selection)
        if only_looking(self._config) or not (selection.relevant or asks_for_a_run(self._config)):
            return
        check_combination(project)
        hold_to_baseline(project, plans, selection.goldsets)
        typed = [*map(str, self._config.invocation_params.args)]
        redact.add(*keys_among(typed))
        command = [*map(redact, typed)]
        header = Header(
            id=new_run_id(),
            rules=RULES_VERSION,
            metrics=["answer_rate"] if project.options.draft else [*METRICS],
            options=project.options,
            results=plans,
            scored=scored,
            partial=selection.partial,
            left_out=left_out(project, selection),
            test_files=hash_test_files(project, selection),
            lock=lock_hash(project.root) if project.options.gate else None,
            sittings=[new_sitting(project.root, command)],
            replay_of=project.replayed.header.id if project.replayed else None,
            reuse_of=reused_run(project),
        )
        finished = self._resumes_a_finished_run()
        self._run = self.dispatching.open(header, call=not selection.collection_failed)
        if finished:
            self._write(Note(len(header.sittings), gate=(Why.RESUMED_FINISHED(),)))
        if selection.collection_failed:
            self._note(Why.COLLECTION_FAILED())
        for result in selection.results:
            goldset = project.suite(result.path).goldset.name
            for nodeid, (test, case_id, repeat) in (result.items | result.skipped).items():
                self._items[nodeid] = test, TrialId(goldset, result.system, case_id, repeat)
        self._items |= {nodeid: (plan.test, None) for nodeid, plan in selection.scored.items()}
        if header.in_rounds:
            self.dispatching.go_in_rounds({nodeid: id for nodeid, (_, id) in self._items.items() if id})
        elif header.options.stop_early:
            self._terminal.say("--audit-stop-early did nothing, since a subset judges no bar.", "yellow")

    def _resumes_a_finished_run(self) -> bool:
        """That makes no call, so it is a replay by another name."""
        run = self._project.resumed
        if not (run and run.is_sealed):
            return False
        summary = OpenedRun.of(run).summary
        completes = summary.stopped and not self._project.options.stop_early
        return not (run.header.partial or completes or summary.verdict is Verdict.INCOMPLETE)

    def _note(self, problem: Reason) -> None:
        if self._run:
            self._write(Note(len(self._run.header.sittings), problem))

    def _write(self, event: Note | Execution) -> None:
        try:
            if self._run:
                self._run.append(event, redact(encode(event)))
        except OSError as error:
            self._broken = f"the record cannot be written ({error})"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Every execution is kept, so that a rerun or an xfail erases nothing."""
        if report.nodeid not in self._items or not self._run:
            return
        test, trial = self._items[report.nodeid]
        kind = Execution if trial else ScoredExecution
        if reported := vars(report).pop("auditevals", None):
            ended = decode_line(kind, reported)
        elif report.passed:
            return
        else:
            ended = _unreported(kind, report)
        if ended.cause == Cause.USAGE:
            self._misuse = f"{test}: {ended.detail}"
        ended.item, ended.test, ended.trial = report.nodeid, test, trial
        ended.sitting = len(self._run.header.sittings)
        self._write(ended)
        if self.dispatching.turns:
            self.dispatching.turns.note(ended)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest and xdist stop a run of their own accord with a subclass.
        self._interrupted = excinfo.type is KeyboardInterrupt

    def end_calls(self) -> None:
        for problem in self.dispatching.close(interrupted=self._interrupted):
            self._note(Why.STOPPED(problem=problem))

    # Around JUnit's and pytest-html's, and inside the terminal's.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            self.end_calls()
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
                seal(self._run)
        return result

    def _close(self, run: Run) -> None:
        if self._broken:
            self._note(Why.STOPPED(problem=self._broken))

        def show(opened: OpenedRun) -> None:
            self._summary = opened.summary
            self._terminal.lines += summary_lines(opened.summary, verbose=self._config.get_verbosity() > 0)

        json_copy, report_copy = map(self._project.typed_path, ("audit_json", "audit_report"))
        close_run(
            run,
            self._project.root,
            show,
            json_copy=json_copy,
            report_copy=report_copy,
            markdown=self._project.typed_path("audit_markdown"),
        )
        self._terminal.say(f"Run: {shown(run.folder)}")
        self._terminal.say(f"Report: {shown(report_copy or run.folder / REPORT)}")
        if run.header.options.draft:
            self._terminal.say("Send it to an expert. Then: auditevals review import latest THEIR-FILE.json")
        results = self._summary.goldsets if self._summary else ()
        if missed := next(
            (case for each in results for case in each.cases if case.passed < case.total), None
        ):
            self._terminal.say(f"Why a case failed: auditevals show latest {shlex.quote(missed.case_id)}")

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
        if looks_fine and (self._broken or (summary and summary.failed)):
            session.exitstatus = code.TESTS_FAILED
            # No test failed, so pytest's last line would look like success.
            session.shouldfail = session.shouldfail or "auditevals: the run did not pass"
        elif status == code.INTERRUPTED and summary and summary.verdict is Verdict.INCOMPLETE:
            session.shouldfail = session.shouldfail or "auditevals: the run is incomplete, whatever passed"
        elif looks_fine and summary and summary.shard:
            session.exitstatus = code.OK  # An empty shard collects no test.
        if self._run and (self._broken or (summary and summary.verdict is Verdict.INCOMPLETE)):
            self._terminal.say_how_to_resume(self._run)


def _unreported(kind: type[Execution], report: pytest.TestReport) -> Execution:
    """Of an item that went wrong outside its call, or in a subtest."""
    if isinstance(report.longrepr, tuple):
        text = report.longrepr[2]
    elif crash := getattr(report.longrepr, "reprcrash", None):
        text = crash.message.partition("\n")[0]
    else:
        text = getattr(report.longrepr, "errorstring", "").partition("\n")[0] or report.longreprtext
    detail = redact.detail(text.strip())
    if report.skipped:
        return kind(Outcome.ERROR, "skipped", detail)
    if report.when == "call":
        miss = Miss(f"A subtest failed: {detail}")
        return kind(Outcome.MISS, "", miss.message, (Check("assert", {}, (miss,)),))
    cause = {"setup": "set-up failed", "teardown": "teardown failed"}.get(report.when, "worker crashed")
    return kind(Outcome.ERROR, cause, detail)
