"""The coordinator's dealings with the dispatcher: opening the run's folder, starting it, and ending it."""

import contextlib
import shutil
from typing import TYPE_CHECKING

from pytest_auditevals.dispatch.child import Child, Respond
from pytest_auditevals.dispatch.resume import check_resumable
from pytest_auditevals.errors import InputError
from pytest_auditevals.files.writing import check_writable, write_file
from pytest_auditevals.plugin.progress import ProgressLine
from pytest_auditevals.plugin.project import Project
from pytest_auditevals.record.history import check_latest, mark_latest
from pytest_auditevals.record.run import HEADER, RUNS, Run, check_unused
from pytest_auditevals.record.seal import unseal
from pytest_auditevals.schema.events import Reply
from pytest_auditevals.schema.header import Header
from pytest_auditevals.schema.messages import Job, Query, Served
from pytest_auditevals.schema.outcomes import TrialId
from pytest_auditevals.schema.reasons import Why

if TYPE_CHECKING:
    from pytest_auditevals.plugin.turns import Turns


class Dispatching:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._child: Child | None = None
        self._run: Run | None = None
        self.turns: Turns | None = None
        self._progress = ProgressLine(project.config)

    def warm_up(self, providers: list[str]) -> Child:
        """Importing an SDK takes about as long as collecting, so the two overlap."""
        replaying = self._project.config.getoption("audit_replay")
        self._child = self._child or Child(
            self._project.root, [] if replaying else providers, self._progress.tell
        )
        return self._child

    def open(self, header: Header, *, call: bool) -> Run:
        """Put the plan on record, and start the calls if `call`. A run that is refused leaves no trace."""
        from pytest_auditevals.reviews.holdout import log_start  # SciPy must not delay `warm_up`.

        project, folder = self._project, self._project.typed_path("audit_run_dir")
        goldsets = {plan.goldset: project.suite(plan.path).goldset for plan in header.results}
        resumed = project.resumed
        if resumed:
            if folder and folder.resolve() != resumed.folder.resolve():
                raise InputError("a resumed run stays in its own folder. Leave out --audit-run-dir.")
            check_resumable(resumed, header, goldsets)
            header.id, header.sittings = resumed.header.id, resumed.header.sittings + header.sittings
        run = resumed or Run(folder or project.root / RUNS / header.id)
        if not resumed:
            check_unused(run.folder)
        for option in ("audit_json", "audit_report", "audit_markdown", "xmlpath"):
            if (output := project.typed_path(option)) and not output.is_relative_to(run.folder):
                check_writable(output)
        check_latest(project.root)
        check_writable(run.folder / HEADER)
        try:
            if not resumed:
                run.write_header(header)
            for goldset in goldsets.values():
                run.store_goldset(goldset)
            child = self._start(run, header) if call and header.results else None
            log_start(project.root, header)
        except (InputError, OSError):
            if not resumed:
                self.close(interrupted=True)  # On Windows, its open files could not be removed.
                shutil.rmtree(run.folder, ignore_errors=True)
            raise
        if resumed:
            unseal(run)
            run.write_header(header)
        if header.results or header.scored:
            mark_latest(project.root, run)
        if child:
            self._run = run
            child.go()
        return run

    def _start(self, run: Run, header: Header) -> Child:
        project = self._project
        replay = str(project.replayed.folder) if project.replayed else None
        job = Job(header, str(run.folder), replay, str(project.root), str(project.systems_path.parent))
        child = self.warm_up([plan.config.provider for plan in header.results if plan.config])
        self._progress.begin(child.estimates)
        child.start(job)
        return child

    def go_in_rounds(self, items: dict[str, TrialId]) -> None:
        from pytest_auditevals.plugin.turns import Turns  # It needs SciPy, which must not delay `warm_up`.

        if self._child and self._run:
            self.turns = Turns(self._run, self._child, items)
            self._project.config.pluginmanager.register(self.turns, "auditevals-turns")

    def ask(self, query: Query, respond: Respond) -> None:
        if self._child and self.turns:
            self.turns.ask(query, respond)
        elif self._child and self._run:
            self._child.ask(query, respond)
        else:
            respond(Served(Reply("error", "not asked", str(Why.COLLECTION_FAILED()))))

    def close(self, *, interrupted: bool) -> list[str]:
        """Returns why the dispatcher gave up on the run, if it did, the first time that it is called."""
        child, self._child = self._child, None
        if child is None:
            return []
        if self.turns:
            self.turns.close()
        printed = child.close(interrupted=interrupted)
        self._progress.end()
        if printed and self._run:
            log = self._run.folder / "dispatcher.log"
            with contextlib.suppress(OSError):  # A full disk must not hide why the run stopped.
                write_file(log, (log.read_text("utf-8") if log.exists() else "") + printed)
        return child.stopped
