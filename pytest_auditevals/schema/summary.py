"""summary.json. docs/summary.schema.json is made from these types."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import PlainSerializer, computed_field

from pytest_auditevals.schema.bars import Bar
from pytest_auditevals.schema.codec import Omitted, Prose
from pytest_auditevals.schema.header import ResultPlan, SignOff
from pytest_auditevals.schema.measurement import Measurement, Plot, ScoredFile
from pytest_auditevals.schema.outcomes import MissCause, Outcome, Verdict
from pytest_auditevals.schema.reasons import Reason, Why
from pytest_auditevals.schema.regression import SameCases
from pytest_auditevals.wording import result_title

FORMAT = 1
Worded = Prose[list[Annotated[Reason, PlainSerializer(str, return_type=str)]]]


@dataclass(frozen=True, kw_only=True)
class Explained:
    reasons: Worded

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reason_codes(self) -> Prose[list[Reason]]:
        return self.reasons


@dataclass(frozen=True, kw_only=True)
class Rate(Measurement):
    """A measurement that counts observations."""

    count: int
    total: int
    unanswered: int  # of the unfavourable ones, those from an `invalid` or an `error`
    groups: int
    group_mean: float | None
    rerun_interval: tuple[float, float] | None
    by_citation: Omitted[bool] = None  # of a rate over findings
    # With trials unasked, `value` is a mean over cases, or None after a stop in mid-round.
    stopped: Omitted[bool] = None


@dataclass(frozen=True, kw_only=True)
class BarResult(Measurement, Explained):
    """What a bar asks, what was measured, and whether that is enough."""

    name: str
    per: str
    verdict: Verdict
    at_least: Omitted[float] = None
    at_most: Omitted[float] = None
    max_misses: Omitted[int] = None
    confidence: Omitted[float] = None
    bound: Omitted[float] = None


@dataclass(frozen=True)
class Origins:
    """Recall, by where the findings came from. Each is None if there are none such."""

    real: Rate | None  # all but the plants. The next two are its parts.
    self_drafted: Rate | None
    not_self_drafted: Rate | None
    planted: Rate | None
    twins_flagged: int  # answers to the plants' unedited twins that raise an issue at the same place,
    twins: int  # of so many


@dataclass(frozen=True)
class Missed:
    case_id: str
    what: str
    misses: int
    total: int
    unanswered: int


@dataclass(frozen=True)
class JudgeGrade:
    judge: str
    failure_type: str
    labels: int
    groups_with_a_miss: int
    catches_misses: float | None
    bound: float
    required: float
    validated: bool


@dataclass(frozen=True, kw_only=True)
class RateBar(BarResult, Rate):
    misses: int
    missed: list[Missed]
    more_missed: Omitted[int] = None  # how many entries `missed` leaves out
    round: Omitted[int] = None  # that settled it, in a run that stopped early
    rerun_turns: Omitted[float] = None  # the chance that a rerun of the same system gives the other verdict


@dataclass(frozen=True, kw_only=True)
class JudgedBar(RateBar):
    """One that rests on judges."""

    judges: list[JudgeGrade]
    corrected: float | None  # for their mistakes
    corrected_bound: Omitted[float]


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A trial, or a test of scores, that no bar tolerates."""

    case_id: Omitted[str] = None
    repeat: Omitted[int] = None
    outcome: Outcome
    messages: Prose[list[str]]


@dataclass(frozen=True)
class CaseSummary:
    case_id: str
    passed: int
    total: int
    rerun_interval: tuple[float, float] | None
    flaky: bool


@dataclass(frozen=True)
class FindingSummary:
    case_id: str
    finding_id: str
    failure_type: str
    severity: str
    description: str
    cost: float
    amount: float | None
    found: int
    total: int
    rerun_interval: tuple[float, float] | None
    flaky: bool
    causes: dict[MissCause, int]


@dataclass(frozen=True)
class TypeSummary:
    cost: float
    description: str


@dataclass(frozen=True)
class Weighted:
    """What an average repeat missed, of all there was to find."""

    missed: float
    total: float
    share: float
    left_out: int


@dataclass(frozen=True)
class Misses:
    total: int
    causes: dict[MissCause, int]
    by_cost: Weighted | None
    by_amount: Weighted | None


@dataclass(frozen=True)
class FalsePass:
    case_id: str
    expected_status: str
    count: int
    unanswered: int
    total: int


@dataclass(frozen=True)
class Statuses:
    """Expected against answered status. To abstain is not to be right, so it stands beside accuracy."""

    confusion: dict[str, dict[str, float]]
    per_status: dict[str, dict[str, float | None]]
    macro_f1: float | None
    accuracy: float | None
    abstention: float | None
    accuracy_when_decided: float | None


@dataclass(frozen=True)
class CauseCount:
    outcome: Outcome
    cause: str
    count: int
    case_id: str  # This and `detail` are of one example.
    detail: Prose[str]


@dataclass(frozen=True)
class Latency:
    median: float
    p95: float


@dataclass(frozen=True)
class Usage:
    calls: int
    judge_calls: int
    failed_attempts: int
    tokens: dict[str, int]  # empty if none were reported
    cost: float | None  # None unless that of every answered call is known
    known_cost: float
    pricing: list[str]
    latency: Latency | None
    models: list[str]
    addresses: list[str]  # of the servers that answered for the system
    doubtful_cost: Omitted[float] = None  # the most that failed calls, such as cut ones, may have added


