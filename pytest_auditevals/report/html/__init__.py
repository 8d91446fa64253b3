"""The HTML report: one file that needs no server and makes no request."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from pytest_auditevals.gate.summary import Summary
from pytest_auditevals.gate.trials import Result
from pytest_auditevals.record.run import Run
from pytest_auditevals.report.terminal import summary_lines


def render_report(run: Run, summary: Summary, results: list[Result]) -> str:
    loader = PackageLoader("pytest_auditevals.report", "html")
    template = Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template(
        "report.html"
    )
    return template.render(summary=summary, lines=summary_lines(summary, verbose=True), results=results)
