"""brief.json: a run's line in `auditevals runs`, so that listing hundreds reads none of their records."""

import json
from dataclasses import dataclass, replace
from typing import Any

from pytest_auditevals.files.hashing import hash_data
from pytest_auditevals.files.writing import write_file
from pytest_auditevals.record.run import SUMMARY, Run
from pytest_auditevals.record.seal import looks_edited
from pytest_auditevals.schema.codec import from_data, to_data
from pytest_auditevals.schema.header import Header, ResultPlan

BRIEF = "brief.json"


@dataclass(kw_only=True)
class Brief:
    """One result of one run."""

    run: str
    started: str
    commit: str | None
    dirty: bool | None
    note: str
    replay_of: str | None
    reuse_of: str | None = None
    stopped: bool = False  # early. It then has no `value`.
    drafts: bool = False  # It ran only those, so its verdict can be no better than `partial`.
    goldset: str  # or the name of a scored test, which has no system
    system: str = ""
    prompt: str = ""
    cases: str = ""  # a hash of which cases ran, and of their labels
    verdict: str = "unfinished"
    failed: bool = True  # also where the verdict does not show it, as in a subset or under the gate
    metric: str = ""
    value: float | None = None
    cost: float | None = None


def write_briefs(run: Run, summary: Any) -> None:
    """`summary` is the data of summary.json."""
    write_file(run.folder / BRIEF, json.dumps([to_data(each) for each in _briefs(run.header, summary)]))


def read_briefs(run: Run) -> list[Brief]:
    if not run.is_sealed:
        return _briefs(run.header, None)
    if (path := run.folder / BRIEF).is_file():
        briefs, source = [from_data(Brief, each) for each in json.loads(path.read_bytes())], BRIEF
    else:  # An earlier release made the run.
        briefs, source = _briefs(run.header, run.stored_summary()), SUMMARY
    if looks_edited(run, source):
        return [replace(each, verdict="edited", failed=True, value=None, cost=None) for each in briefs]
    return briefs


def _briefs(header: Header, summary: Any) -> list[Brief]:
    def brief(**own: Any) -> Brief:
        last = header.sittings[-1]
        return Brief(
            run=header.id,
            started=header.sittings[0].started,
            commit=last.commit,
            dirty=last.dirty,
            note=header.options.note,
            replay_of=header.replay_of,
            reuse_of=header.reuse_of,
            drafts=header.options.draft,
            **own,
        )

    briefs = [
        brief(
            goldset=plan.goldset,
            system=plan.system,
            prompt=plan.prompt,
            cases=_cases(plan),
            metric=(plan.bars and plan.bars.primary) or "pass_rate",
        )
        for plan in header.results
    ]
    briefs += [brief(goldset=plan.name) for plan in header.scored]
    # A summary has its results in the plan's order.
    for each, result in zip(briefs, summary["results"], strict=True) if summary else ():
        each.verdict = result["verdict"]
        shut = summary["gate"] and not summary["gate"]["passed"]
        each.failed = bool(
            shut or result["reasons"] or result["not_tolerated"] or each.verdict == "incomplete"
        )
        if each.system:
            each.stopped = "unasked" in result["trials"]
            rates = (
                rate for rate in result["metrics"] if rate["metric"] == each.metric and not rate["where"]
            )
            each.value, each.cost = next((rate["value"] for rate in rates), None), result["usage"]["cost"]
            each.value = None if each.stopped else each.value
    return briefs


def _cases(plan: ResultPlan) -> str:
    return hash_data([plan.goldset_hash, sorted({id for cases in plan.items.values() for id in cases})])[:12]
