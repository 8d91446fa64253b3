"""A scored system's figures, in words for a reader who has met none of their names."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from pytest_auditevals.schema.measurement import ALL, Measurement
from pytest_auditevals.schema.summary import ScoresSummary
from pytest_auditevals.wording import percent

_SHARES = {
    "precision": "Alerts that were real",
    "recall": "Real cases that got an alert",
    "precision_worst_case": "Alerts that were real, if ties go badly",
    "precision_best_case": "Alerts that were real, if ties go well",
    "null": "Real, if picked at random",
    "ceiling": "Real, with a perfect ranking",
    "auroc": "Chance that a real case outscores a harmless one",
    "average_precision": "Alerts that were real, averaged over thresholds",
    "prevalence": "Share of rows that are real cases",
    "false_alarm_rate": "Harmless cases that got an alert",
}
_OTHERS = {
    "lift": "Times better than picking at random",
    "hits": "Real cases among the alerts",
    "nonbinding_days": "Days with no more accounts than alerts",
    "units": "Accounts, counted once a day",
    "positives": "Real cases",
    "brier": "Brier score (error of the probabilities; lower is better)",
    "log_loss": "Log loss (the same, harder on confident mistakes)",
    "calibration_slope": "Calibration slope (1 is right; less is overconfident)",
    "calibration_intercept": "Calibration intercept (0 is right; less is too high)",
    "shared_groups": "Groups in both the calibration and the test rows",
    "shared_units": "Accounts in both the training and the test rows",
    "shared_rings": "Rings in both the training and the test rows",
    "late_training_rows": "Training rows that are not older than the test rows",
}
_SETTINGS = {
    "budget": "at {} alerts a day",
    "point": "at the threshold for {}",
    "segment": "in the segment {}",
}
_DAYS = {ALL: "on all days", "binding": "on days that fill that quota", "high-volume": "on busy days"}
_SEEDS = {"worst": "worst seed", "mean": "mean of the seeds", "best": "best seed"}
_SERIES = {"null": "picking at random", "ceiling": "a perfect ranking"}
_TASKS = {
    "alerts": "It gives each account a risk score, and each day the highest are opened as alerts. "
    "The alerts were compared with the accounts that are known to be real cases.",
    "scores": "It gives each row a risk score, which was compared with the rows known to be real cases.",
    "leakage": "Its training data was checked for anything that gives its test data away.",
}
_LEADING = ("precision", "null", "lift", "recall", "auroc", "prevalence", "average_precision")


def name(metric: str) -> str:
    return (_SHARES | _OTHERS).get(metric, metric.replace("_", " ").capitalize())


def axis_name(label: str) -> str:
    return _SHARES.get(label, label)


def series_name(series: str) -> str:
    return _SERIES.get(series, series)


def is_share(metric: str) -> bool:
    return metric in _SHARES


def figure(metric: str, value: float | None, beside: float | None = None) -> str:
    """It is never rounded onto the bar that it stands `beside`."""
    if value is None or is_share(metric):
        return percent(value, beside)
    short = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    looks_the_same = beside is not None and value != beside and short == figure(metric, beside)
    return f"{value:.10g}" if looks_the_same else short


def setting(where: Mapping[str, object]) -> str:
    """Such as "at 50 alerts a day, on busy days"."""
    said = []
    for key, value in where.items():
        if key == "days":
            said.append(_DAYS.get(str(value), str(value)))
        elif key == "seed":
            said.append("" if value == "worst" else version(str(value)))
        elif value != ALL or key not in ("point", "segment"):
            said.append(_SETTINGS[key].format(value) if key in _SETTINGS else f"{key} {value}")
    return ", ".join(filter(None, said))


def version(seed: str) -> str:
    return _SEEDS.get(seed, seed or "measured")


def task(result: ScoresSummary) -> str:
    said = [_TASKS[each.command] for each in result.inputs if each.command in _TASKS]
    if (seeds := len({each.where.get("seed") for each in result.metrics} - {None, *_SEEDS})) > 1:
        said.append(
            f"It was trained {seeds} times, with different “seeds”. The figures are those of the worst."
        )
    return " ".join(said)


def leading(result: ScoresSummary) -> list[Measurement]:
    """The few figures that say how it did, where its first bar looks. Busy days are the harder test."""
    worst = [each for each in result.metrics if each.where.get("seed", "worst") == "worst"]
    busy = [each for each in worst if each.where.get("days", "high-volume") == "high-volume"]
    failed = [bar for bar in result.bars if bar.reasons]
    if not (first := failed or result.bars or busy or worst):
        return []
    there = [each for each in result.metrics if each.where == first[0].where and each.value is not None]
    ranked = [each for metric in _LEADING for each in there if each.metric == metric]
    return (ranked or there)[:4]


class FigureTable(NamedTuple):
    seeds: list[str]
    rows: dict[str, dict[str, Measurement]]  # by metric and seed


def tables(result: ScoresSummary) -> dict[str, FigureTable]:
    """Every figure, by its setting. With one seed, its worst, mean and best are the same figure again."""
    found: defaultdict[str, dict[str, dict[str, Measurement]]] = defaultdict(dict)
    for each in result.metrics:
        where = setting({key: value for key, value in each.where.items() if key != "seed"})
        found[where].setdefault(each.metric, {})[each.where.get("seed", "")] = each
    tables = {}
    for where, rows in found.items():
        seeds = [*dict.fromkeys(seed for row in rows.values() for seed in row)]
        own = [seed for seed in seeds if seed not in _SEEDS]
        tables[where] = FigureTable(own if len(own) == 1 else seeds, rows)
    return tables
