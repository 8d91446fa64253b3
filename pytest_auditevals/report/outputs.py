"""Closing a run: its summary, its report and its seal."""

import json
from pathlib import Path

from pytest_auditevals.files.writing import write_file
from pytest_auditevals.gate.summary import Summary
from pytest_auditevals.gate.trials import Result
from pytest_auditevals.record.run import REPORT, SUMMARY, Run
from pytest_auditevals.report.html import render_report


def close_run(
    run: Run, summary: Summary, results: list[Result], *, json_copy: Path | None, report_copy: Path | None
) -> None:
    """Every run keeps both files, so that nobody pays twice to get one."""
    _write(json.dumps(summary, allow_nan=False) + "\n", run.folder / SUMMARY, json_copy)
    _write(render_report(run, summary, results), run.folder / REPORT, report_copy)
    run.seal()


def _write(text: str, *paths: Path | None) -> None:
    for path in filter(None, paths):
        write_file(path, text)
