"""From markers to items, and from the items that pytest kept to what the run selects."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks
from pydantic import BaseModel

from pytest_auditevals.errors import InputError, some
from pytest_auditevals.goldset.model import Case
from pytest_auditevals.plugin.project import Project, Suite
from pytest_auditevals.record.header import ScoredPlan
from pytest_auditevals.systems.config import SystemConfig

_COPY = "__pytest_repeat_step_number"  # pytest-repeat's parameter. Its copies of an item are one trial.


@dataclass(frozen=True, eq=False)
class Target:
    """What a marker names."""

    suite: Suite
    system: str | None  # None: the test calls `trial.run`
    base: str | None = None  # the marker's system, where --audit-system replaced it
    config: SystemConfig | None = None


@dataclass(frozen=True, slots=True)
class Slot:
    """An item's parameter."""

    target: Target
    case: Case
    repeat: int

    def __repr__(self) -> str:
        return f"<{self.case.id}, repeat {self.repeat}>"


class Selected(BaseModel):
    path: str
    goldset_hash: str
    system: str
    base: str | None
    own: bool
    items: dict[str, tuple[str, str, int]] = {}  # by node id: the test, the case and the repeat
    skipped: dict[str, tuple[str, str, int]] = {}  # The same, for items that a marker skips on their own.


class Selection(BaseModel):
    """What a process that collected tells the coordinator."""

    results: list[Selected]
    scored: dict[str, ScoredPlan]  # by node id
    partial: list[str]
    problems: list[str]
    collection_failed: bool
    relevant: bool  # False: every goldset test was deselected, so the user is after other tests.


def find_slot(item: pytest.Item) -> Slot | None:
    slot = item.callspec.params.get("trial") if hasattr(item, "callspec") else None
    return slot if isinstance(slot, Slot) else None


def name_of_test(item: Any) -> str:
    """The item's node id without its trial."""
    ids = list(item.callspec._idlist[1:])
    extra = "-".join(ids[:-1] if _COPY in item.callspec.params else ids)
    return f"{item.parent.nodeid}::{item.originalname}" + (f"[{extra}]" if extra else "")


