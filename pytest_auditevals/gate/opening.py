"""Opening a finished run: its seal is checked, and its figures are computed from its record."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pytest_auditevals.errors import InputError
from pytest_auditevals.gate.reconcile import Result, reconcile
from pytest_auditevals.gate.summary import summarize
from pytest_auditevals.record.history import find_run
from pytest_auditevals.record.run import Run
from pytest_auditevals.record.seal import require_sealed
from pytest_auditevals.schema.outcomes import Verdict
from pytest_auditevals.schema.reasons import Why
from pytest_auditevals.schema.summary import Gate, Summary


class OpenedRun(NamedTuple):
    run: Run
    summary: Summary
    results: list[Result]

    @staticmethod
    def of(run: Run) -> "OpenedRun":
        results = reconcile(run)
        return OpenedRun(run, summarize(run, results), results)

    def refuse_if_stopped(self, use: str) -> None:
        if stopped := self.summary.stopped:
            raise InputError(
                f"the run {self.summary.run} stopped early, after {stopped.calls:,} of {stopped.planned:,} "
                f"calls, so it will not do for {use}. Complete it with --audit-resume, without "
                "--audit-stop-early."
            )

    def refuse_if_unfinished(self, use: str) -> None:
        """For a use that holds its rates against others."""
        self.refuse_if_stopped(use)
        if self.summary.verdict is Verdict.INCOMPLETE:
            raise InputError(
                f"the run {self.summary.run} is incomplete, and errors count as misses, which in {use} could "
                "hide a regression or feign a gain or a flake. Finish it with --audit-resume."
            )


def open_run(name: str | Path) -> OpenedRun:
    run = find_run(name)
    require_sealed([run])
    return OpenedRun.of(run)


def open_as_it_stands(name: str) -> OpenedRun:
    """A run with no seal is incomplete, even with every answer: what is checked at its end never was."""
    if (run := find_run(name)).is_sealed:
        return open_run(run.folder)
    _, summary, results = OpenedRun.of(run)
    gate = summary.gate and Gate(passed=False, reasons=[Why.UNFINISHED()])
    reasons = [Why.UNFINISHED(), *summary.reasons]
    return OpenedRun(run, replace(summary, verdict=Verdict.INCOMPLETE, reasons=reasons, gate=gate), results)
