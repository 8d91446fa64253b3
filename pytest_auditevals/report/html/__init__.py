"""The HTML report: one file that needs no server and makes no request."""

import gc

from pytest_auditevals.evidence.instructions import instructions_of
from pytest_auditevals.gate.opening import OpenedRun
from pytest_auditevals.report import comparing
from pytest_auditevals.report.html.behind import Behind
from pytest_auditevals.report.html.page import render_page
from pytest_auditevals.report.html.payload import review_payload
from pytest_auditevals.report.html.scatter import scatter
from pytest_auditevals.reviews.reviewed_recall import recall_as_reviewed
from pytest_auditevals.reviews.screens import Screen, draft_screens, screens
from pytest_auditevals.reviews.store import EarlierReviews, reviews_of
from pytest_auditevals.schema.comparison import Compared


def render_report(opened: OpenedRun, *, blind: bool = False, queue: bool = False) -> str:
    """With the reviews imported so far."""
    run, summary, results = opened
    id, about = run.header.id, {"run": run.header.id, "started": summary.started}
    if run.header.options.draft:  # It has no labels to hide, and no queue but the whole.
        payload = review_payload(id, results, draft_screens(results), reviews_of(run, results), blind=False)
        return render_page("drafts.html", payload, **about, summary=summary)
    earlier = EarlierReviews([], []) if blind else reviews_of(run, results)
    # The payload holds no garbage, and the collector's passes over a large run would double the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        shown = _shown(screens(results, blind=blind), queue)
        payload = review_payload(id, results, shown, earlier, blind)
    finally:
        if collecting:
            gc.enable()
    if blind:  # It is never given the summary, so that no template can let a score through.
        return render_page("blind.html", payload, **about)
    return render_page(
        "report.html",
        payload,
        **about,
        summary=summary,
        # These are by the result's number. Those of goldsets come first.
        as_reviewed=[recall_as_reviewed(result, earlier.reviews) for result in results],
        behind=[Behind(result, shown, payload["selections"]) for result in results],
        prompts=[instructions_of(run, result) for result in results],
        queue_only=queue,
    )


def _shown(every: list[Screen], queue_only: bool) -> list[Screen]:
    """A case is there whole or not at all. Of a judge's questions, only those that were drawn."""
    queued = {(each.result.plan.goldset, each.case.id) for each in every if each.sampled}
    return [
        each
        for each in every
        if (each.sampled or not each.question)
        and (not queue_only or (each.result.plan.goldset, each.case.id) in queued)
    ]


def render_comparison(comparison: Compared) -> str:
    return render_page("comparison.html", comparison=comparison, comparing=comparing, scatter=scatter)