class Collection:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.partial: list[str] = []
        self.skipped: set[str] = set()  # node ids
        self._problems: list[str] = []
        self._suites: dict[str, Suite] = {}  # by the goldset's name
        self._users: dict[tuple[str, str], tuple[str, SystemConfig | None]] = {}
        self._in_other_shards: list[pytest.Item] = []

    def slot_of(self, item: pytest.Item) -> Slot:
        if (slot := find_slot(item)) is None:
            pytest.fail(
                "The fixtures case, repeat and trial need @pytest.mark.goldset on the test.", pytrace=False
            )
        return slot

    def parametrize(self, metafunc: pytest.Metafunc) -> list[str]:
        """Returns the providers that the test needs."""
        try:
            targets = self._targets(metafunc.definition)
        except InputError as error:
            self._problems += error.problems
            return []
        slots = [
            Slot(target, case, repeat)
            for target in targets
            for case in target.suite.goldset.cases
            for repeat in range(1, target.suite.repeats + 1)
        ]
        ids = ["-".join(filter(None, [s.case.id, f"r{s.repeat}", s.target.system])) for s in slots]
        if "trial" not in metafunc.fixturenames:
            metafunc.fixturenames.append("trial")
        metafunc.parametrize("trial", slots, indirect=True, ids=ids)
        return [target.config.provider for target in targets if target.config]

    def _targets(self, test: pytest.Item) -> list[Target]:
        (node, marker), *outer = test.iter_markers_with_node("goldset")
        if any(other is node for other, _ in outer):
            raise InputError(f"{test.nodeid}: has two goldset markers. Write a test for each goldset.")
        try:
            path, named = _marker_arguments(*marker.args, **marker.kwargs)
        except TypeError:
            usage = '@pytest.mark.goldset("goldsets/name", system="name")'
            raise InputError(f"{test.nodeid}: write the marker as {usage}.") from None
        suite = self.project.suite(path)
        if (twin := self._suites.setdefault(suite.goldset.name, suite)) is not suite:
            raise InputError(f"{twin.path} and {suite.path} have one name. Set `name` in a manifest.")
        if not named:
            return [Target(suite, None)]
        targets = {}
        for base in named:
            for name in self.project.options.systems or [base]:
                config = self.project.system(suite, name, base)
                self._check_one_user(test, suite, name, config)
                targets[name] = Target(suite, name, base, config)
        return list(targets.values())

    def _check_one_user(self, test: pytest.Item, suite: Suite, name: str, config: SystemConfig) -> None:
        file = test.nodeid.partition("::")[0]
        first, first_config = self._users.setdefault((suite.path, name), (file, config))
        if first != file:
            raise InputError(
                f"{first} and {file} both test {name} on {suite.path}. Put those tests in one file, so "
                "that running one file cannot leave out assertions."
            )
        if first_config != config:
            raise InputError(
                f"{file}: {name} would replace two different systems. Define each in the systems file."
            )

    def keep_shard(self, items: list[pytest.Item]) -> None:
        """Cases are dealt out in the order of their ids, so that a case's repeats and tests stay together."""
        if not (shard := self.project.options.shard):
            return
        index, shards = shard
        own = {
            name: set(sorted(suite.goldset.by_id)[index - 1 :: shards])
            for name, suite in self._suites.items()
        }
        kept: list[pytest.Item] = []
        for item in items:
            slot = find_slot(item)
            if slot:
                here = slot.case.id in own[slot.target.suite.goldset.name]
            else:
                here = index == 1 or not item.get_closest_marker("scored")
            (kept if here else self._in_other_shards).append(item)
        items[:] = kept
        self.project.config.hook.pytest_deselected(items=self._in_other_shards)

    def select(
        self,
        session: pytest.Session,
        reports: list[pytest.CollectReport],
        lost: list[tuple[pytest.Collector, str]],
    ) -> Selection:
        """`reports` are of all that was collected, and `lost` the goldset tests' files that were not."""
        results: dict[tuple[str, str], Selected] = {}
        scored: dict[str, ScoredPlan] = {}
        skipped = [file.nodeid for file, outcome in lost if outcome == "skipped"]
        self.skipped = {item.nodeid for item in session.items if _is_eval(item) and _skipped_by_marker(item)}
        running = {
            name_of_test(item)
            for item in ((*session.items, *self._in_other_shards) if self.skipped else ())
            if find_slot(item) and not _skipped_by_marker(item)
        }
        for item in session.items:
            slot = find_slot(item)
            if item.nodeid in self.skipped and not (slot and name_of_test(item) in running):
                skipped.append(name_of_test(item) if slot else item.nodeid)
            elif slot:
                self._add(results, item, slot)
            elif item.get_closest_marker("scored"):
                scored |= self._scored(item)
            else:
                self._check_unmarked(item)
        self.partial = self._partial(session, reports, skipped)
        self._check_bars_used()
        self._check_systems_used(results)
        # Plugins shuffle items. Systems keep the order in which they were named, which `compare` goes by.
        named = {key: i for i, key in enumerate(self._users)}
        return Selection(
            results=[
                results[key] for key in sorted(results, key=lambda key: (named.get(key, len(named)), key))
            ],
            scored=dict(sorted(scored.items())),
            partial=self.partial,
            problems=self._problems,
            collection_failed=any(report.failed for report in reports),
            relevant=bool(results or scored or skipped or lost or self._problems),
        )

    def _check_unmarked(self, item: pytest.Item) -> None:
        if item.get_closest_marker("goldset") and not self._problems:
            self._problems.append(
                f"{item.nodeid}: the goldset marker works on plain pytest functions and classes, not on a "
                "unittest class or a single parameter. Move it to a plain test function."
            )

    def _add(self, results: dict[tuple[str, str], Selected], item: pytest.Item, slot: Slot) -> None:
        target, test = slot.target, name_of_test(item)
        suite, system = target.suite, target.system or test
        if (suite.path, system) not in results:
            results[suite.path, system] = Selected(
                path=suite.path,
                goldset_hash=suite.goldset.hash,
                system=system,
                base=target.base,
                own=not target.system,
            )
        selected = results[suite.path, system]
        (selected.skipped if item.nodeid in self.skipped else selected.items)[item.nodeid] = (
            test,
            slot.case.id,
            slot.repeat,
        )

    def _partial(
        self, session: pytest.Session, reports: list[pytest.CollectReport], skipped: list[str]
    ) -> list[str]:
        options, reasons = self.project.options, []
        kept = {_key(item) for item in (*session.items, *self._in_other_shards)}
        if left_out := {_key(item) for item in _every_item(reports) if _is_eval(item)} - kept:
            reasons.append(f"{len(left_out)} goldset items were deselected")
        elif self.project.config.getoption("lf", False):  # It drops whole files unseen.
            reasons.append("--lf chose the tests")
        if skipped:
            reasons.append(f"skipped whole: {some(dict.fromkeys(skipped))}")
        if options.split not in (None, "test"):
            reasons.append(f"only the {options.split} split ran")
        return reasons + [
            f"{name} ran {suite.repeats} of the {suite.bars.repeats} repeats that its bars ask for"
            for name, suite in self._suites.items()
            if suite.repeats < suite.bars.repeats
        ]

    def _scored(self, item: pytest.Item) -> dict[str, ScoredPlan]:
        (marker, *_), test = item.iter_markers("scored"), "::".join(_key(item))
        try:
            bars, name = _scored_arguments(*marker.args, **marker.kwargs)
        except TypeError:
            self._problems.append(f'{test}: write the marker as @pytest.mark.scored(bars="bars.yaml").')
            return {}
        bars_file = self.project.relative(Path(bars)) if bars else ""
        return {
            item.nodeid: ScoredPlan(
                test=test,
                name=name + item.name.removeprefix(getattr(item, "originalname", item.name))
                if name
                else test,
                bars_file=bars_file,
            )
        }

    def _check_systems_used(self, results: dict[tuple[str, str], Selected]) -> None:
        """Or a run of the tests' own applications would pass for a run of the system that was named."""
        named = self.project.options.systems
        if named and results and not self._users:
            self._problems.append(
                f"--audit-system replaces a marker's system, and these tests have none, so {some(named)} "
                "would never be called. Leave it out, or select tests whose marker has `system=`."
            )

    def _check_bars_used(self) -> None:
        bars = self.project.options.bars
        if (
            bars
            and self._suites
            and not self._problems
            and all(s.bars_path != bars for s in self._suites.values())
        ):
            self._problems.append(f"{bars}: belongs to a goldset that is not in this run. Select its tests.")


