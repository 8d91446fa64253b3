"""The tables and sentences of a comparison, the same in the terminal, in Markdown and on the page."""

import json
from collections.abc import Sequence

from pytest_auditevals.grouping import grouped
from pytest_auditevals.report.words import case_name, span
from pytest_auditevals.schema.comparison import Compared, Comparison, Ranked, SideSummary, SuspectLabel
from pytest_auditevals.wording import dollars, percent, points

Rows = list[list[str]]  # The first is the header.


def rankings(found: Compared) -> dict[str, list[Ranked]]:
    """By goldset."""
    return grouped(found.ranking, lambda row: row.goldset)


def entrant(row: Ranked, among: list[Ranked]) -> str:
    """As much of its name as tells it from the others."""
    name = [row.system] if len({each.system for each in among}) > 1 else []
    if len({each.run for each in among}) > 1:
        name += [row.run, f"({row.note})"] if row.note else [row.run]
    return " ".join(name)


def standing(row: Ranked) -> str:
    if row.rank == 1:
        return "best"
    return f"{points(row.difference)}, " + ("cannot be told from it" if row.tied_with_best else "behind")


def ranking_rows(rows: list[Ranked]) -> Rows:
    """The order is that of the rate by group, which has a column where it is not the pooled one."""
    apart = any(percent(row.value) != percent(row.group_mean) for row in rows)
    header = ["", "", "bars met", rows[0].metric, *["by group"] * apart, "95% interval", "against the best"]
    cost, *prices = costs(rows)
    return [
        [*header, cost, "median latency"],
        *(
            [
                str(row.rank),
                entrant(row, rows),
                _bars_met(row),
                percent(row.value),
                *[percent(row.group_mean)] * apart,
                span(row.interval),
                standing(row),
                its_cost,
                _latency(row, "median"),
            ]
            for row, its_cost in zip(rows, prices, strict=True)
        ),
    ]


def _bars_met(row: Ranked) -> str:
    """A result can meet every bar and fail, as by `assert_zero_miss`."""
    if not row.bars:
        return "none set" if row.verdict.is_whole else "partial"
    return f"{row.bars_met}/{row.bars}" + ", but FAILED" * (row.verdict.fails and row.bars_met == row.bars)


def suspicion(suspect: SuspectLabel) -> str:
    key = f" (the key says {suspect.expected_status!r})"
    views = "; ".join(view.words.rstrip(".") + key * (view.about == "status") for view in suspect.dissents)
    return f"{case_name(suspect.case_id)}, {suspect.agreeing} of {suspect.systems}: {views}"


def difference_rows(comparison: Comparison) -> Rows:
    rows = [["", *side_names(comparison), "by group", "by case", "95% interval", "p", "Holm", ""]]
    rows += [
        [
            row.metric + " (by citation)" * row.by_citation + " (primary)" * (row.role == "primary"),
            *(percent(rate.value) for rate in row.rates),
            points(row.difference),
            "" if row.case_weighted is None else points(row.case_weighted),
            " to ".join(map(points, row.interval)),
            f"{row.p_value:.3g}",
            f"{row.adjusted_p_value:.3g}",
            (row.finding if row.finding in ("better", "worse") else "") + " (see below)" * bool(row.caveat),
        ]
        for row in comparison.metrics
    ]
    sides = comparison.first, comparison.second
    rows += [["abstention", *(percent(s.abstention) for s in sides)]] * (sides[0].abstention is not None)
    rows.append(costs(sides))
    rows += [[f"latency, {key}", *(_latency(side, key) for side in sides)] for key in ("median", "p95")]
    return [row + [""] * (len(rows[0]) - len(row)) for row in rows]


def caveats(comparison: Comparison) -> list[str]:
    """Each once, with the metrics that it is about."""
    about = grouped((row for row in comparison.metrics if row.caveat), lambda row: row.caveat)
    return [f"{', '.join(row.metric for row in rows)}: {caveat}" for caveat, rows in about.items()]


def flips_in_all(comparison: Comparison) -> str:
    expected = comparison.expected_flips
    chance = "unknown with one repeat" if expected is None else f"{expected:.1f}"
    return (
        f"Cases paired: {comparison.cases.paired}. Flipped: {len(comparison.flips)}. "
        f"Expected from repeats alone: {chance}."
    )


def changed_cases(comparison: Comparison) -> dict[str, list[str]]:
    """By what became of them."""
    cases = comparison.cases
    lists = {
        change: [
            "{} ({}/{} -> {}/{})".format(flip.case_id, *flip.first, *flip.second)
            for flip in comparison.flips
            if flip.change == change
        ]
        for change in ("lost", "gained")
    }
    lists |= {"not paired, added": cases.added, "not paired, removed": cases.removed}
    lists["not paired, relabelled"] = [*map(str, cases.relabelled)]
    return {name: listed for name, listed in lists.items() if listed}


def changed_settings(comparison: Comparison) -> list[str]:
    def shown(value: object) -> str:
        return "not set" if value is None else value if isinstance(value, str) else json.dumps(value)

    return [f"{each.setting}: {shown(each.first)} -> {shown(each.second)}" for each in comparison.settings]


def costs(sides: Sequence[SideSummary]) -> list[str]:
    """A heading, and each one's. More trials must not make a system look dearer."""
    if len({side.trials["planned"] for side in sides}) == 1:
        return ["cost", *(dollars(side.cost) for side in sides)]
    return ["cost of 1,000 trials", *(dollars(s.cost_per_trial and 1000 * s.cost_per_trial) for s in sides)]


def side_names(comparison: Comparison) -> list[str]:
    first, second = comparison.first, comparison.second
    own = (first.system, second.system) if first.system != second.system else (first.note, second.note)
    return [
        f"{place}: {name[:24]}" if name else place
        for place, name in zip(("first", "second"), own, strict=True)
    ]


def _latency(side: SideSummary, key: str) -> str:
    return f"{getattr(side.latency, key):.2f} s" if side.latency else "unknown"
