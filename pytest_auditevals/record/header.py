"""run.json: what a run set out to do, and with what."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict

from pytest_auditevals.systems.reply import TrialId

FORMAT = 1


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


class ResultPlan(_Recorded):
    """One goldset against one system."""

    goldset: str
    system: str
    path: str  # of the goldset, from the rootdir
    snapshot: str  # the input that holds the rows that ran
    goldset_hash: str
    config: dict[str, Any] | None  # None: the tests call `trial.run`
    prompt: str = ""  # its version, where a prompt is sent
    judges: dict[str, dict[str, Any]] = {}
    bars: dict[str, Any] | None = None
    bars_file: str = ""
    repeats: int
    # By test and case, the repeats that were selected. pytest-repeat's copies are listed again.
    items: dict[str, dict[str, list[int]]]
    skipped: dict[str, dict[str, list[int]]] = {}  # The same, for items skipped on their own: errors.
    # What stood beside the goldset when the run began: its signature, its judges' grades, its test uses.
    standing: dict[str, Any] = {}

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
    bars: dict[str, Any] | None = None
    bars_file: str = ""


class Sitting(_Recorded):
    """One pytest process that worked on the run. Resuming adds another."""

    started: str
    command: list[str]
    versions: dict[str, str]
    commit: str | None
    dirty: bool | None


class Header(_Recorded):
    format: int = FORMAT
    id: str
    options: Options
    results: list[ResultPlan]
    scored: list[ScoredPlan] = []
    partial: list[str] = []  # The ways in which the user chose a subset, but for the shard.
    sittings: list[Sitting]
    test_files: dict[str, str] = {}  # SHA-256, by path from the rootdir
    lock: str | None = None  # the SHA-256 of audit.lock, under --audit-gate
    replay_of: str | None = None
    merged_from: list[str] = []