def _marker_arguments(path: Any, system: Any = None) -> tuple[Any, list[str]]:
    named = [] if system is None else [system] if isinstance(system, str) else list(system)
    if not all(isinstance(name, str) and name for name in named) or (system is not None and not named):
        raise TypeError
    return os.fspath(path), named


def _scored_arguments(bars: Any = "", *, name: str = "") -> tuple[str, str]:
    return os.fspath(bars), str(name)


def _is_eval(item: pytest.Item) -> bool:
    return bool(find_slot(item) or item.get_closest_marker("scored"))


def _key(item: pytest.Item) -> tuple[str, str]:
    """Not the node id, which plugins rewrite."""
    return item.parent.nodeid if item.parent else "", item.name


def _skipped_by_marker(item: pytest.Item) -> bool:
    try:
        return bool(evaluate_skip_marks(item) or ((xfail := evaluate_xfail_marks(item)) and not xfail.run))
    except (Exception, pytest.fail.Exception):
        return False  # The item's own set-up will report the broken condition.


def _every_item(reports: list[pytest.CollectReport]) -> Iterator[pytest.Item]:
    """With those in classes that a node id on the command line passed over."""
    opened = {report.nodeid for report in reports}
    nodes = [node for report in reports for node in report.result]
    while nodes:
        node = nodes.pop()
        if isinstance(node, pytest.Item):
            yield node
        elif isinstance(node, pytest.Class) and node.nodeid not in opened:
            nodes += node.collect()
