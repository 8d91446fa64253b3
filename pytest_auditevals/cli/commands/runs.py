"""`auditevals runs`: what was tried, and how it went."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, OnlyGoldset, OnlySystem, print_json, say
from pytest_auditevals.errors import InputError, only
from pytest_auditevals.grouping import grouped
from pytest_auditevals.wording import columns, dollars, percent, points

if TYPE_CHECKING:
    from pytest_auditevals.record.brief import Brief


_LEVELS, _IN_A_TREND = "▁▂▃▄▅▆▇█", 40


def runs(
    last: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the last N runs.")] = None,
    system: OnlySystem = None,
    goldset: OnlyGoldset = None,
    as_json: JsonFlag = False,
) -> None:
    """List the project's runs, oldest first, with the trend of the primary metric."""
    from pytest_auditevals.files.text import shown
    from pytest_auditevals.record.brief import Brief, read_briefs
    from pytest_auditevals.record.history import run_folders
    from pytest_auditevals.record.run import Run

    briefs, unreadable = list[Brief](), []
    for folder in run_folders():
        try:
            briefs += read_briefs(Run(folder))
        except (InputError, OSError, ValueError, LookupError, TypeError):
            unreadable.append(shown(folder))
    briefs = only(briefs, "no run has the", goldset=goldset, system=system)
    listed = set([*dict.fromkeys(each.run for each in briefs)][-(last or 0) :])
    chosen = [each for each in briefs if each.run in listed]
    if as_json:
        print_json({"runs": chosen, "unreadable": unreadable})
        return
    if rows := [row for row in _rows(briefs) if row["run"] in listed]:
        header = [column for column in rows[0] if any(row[column] for row in rows)]
        say(*columns([header, *([row[column] for column in header] for row in rows)]))
    else:
        say("There is no run yet. Run pytest first.")
    if trends := [*_trends(chosen)]:
        say("", *trends, "`auditevals compare` says whether a difference is more than chance.")
    say(*(f"{name} cannot be read. `auditevals verify` says why." for name in unreadable))


def _is_measured(brief: "Brief") -> bool:
    """Errors count as misses, so an incomplete run's figure is no point of a trend."""
    return brief.value is not None and brief.verdict != "incomplete"


def _rows(briefs: list["Brief"]) -> Iterator[dict[str, str]]:
    """A change is from the last run of the same system on the same cases."""
    before: dict[tuple[str, ...], float] = {}
    seen = set[tuple[str, str]]()
    for each in briefs:
        change, key = "", (each.goldset, each.system, each.metric, each.cases)
        if _is_measured(each) and each.value is not None:
            others = "other cases or labels" if (each.goldset, each.system) in seen else ""
            change = points(each.value - before[key]) if key in before else others
            before[key] = each.value
            seen.add((each.goldset, each.system))
        hidden = each.failed and each.verdict in ("pass", "none", "partial")
        kinds = {"failed": hidden, "replay": each.replay_of, "reuse": each.reuse_of, "stopped": each.stopped}
        verdict = "drafts" if each.drafts and each.verdict == "partial" else each.verdict
        yield {
            "run": each.run,
            "started (UTC)": each.started[:16].replace("T", " "),
            "commit": each.commit[:7] + "+" * bool(each.dirty) if each.commit else "",
            "note": each.note,
            "result": " / ".join(filter(None, (each.goldset, each.system))),
            "prompt": each.prompt,
            "verdict": ", ".join([verdict, *(kind for kind, holds in kinds.items() if holds)]),
            "metric": "" if each.value is None else f"{each.metric} {percent(each.value)}",
            "change": change,
            "cost": "" if each.cost is None else "replay" if each.replay_of else dollars(each.cost),
        }


def _trends(briefs: list["Brief"]) -> Iterator[str]:
    """For each system, of the runs on the cases and labels that it was last tried on more than once."""
    from pytest_auditevals.scoring.metrics import metric_of

    series = grouped(filter(_is_measured, briefs), lambda each: (each.goldset, each.system))
    for (goldset, system), own in series.items():
        tries = Counter((each.metric, each.cases) for each in own)
        if not (repeated := [each for each in own if tries[each.metric, each.cases] > 1]):
            continue
        now = next((each for each in reversed(repeated) if each.verdict != "partial"), repeated[-1])
        alike = [each for each in own if (each.metric, each.cases) == (now.metric, now.cases)]
        values = [each.value or 0 for each in alike]
        low, high = min(values), max(values)
        line = "".join(
            _LEVELS[round(7 * (value - low) / (high - low or 1))] for value in values[-_IN_A_TREND:]
        )
        top = high if metric_of(now.metric).higher_is_better else low
        best = [each for each in alike if each.value == top]
        name = best[-1].run + (f" ({best[-1].note})" if best[-1].note else "")
        name += f" and {len(best) - 1} earlier" if best[1:] else ""
        name += f", of the {len(alike)} runs with its cases and labels" * (len(alike) < len(own))
        yield f"{goldset} / {system}, {now.metric}: {line}  best {percent(top)}, in {name}"
