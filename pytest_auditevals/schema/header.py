"""run.json: what a run set out to do, and with what."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from pytest_auditevals.schema.bars import Bars
from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.schema.outcomes import TrialId
from pytest_auditevals.schema.reasons import Reason
from pytest_auditevals.schema.regression import Baseline
from pytest_auditevals.stats.agreement import Graded
from pytest_auditevals.wording import result_title

FORMAT = 2
Items = dict[str, dict[str, list[int]]]  # by test and case, the repeats
# Settings go on record as they were typed, without defaults.
_Config = Annotated[SystemConfig, PlainSerializer(SystemConfig.to_data)]
StoredBars = Annotated[Bars, PlainSerializer(Bars.to_data)]


class _Recorded(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Options(_Recorded):
    """The choices on the command line that decide which trials run, and how."""

    repeats: int | None = None
    systems: list[str] = []
    split: str | None = None
    shard: tuple[int, int] | None = None
    bars: str | None = None  # from the rootdir
    gate: bool = False
    concurrency: int = 64
    max_cost: float | None = None
    batch: bool = False
    draft: bool = False  # The rows with no labels yet run, in place of the others.
    stop_early: bool = False
    reuse: str | None = None  # the folder of the run whose answers are taken, from the rootdir
    note: str = ""  # the user's own words for the run

    @property
    def own_cap(self) -> float | None:
        """Every shard is given the same command, and together they must not pass its cap."""
        return self.max_cost / self.shard[1] if self.max_cost and self.shard else self.max_cost


class SignOff(_Recorded):
    by: str
    at: str
    note: str


class JudgeStanding(_Recorded):
    fingerprint: str
    grades: dict[str, list[Graded]]  # by failure type


class Standing(_Recorded):
    """What stood beside the goldset when the run began."""

    signature: SignOff | None = None
    test_uses: int = 0
    judges: dict[str, JudgeStanding] = {}

    @property
    def fingerprints(self) -> dict[str, str]:
        return {name: judge.fingerprint for name, judge in self.judges.items()}


class ResultPlan(_Recorded):
    """One goldset against one system."""

    goldset: str
    system: str
    path: str  # of the goldset, from the rootdir
    snapshot: str  # the input that holds the rows that ran
    goldset_hash: str
    config: _Config | None  # None: the tests call `trial.run`
    prompt: str = ""  # its version, where a prompt is sent
    judges: dict[str, _Config] = {}
    bars: StoredBars | None = None
    bars_file: str = ""
    repeats: int
    items: Items  # those that were selected. pytest-repeat's copies are listed again.
    skipped: Items = {}  # those skipped on their own, which are errors
    cautions: list[Reason] = []  # what planning found, and the rest of the record does not show
    standing: Standing = Field(default_factory=Standing)
    baseline: Baseline | None = None
    has_plain_assert: bool = False  # in the code of one of its tests. Only --audit-stop-early looks.

    @property
    def title(self) -> str:
        return result_title(self.goldset, self.system)

    @property
    def answering(self) -> dict[str, SystemConfig | None]:
        """The system and its judges, by name."""
        return {**self.judges, self.system: self.config}

    def trials(self) -> Iterator[TrialId]:
        """Those that need an answer."""
        planned = (
            (case_id, repeat)
            for cases in self.items.values()
            for case_id in cases
            for repeat in cases[case_id]
        )
        return (TrialId(self.goldset, self.system, *each) for each in dict.fromkeys(planned))


class ScoredPlan(_Recorded):
    """One test that measures a table of scores."""

    test: str
    name: str
    bars: StoredBars | None = None
    bars_file: str = ""


class Sitting(_Recorded):
    """One pytest process that worked on the run. Resuming adds another."""

    started: str
    command: list[str]
    versions: dict[str, str]
    commit: str | None
    dirty: bool | None
    # Hashes of the variables that may choose a model for the user's code. None: not recorded.
    environment: dict[str, str] | None = None

    def changed_variables(self, other: "Sitting", configs: Iterable[SystemConfig | None]) -> list[str]:
        """Those that matter to these systems. Code, be it litellm's, can take its server from them unseen."""
        was, now = self.environment, other.environment
        indirect = any(c is None or (c.spec.through and not c.spec.is_recorded) for c in configs)
        if was is None or now is None or not indirect:
            return []
        return sorted(name for name in was.keys() | now if was.get(name) != now.get(name))


class Header(_Recorded):
    format: int = FORMAT
    id: str
    rules: int  # the version of the rules by which its answers were marked
    metrics: list[str]  # the built-in ones that it has. One that came later is not measured afterwards.
    options: Options
    results: list[ResultPlan]
    scored: list[ScoredPlan] = []
    partial: list[Reason] = []  # The ways in which the user chose a subset, but for the shard.
    left_out: list[Reason] = []  # goldsets with bars that lie beside those of the run
    sittings: list[Sitting]
    test_files: dict[str, str] = {}  # SHA-256, by path from the rootdir
    lock: str | None = None  # the SHA-256 of audit.lock, under --audit-gate
    replay_of: str | None = None
    reuse_of: str | None = None
    merged_from: list[str] = []

    @property
    def configs(self) -> list[SystemConfig | None]:
        """Of its systems and judges."""
        return [config for plan in self.results for config in plan.answering.values()]

    @property
    def in_rounds(self) -> bool:
        """A subset judges no bar, so nothing could settle it."""
        return self.options.stop_early and not self.partial
