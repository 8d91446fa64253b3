"""Closing a run, whether pytest made it or `merge` did: its verdict, its outputs and its seal."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.writing import write_file, write_output
from pytest_auditevals.gate.lock import lock_differences
from pytest_auditevals.gate.opening import OpenedRun
from pytest_auditevals.gate.verdict import gate_of
from pytest_auditevals.grouping import grouped
from pytest_auditevals.record.brief import write_briefs
from pytest_auditevals.record.run import REPORT, SUMMARY, Run
from pytest_auditevals.record.seal import seal
from pytest_auditevals.report.html import render_report
from pytest_auditevals.report.markdown import summary_markdown
from pytest_auditevals.reviews.apply import open_objections
from pytest_auditevals.reviews.holdout import log_end
from pytest_auditevals.schema.codec import to_data
from pytest_auditevals.schema.events import Note
from pytest_auditevals.schema.reasons import Reason, Why
from pytest_auditevals.schema.summary import Summary


def _beyond_the_record(root: Path, opened: OpenedRun) -> list[Reason]:
    """What today's lock and reviews have against the gate."""
    reasons, cases = lock_differences(root, opened.summary, opened.results), set[str]()
    for folder, results in grouped(opened.results, lambda each: opened.run.goldset_folder(each.plan)).items():
        try:
            cases |= results[0].by_case.keys() & (open_objections(folder) if folder else {}).values()
        except InputError as error:
            reasons.append(Why.REVIEWS_UNREADABLE(error=str(error)))
    return reasons + ([Why.OBJECTIONS(cases=sorted(cases))] if cases else [])


def close_run(
    run: Run,
    root: Path,
    on_verdict: Callable[[OpenedRun], None],
    *,
    json_copy: Path | None = None,
    report_copy: Path | None = None,
    markdown: Path | None = None,
) -> Summary:
    """`root` may hold audit.lock. `on_verdict` comes before any file, so it is called even on a full disk."""
    opened = OpenedRun.of(run)
    summary = opened.summary
    if run.header.options.gate and (reasons := _beyond_the_record(root, opened)):
        run.append(Note(len(run.header.sittings), gate=tuple(reasons)))
        summary = replace(summary, gate=gate_of(run, summary.results, summary.verdict))
        opened = opened._replace(summary=summary)
    run.close()
    on_verdict(opened)
    log_end(root, run.header, summary, opened.results)
    # Every run keeps both files, so that nobody pays twice to get one.
    figures = to_data(summary)
    data = json.dumps(figures, allow_nan=False) + "\n"
    page = render_report(opened)
    copies = {json_copy: data, report_copy: page, markdown: summary_markdown(summary) if markdown else ""}
    # A copy inside the folder belongs under the seal. One outside must not keep the run from being sealed.
    inside = {path: text for path, text in copies.items() if path and path.parent == run.folder}
    for path, text in {run.folder / SUMMARY: data, run.folder / REPORT: page, **inside}.items():
        write_file(path, text)
    write_briefs(run, figures)
    seal(run)
    for copy, text in copies.items():
        if copy and copy not in inside:
            write_output(copy, text)
    return summary
