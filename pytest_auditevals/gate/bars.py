"""bars.yaml: what a run must reach, and which misses that leaves room for."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from pytest_auditevals.files.settings import Settings
from pytest_auditevals.files.tables import column_name
from pytest_auditevals.goldset.filters import Filter
from pytest_auditevals.goldset.model import Case, Goldset
from pytest_auditevals.scoring.checks import Check
from pytest_auditevals.scoring.observations import Observation, tags_of


def _percent(value: Any) -> Any:
    return float(value[:-1]) / 100 if isinstance(value, str) and value.endswith("%") else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Level = Annotated[float, BeforeValidator(_percent)]
Chance = Annotated[Level, Field(ge=0.5, lt=1)]


class Bar(Settings):
    name: str = ""
    metric: str
    where: dict[str, Any] = Field({})
    per: Annotated[str, BeforeValidator(lambda typed: column_name(str(typed)))] = ""
    at_least: Level | None = None
    at_most: Level | None = None
    max_misses: NonNegativeInt | None = None
    confidence: Chance | None = None
    interval: Literal["new", "rerun"] = "new"
    systems: Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.at_least is None and self.at_most is None:
            if self.max_misses is None:
                raise ValueError("the bar asks for nothing. Give it at_least, at_most or max_misses.")
            if self.confidence:
                raise ValueError("confidence needs at_least or at_most. A count of misses has no bound.")
        if self.interval == "rerun" and not self.confidence:
            raise ValueError("interval does nothing without confidence. Add that, or remove this.")
        return self

    @property
    def title(self) -> str:
        return self.name or self.metric

    @cached_property
    def filter(self) -> Filter:
        return Filter.parse(self.where)

    def counts(self, case: Case, metric: str, subject: str = "") -> bool:
        """Whether such an observation goes into a figure that this bar judges."""
        return metric == self.metric and any(
            self.filter.selects(tags) and (not self.per or tags.get(self.per))
            for tags in tags_of(case, metric, subject)
        )


class JudgeBar(Settings):
    """What a judge must have shown before a bar can rest on it."""

    catches_misses: Annotated[Level, Field(gt=0, lt=1)] = 0.8
    confidence: Chance = 0.95


class Bars(Settings):
    repeats: PositiveInt = 1
    bars: tuple[Bar, ...] = ()
    primary: str = ""  # The one metric on which systems are compared. The rest are exploratory.
    judges: JudgeBar = JudgeBar()

    def of(self, system: str) -> list[Bar]:
        """A test's id stands for each of its parameters too."""
        names = {system, system.partition("[")[0]}
        return [bar for bar in self.bars if bar.systems is None or names.intersection(bar.systems)]

    def to_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


def trial_observations(
    goldset: Goldset, bars: list[Bar], case: Case, outcome: str, checks: Iterable[Check]
) -> list[Observation]:
    """The observations that follow from how the tests went, not from the answer."""
    answered = outcome in ("pass", "miss")
    seen = [Observation("pass_rate", outcome == "pass"), Observation("answer_rate", answered)]
    for metric in goldset.manifest.metrics:
        hits = [
            not c.misses
            for c in checks
            if answered and c.name == "observe" and c.arguments["metric"] == metric
        ]
        if not hits and (not answered or any(bar.counts(case, metric) for bar in bars)):
            hits = [False]
        seen += [Observation(metric, hit) for hit in hits]
    return seen


def tolerating_bars(
    bars: list[Bar], case: Case, checks: Iterable[Check], observations: list[Observation], *, invalid: bool
) -> list[Bar]:
    """The bars that count all that went wrong in a trial. If there are none, the trial fails the run."""
    failed = [check for check in checks if check.misses]
    if not all(check.excusable for check in failed):
        return []
    counted = [
        (seen, bar)
        for seen in observations
        if not seen.favourable
        for bar in bars
        if bar.counts(case, seen.metric, seen.subject)
    ]
    if invalid:
        return [bar for _, bar in counted]
    found = [bar for seen, bar in counted if seen.metric == "pass_rate"]
    if found:
        return found
    for miss in (miss for check in failed for miss in check.misses):
        behind = [
            bar for seen, bar in counted if seen.metric in miss.metrics and seen.subject == miss.subject
        ]
        if not behind:
            return []
        found += behind
    return found
