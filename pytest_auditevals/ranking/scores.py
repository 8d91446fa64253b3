"""The quality of risk scores: how they rank, whether they are probabilities, and what thresholds give."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from pytest_auditevals.errors import InputError, missing_extra, refuse
from pytest_auditevals.ranking.columns import id_column, label_column, name_column, score_column
from pytest_auditevals.ranking.figures import (
    RELIABILITY,
    Measured,
    across_seeds,
    figure,
    name_seeds,
    seeds_note,
    series,
)
from pytest_auditevals.ranking.groups import Groups
from pytest_auditevals.ranking.resampling import Array
from pytest_auditevals.ranking.source import Column, ScoreTable, open_database
from pytest_auditevals.schema.measurement import ALL, Measurement, Plot

try:
    from sklearn.metrics import precision_recall_curve

    from pytest_auditevals.ranking.calibration import are_probabilities, calibration, reliability
    from pytest_auditevals.ranking.discrimination import (
        Point,
        at_threshold,
        choose_thresholds,
        discrimination,
        read_point,
    )
except ImportError:
    raise missing_extra("Measuring scores", "scores") from None

_DEFAULT_POINTS = ("f1", "recall=0.8", "recall=0.9", "recall=0.95")
_OTHER_SPLITS = ("train", "training", "validation", "valid", "val", "dev")
_TEST, _CALIBRATION = 1, 2  # Their places in the list of known splits.
_FEW_GROUPS = 30
_CURVE_POINTS = 100


@dataclass(frozen=True)
class _Rows:
    scores: dict[str, Array]  # by seed
    positive: np.ndarray
    group: np.ndarray


def measure_scores(
    path: str | PathLike[str],
    *,
    score: str | Sequence[str],
    label: str,
    group: str | None = None,
    split: str | None = None,
    point: str | Sequence[str] = (),
    calibration_split: str = "calibration",
    test_split: str = "test",
) -> Measured:
    """Measure the test split, or all rows without `split`. Every figure has the keys point and seed."""
    seeds, notes = name_seeds(score, label), list[str]()
    names = [point] if isinstance(point, str) else point or (_DEFAULT_POINTS if split else ())
    points = [read_point(name) for name in dict.fromkeys(names)]
    _check_options(points, split, calibration_split, test_split)
    with open_database() as database:
        source = ScoreTable(database, Path(path), [*seeds, label, *filter(None, [group, split])])
        test, tuning = _read(source, seeds, label, group, split, (test_split, calibration_split), notes)
    groups = Groups(test.group)
    counts: dict[str, float] = {
        "rows": len(test.group),
        "positives": test.positive.sum(),
        "groups": groups.count,
    }
    if tuning and group:
        counts["shared_groups"] = len(np.intersect1d(test.group, tuning.group))
    by_seed = {seed: _figures(seed, test, tuning, groups, counts, points, notes) for seed in seeds}
    notes += _group_notes(counts, group)
    if not split:
        notes.append(
            "No threshold was chosen: that takes a calibration split, apart from the rows it is judged on."
        )
    return Measured(across_seeds(by_seed), _plots(test), [*notes, seeds_note(seeds)])


def _check_options(
    points: Sequence[Point], split: str | None, calibration_split: str, test_split: str
) -> None:
    if calibration_split.lower() == test_split.lower():
        raise InputError(
            f"{test_split!r} is both the calibration and the test split. Name two different ones."
        )
    refuse(
        [
            f"The point {each.name!r} needs a calibration split to be chosen on. Name the split column."
            for each in points
            if each.aim != "threshold" and not split
        ]
    )


def _read(
    source: ScoreTable,
    seeds: Sequence[str],
    label: str,
    group: str | None,
    split: str | None,
    splits: tuple[str, str],
    notes: list[str],
) -> tuple[_Rows, _Rows | None]:
    """The test rows and the calibration rows, in an order that does not depend on the file's."""
    columns = {f"s{i}": score_column(source, seed) for i, seed in enumerate(seeds)}
    columns["positive"] = label_column(source, label)
    if group:
        columns["name"] = id_column(source, group)
    if split:
        columns["part"] = _split_column(source, split, splits)
    selected = ", ".join(f"{column.checked} AS {name}" for name, column in columns.items())
    source.fetch(
        f"CREATE TABLE scored AS SELECT {selected} FROM {source.view}", reading=list(columns.values())
    )
    numbered = "* EXCLUDE (name), dense_rank() OVER (ORDER BY name) AS number" if group else "*"
    table = source.database.connection.execute(f"SELECT {numbered} FROM scored ORDER BY ALL").fetchnumpy()
    arrays = {name: np.asarray(values) for name, values in table.items()}
    everyone = np.arange(len(arrays["positive"]))
    part = arrays.get("part", np.full_like(everyone, _TEST))

    def rows(number: int, called: str) -> _Rows:
        chosen = part == number
        positive = arrays["positive"][chosen]
        if not chosen.any():
            raise InputError(
                f"{source.file}: the column {split!r} has no row of {called}. Add them, or name another."
            )
        if positive.all() or not positive.any():
            raise InputError(
                f"{source.file}: the column {label!r} is {int(positive[0])} in all {len(positive):,} rows of "
                f"{called}. With one class only there is nothing to rank. Export both classes."
            )
        scores = {seed: arrays[f"s{i}"][chosen] for i, seed in enumerate(seeds)}
        return _Rows(scores, positive, arrays.get("number", everyone)[chosen])

    if not split:
        return rows(_TEST, "the file"), None
    test, tuning = rows(_TEST, f"the split {splits[0]!r}"), rows(_CALIBRATION, f"the split {splits[1]!r}")
    notes.append(
        f"The figures are of the {len(test.group):,} rows of {splits[0]!r}. Thresholds were chosen on the "
        f"{len(tuning.group):,} rows of {splits[1]!r} alone, so they can miss their targets here."
    )
    if unused := int((part > _CALIBRATION).sum()):
        notes.append(f"Rows of training or validation splits were not used: {unused:,}.")
    return test, tuning


