"""What `auditevals compare` finds. docs/reference/compare.md has the method."""

from dataclasses import dataclass, field
from typing import Literal

from pytest_auditevals.goldset.filters import Where
from pytest_auditevals.schema.outcomes import Outcome, Verdict
from pytest_auditevals.schema.regression import SameCases
from pytest_auditevals.schema.summary import Latency


@dataclass(frozen=True)
class SideRate:
    count: int
    total: int
    value: float | None
    group_mean: float


@dataclass(kw_only=True)
class Difference:
    """The second minus the first, on one metric."""

    metric: str
    role: Literal["primary", "exploratory"]
    higher_is_better: bool
    by_citation: bool
    rates: list[SideRate]
    difference: float
    case_weighted: float | None
    interval: tuple[float, float]
    p_value: float
    groups: int
    unpaired_groups: int
    differing: int
    too_few_groups: bool
    # These depend on all the other tests.
    adjusted_p_value: float = 1
    finding: Literal["better", "worse", "no difference found"] = "no difference found"
    caveat: str = ""  # why the finding is not what the interval or the two rates suggest


@dataclass(frozen=True)
class SideSummary:
    run: str
    note: str
    goldset: str
    system: str
    verdict: Verdict
    trials: dict[str, int]
    description: str
    answer_rate: float
    abstention: float | None
    cost: float | None
    cost_per_trial: float | None
    latency: Latency | None


@dataclass(frozen=True)
class Flip:
    case_id: str
    change: str  # lost or gained
    first: tuple[int, int]  # passes, and repeats
    second: tuple[int, int]


@dataclass(frozen=True)
class ShownAnswer:
    repeat: int
    outcome: Outcome
    lines: list[str]
    messages: list[str]  # what went wrong


@dataclass(frozen=True)
class FlippedAnswers:
    """On the side that failed, one of the repeats that did."""

    case_id: str
    first: ShownAnswer
    second: ShownAnswer


@dataclass(frozen=True)
class Relabelled:
    case_id: str
    changed: list[str]

    def __str__(self) -> str:
        return f"{self.case_id} ({', '.join(self.changed)})"


@dataclass(frozen=True)
class PairedCases:
    paired: int
    added: list[str]
    removed: list[str]
    relabelled: list[Relabelled]


@dataclass(frozen=True)
class ChangedSetting:
    setting: str
    first: object
    second: object


@dataclass(kw_only=True)
class Comparison(Difference):
    """Of two results. Its own figures are those of the first of its `metrics`."""

    title: str
    goldset: str
    first: SideSummary
    second: SideSummary
    metrics: list[Difference]
    on_these_cases: SameCases
    flips: list[Flip]
    flipped_answers: list[FlippedAnswers]  # one for each flip
    expected_flips: float | None
    cases: PairedCases
    settings: list[ChangedSetting]
    prompt_diff: list[str]
    evidence_matched: bool
    notes: list[str]
    conclusion: str


@dataclass(frozen=True)
class Ranked(SideSummary):
    """One result among three or more of its goldset, on the cases that all of them have."""

    rank: int  # by `group_mean`. Equals share one.
    prompt: str
    bars_met: int
    bars: int
    metric: str
    count: int
    total: int
    value: float
    group_mean: float
    interval: tuple[float, float]
    groups: int
    unpaired_groups: int  # left out, since another has no observations in them
    # Against the best.
    difference: float
    p_value: float
    adjusted_p_value: float
    tied_with_best: bool
    too_few_groups: bool


@dataclass(frozen=True)
class Dissent:
    """One thing that an answer says against the key."""

    about: Literal["status", "finding", "metric"]
    subject: str  # the status that was given, the id of the finding that was not raised, or the metric
    words: str


@dataclass(frozen=True)
class SuspectLabel:
    goldset: str
    case_id: str
    expected_status: str
    dissents: list[Dissent]  # those that most systems share
    agreeing: int  # on the first of them
    systems: int


@dataclass(frozen=True)
class DropGate:
    max_drop: float
    passed: bool
    reasons: list[str]


@dataclass(kw_only=True)
class Compared:
    format: int = 1
    runs: list[str]
    where: Where
    gate: DropGate | None
    comparisons: list[Comparison]
    not_compared: list[str]
    ranking: list[Ranked] = field(default_factory=list)
    suspect_labels: list[SuspectLabel] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on the ranking
    # Those of the only comparison, if there is just one.
    metric: str | None = None
    difference: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    flips: list[Flip] | None = None