@dataclass(frozen=True)
class Provenance:
    description: str
    provider: str
    transport: Prose[str]
    cloud: str
    addresses: list[str]
    model: str
    resolved_models: list[str]
    prompt: str
    # Matched: every system had all of a case's passages. End to end: its own retrieval chose them.
    evidence: Literal["matched", "end to end"]
    goldset_status: Literal["signed off", "fixture", "unsigned"]
    signature: SignOff | None
    labelled_by: str
    goldset_hash: str
    corpus_hash: str | None
    bars_file: str
    judges: dict[str, str]
    test_uses: int
    cautions: Worded

    @computed_field  # type: ignore[prop-decorator]
    @property
    def caution_codes(self) -> Prose[list[Reason]]:
        return self.cautions


@dataclass(frozen=True, kw_only=True)
class AgainstBaseline(SameCases, Explained):
    """The regression bar."""

    run: str
    system: str
    verdict: Verdict
    added: list[str]  # These cases are in only one of the two, and in no test.
    removed: list[str]


@dataclass(frozen=True, kw_only=True)
class GoldsetSummary(Explained):
    kind: Literal["goldset"] = "goldset"
    goldset: str
    system: str
    verdict: Verdict
    tests: list[str]
    assertions: list[str]
    repeats: int
    trials: dict[str, int]  # `planned`, each outcome, and `unasked` if any is
    not_tolerated: list[Failure]
    metrics: list[Rate]
    f1: float | None
    pass_hat_k: list[float]
    bars: list[JudgedBar | RateBar]
    baseline: AgainstBaseline | None
    kept_running: Omitted[list[str]] = None  # With --audit-stop-early: what kept cases from dropping out.
    failure_types: dict[str, TypeSummary]
    misses: Misses
    false_passes: list[FalsePass]
    statuses: Statuses | None
    causes: list[CauseCount]
    usage: Usage
    provenance: Provenance
    cases: list[CaseSummary]
    findings: list[FindingSummary]
    origins: Omitted[Origins] = None  # where it has plants, or findings that the system drafted
    drafts: Omitted[int] = None  # rows that were left out, since they have no labels yet

    @property
    def title(self) -> str:
        return result_title(self.goldset, self.system)

    @property
    def has_failures(self) -> bool:
        return bool(self.not_tolerated) or any(each.code is Why.ZERO_MISS_BROKEN for each in self.reasons)

    @property
    def unasked(self) -> int:
        return self.trials.get("unasked", 0)

    @property
    def planned_cases(self) -> int:
        """`cases` lacks those that were never asked. Only a whole run has any."""
        return self.trials["planned"] // self.repeats if self.unasked else len(self.cases)

    def overall(self, metric: str) -> Rate | None:
        return next((rate for rate in self.metrics if rate.metric == metric and not rate.where), None)

    @property
    def recall_by_type(self) -> list[Rate]:
        """Most costly first."""
        rates = [rate for rate in self.metrics if (rate.metric, *rate.where) == ("recall", "failure_type")]
        return sorted(rates, key=lambda rate: -self.failure_types[rate.where["failure_type"]].cost)


@dataclass(frozen=True, kw_only=True)
class ScoresSummary(Explained):
    kind: Literal["scores"] = "scores"
    name: str
    verdict: Verdict
    tests: list[str]
    not_tolerated: list[Failure]
    metrics: list[Measurement]
    bars: list[BarResult]
    required: list[Annotated[Bar, PlainSerializer(Bar.to_data)]]
    bars_file: str
    notes: Prose[list[str]]
    plots: list[Plot]
    inputs: list[ScoredFile]

    @property
    def title(self) -> str:
        return self.name

    @property
    def has_failures(self) -> bool:
        return bool(self.not_tolerated)


ResultSummary = GoldsetSummary | ScoresSummary


@dataclass(frozen=True, kw_only=True)
class Gate(Explained):
    passed: bool


@dataclass(frozen=True)
class StoppedEarly:
    calls: int  # one for each trial that was asked, without judges and retries
    planned: int


@dataclass(frozen=True)
class Reuse:
    run: str
    answers: int  # that were taken from it, the judges' too
    calls: int  # that were made for the rest


@dataclass(frozen=True)
class BaselineVerdict:
    run: str
    verdict: Verdict  # the worst of the results' regression bars


@dataclass(frozen=True, kw_only=True)
class Summary(Explained):
    """Its reasons are those of the whole run. Each result has its own too."""

    format: int = FORMAT
    run: str
    note: str
    verdict: Verdict
    started: str
    resumed: int
    replay_of: str | None
    reuse: Reuse | None
    stopped: StoppedEarly | None
    baseline: BaselineVerdict | None
    merged_from: list[str]
    split: str | None
    shard: tuple[int, int] | None
    commit: str | None
    dirty: bool | None
    versions: dict[str, str]
    results: list[ResultSummary]
    gate: Gate | None

    @property
    def goldsets(self) -> list[GoldsetSummary]:
        return [each for each in self.results if isinstance(each, GoldsetSummary)]

    @property
    def scores(self) -> list[ScoresSummary]:
        return [each for each in self.results if isinstance(each, ScoresSummary)]

    def of(self, plan: ResultPlan) -> GoldsetSummary:
        return next(e for e in self.goldsets if (e.goldset, e.system) == (plan.goldset, plan.system))

    @property
    def of_drafts(self) -> bool:
        return any(each.code is Why.DRAFTS_ONLY for each in self.reasons)

    @property
    def shut(self) -> bool:
        return self.gate is not None and not self.gate.passed

    @property
    def failed(self) -> bool:
        """Whether the process must not exit 0. A subset has no verdict, but its misses still fail it."""
        return self.verdict.fails or self.shut or any(result.has_failures for result in self.results)
