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
    data, page = json.dumps(summary, allow_nan=False) + "\n", render_report(run, summary, results)
    copies = {json_copy: data, report_copy: page}
    # A copy inside the folder belongs under the seal. One outside must not keep the run from being sealed.
    inside = {path: text for path, text in copies.items() if path and path.parent == run.folder}
    for path, text in {run.folder / SUMMARY: data, run.folder / REPORT: page, **inside}.items():
        write_file(path, text)
    run.seal()
    for copy, text in copies.items():
        if copy and copy not in inside:
            write_file(copy, text)
