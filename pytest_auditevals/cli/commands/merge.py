"""`auditevals merge`: the verdict and the outputs of one whole run, from its shards."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, MarkdownOption, RootOption, print_json, say


def merge(
    names: Annotated[list[str], typer.Argument(metavar="RUN...", help="Every shard's folder or id.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The merged run's folder.")],
    junitxml: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML here.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report here too.")] = None,
    markdown: MarkdownOption = None,
    root: RootOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Join the shards of --audit-shard into one run, and judge it by the rules of --audit-gate."""
    from pytest_auditevals.evidence.merge import merge_shards
    from pytest_auditevals.files.text import shown
    from pytest_auditevals.files.writing import is_job_summary
    from pytest_auditevals.gate.lock import LOCK, find_root
    from pytest_auditevals.gate.opening import OpenedRun
    from pytest_auditevals.record.history import find_run, mark_latest
    from pytest_auditevals.record.run import REPORT
    from pytest_auditevals.record.seal import check_output
    from pytest_auditevals.report.closing import close_run
    from pytest_auditevals.report.junit import write_junit
    from pytest_auditevals.report.terminal import summary_lines

    for path in filter(None, (junitxml, report, markdown)):
        check_output(path)
        if not is_job_summary(path):  # If the shards are refused, an older verdict must not be found here.
            path.unlink(missing_ok=True)
    shards = [find_run(name) for name in names]
    root = (root or find_root(max(shards, key=lambda shard: len(shard.header.results)))).absolute()
    run = merge_shards(shards, output.absolute(), root)

    def on_verdict(opened: OpenedRun) -> None:
        if junitxml:  # Before the seal, since it may be asked for inside the run's folder.
            write_junit(junitxml, opened.summary, opened.results)

    summary = close_run(
        run,
        root,
        on_verdict,
        report_copy=report and report.absolute(),
        markdown=markdown and markdown.absolute(),
    )
    mark_latest(root, run)
    if as_json:
        print_json(summary)
    else:
        say(*(text for text, _ in summary_lines(summary)))
        say(f"Lock: {shown(root / LOCK)}" if (root / LOCK).exists() else f"Lock: there is none in {root}")
        say(f"Run: {shown(run.folder)}\nReport: {shown(report or run.folder / REPORT)}")
    raise typer.Exit(1 if summary.failed else 0)