def _split_column(source: ScoreTable, name: str, splits: tuple[str, str]) -> Column:
    """The split's place in the list of known ones, from 1. A misspelt split must not drop its rows."""
    source.database.fetch("SET VARIABLE splits = ?", [each.lower() for each in (*splits, *_OTHER_SPLITS)])
    return Column(
        name,
        f"list_position(getvariable('splits'), lower({name_column(source, name).sql}))",
        f"A split is {splits[0]!r}, {splits[1]!r}, 'train' or 'validation'. Correct it, or give the names of "
        "your test and calibration splits.",
    )


def _figures(
    seed: str,
    test: _Rows,
    tuning: _Rows | None,
    groups: Groups,
    counts: dict[str, float],
    points: Sequence[Point],
    notes: list[str],
) -> list[Measurement]:
    score, positive = test.scores[seed], test.positive
    overall = {
        **discrimination(score, positive, groups),
        "prevalence": groups.rate(positive, np.ones_like(positive)),
        **calibration(score, positive, groups),
        **{metric: (count, None) for metric, count in counts.items()},
    }
    if not are_probabilities(score):
        notes.append(
            f"{seed!r} has scores outside 0 to 1. They are no probabilities, and have no calibration."
        )
    elif overall["calibration_slope"][0] is None:
        notes.append(
            f"{seed!r} has no calibration slope, since the scores of the two classes do not overlap."
        )
    if are_probabilities(score) and (certain := int((score == ~positive).sum())):
        notes.append(
            f"Rows where {seed!r} is wrong with a score of 0 or 1 dominate its log loss: {certain:,}."
        )
    thresholds: Sequence[float | None] = [each.target for each in points]
    if tuning:
        thresholds = choose_thresholds(points, tuning.scores[seed], tuning.positive)
    estimates = {ALL: overall}
    for each, threshold in zip(points, thresholds, strict=True):
        estimates[each.name] = at_threshold(threshold, score, positive, groups)
        if threshold is None:
            notes.append(f"No threshold on {seed!r} reaches {each.name} on the calibration split.")
    figures = []
    for name, own in estimates.items():
        for metric, (value, interval) in own.items():
            # A threshold keeps every digit: rounded up, it would miss the row that it came from.
            make = Measurement if metric == "threshold" else figure
            figures.append(make(metric, {"point": name}, value, interval))
    return figures


def _group_notes(counts: dict[str, float], group: str | None) -> list[str]:
    notes = []
    if not group:
        notes.append(
            "No group column is given, so the intervals take every row to be independent of the others."
        )
    if counts["groups"] < _FEW_GROUPS:
        notes.append(f"The intervals rest on few groups ({counts['groups']}), and are rough.")
    if counts.get("shared_groups"):
        notes.append(
            f"Groups in both the calibration and the test split: {counts['shared_groups']:,}. "
            "The operating points may do worse on new groups."
        )
    return notes


def _plots(test: _Rows) -> list[Plot]:
    curves = []
    for seed, score in test.scores.items():
        precision, recall, _ = (each[-2::-1] for each in precision_recall_curve(test.positive, score))
        kept = np.unique(np.searchsorted(recall, np.linspace(0, 1, _CURVE_POINTS + 1)[1:]))
        curves.append(series(seed, recall[kept].tolist(), precision[kept].tolist()))
    chance = series("prevalence", [0, 1], [test.positive.mean()] * 2, reference=True)
    plots = [
        Plot(title="Precision and recall", x_label="recall", y_label="precision", series=[*curves, chance])
    ]
    lines = [
        series(seed, *reliability(score, test.positive))
        for seed, score in test.scores.items()
        if are_probabilities(score)
    ]
    if lines:
        ends = [0, max(max(float(x), y) for line in lines for x, y in line["points"])]
        lines.append(series("perfect calibration", ends, ends, reference=True))
        plots.insert(0, Plot(title=RELIABILITY, x_label="mean score", y_label="share positive", series=lines))
    return plots
