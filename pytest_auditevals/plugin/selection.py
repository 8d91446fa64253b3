"""From the items that pytest kept to what the run selects, and in which ways that is only a part."""

import dis
import inspect
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks
from pydantic import BaseModel

from pytest_auditevals.errors import some
from pytest_auditevals.plugin.collection import Collection, Slot, find_slot, name_of_test
from pytest_auditevals.schema.header import ScoredPlan
from pytest_auditevals.schema.reasons import Reason, Why

_MARKERS = ("goldset", "scored")


class Selected(BaseModel):
    path: str
    goldset_hash: str
    system: str
    base: str | None
    own: bool
    has_plain_assert: bool = False
    items: dict[str, tuple[str, str, int]] = {}  # by node id: the test, the case and the repeat
    skipped: dict[str, tuple[str, str, int]] = {}  # The same, for items that a marker skips on their own.


class Selection(BaseModel):
    """What a process that collected tells the coordinator."""

    results: list[Selected]
    goldsets: list[str]  # the paths of all that a collected test names, even in another shard
    scored: dict[str, ScoredPlan]  # by node id
    files: list[str]  # those behind every marked test that was collected, and those that were lost
    partial: list[Reason]
    problems: list[str]
    collection_failed: bool
    relevant: bool  # False: every goldset test was deselected, so the user is after other tests.


def select(
    collection: Collection,
    items: list[pytest.Item],
    reports: list[pytest.CollectReport],
    lost: dict[str, str],
) -> Selection:
    """`reports` are of all that was collected. `lost` has the outcome of each file of evals that was not."""
    results: dict[tuple[str, str], Selected] = {}
    scored: dict[str, ScoredPlan] = {}
    problems, chosen = collection.problems, [*items, *collection.in_other_shards]
    collected = [item for item in _every_item(reports) if _is_eval(item)]
    skipped = [nodeid for nodeid, outcome in lost.items() if outcome == "skipped"]
    skipped += [] if problems else _passed_over(reports, collected)
    collection.skipped = {item.nodeid for item in chosen if _is_eval(item) and _skipped_by_marker(item)}
    running = {
        name_of_test(item) for item in chosen if find_slot(item) and item.nodeid not in collection.skipped
    }
    for item in items:
        slot, is_skipped = find_slot(item), item.nodeid in collection.skipped
        if is_skipped and not (slot and name_of_test(item) in running):
            skipped.append(name_of_test(item) if slot else item.nodeid)
        elif slot:
            _add(results, item, slot, is_skipped)
        elif item.get_closest_marker("scored"):
            scored |= _scored(collection, item)
        elif item.get_closest_marker("goldset") and not problems:
            problems.append(
                f"{item.nodeid}: the goldset marker works on plain pytest functions and classes, not on a "
                "unittest class or a single parameter. Move it to a plain test function."
            )
    left_out = {_key(item) for item in collected} - {_key(item) for item in chosen}
    collection.partial = _partial(collection, len(left_out), skipped)
    if not problems and (results or scored):
        problems += _idle_options(collection, list(results.values()))
    # Plugins shuffle items. Systems keep the order in which they were named, which `compare` goes by.
    named = {key: i for i, key in enumerate(collection.users)}
    return Selection(
        results=[results[key] for key in sorted(results, key=lambda key: (named.get(key, len(named)), key))],
        goldsets=sorted(suite.path for suite in collection.suites.values()),
        scored=dict(sorted(scored.items())),
        files=sorted({*map(collection.project.relative, (*_files_behind(collected), *map(Path, lost)))}),
        partial=collection.partial,
        problems=problems,
        collection_failed=any(report.failed for report in reports),
        relevant=bool(results or scored or skipped or lost or problems),
    )


def _add(results: dict[tuple[str, str], Selected], item: pytest.Item, slot: Slot, skipped: bool) -> None:
    target, test = slot.target, name_of_test(item)
    suite, system = target.suite, target.system or test
    if (key := (suite.path, system)) not in results:
        results[key] = Selected(
            path=suite.path,
            goldset_hash=suite.goldset.hash,
            system=system,
            base=target.base,
            own=not target.system,
        )
    if slot.repeat == 1 and item.config.getoption("audit_stop_early"):
        results[key].has_plain_assert |= _has_plain_assert(getattr(item, "function", None))
    listed = results[key].skipped if skipped else results[key].items
    listed[item.nodeid] = test, slot.case.id, slot.repeat


@cache
def _has_plain_assert(function: Any) -> bool:
    """No bar tolerates one that fails, and one that holds leaves no trace. A helper's cannot be seen."""
    steps = dis.get_instructions(inspect.unwrap(function)) if inspect.isroutine(function) else ()
    return any("AssertionError" in step.argrepr or step.opname == "LOAD_ASSERTION_ERROR" for step in steps)


def _scored(collection: Collection, item: pytest.Item) -> dict[str, ScoredPlan]:
    marker, test = next(item.iter_markers("scored")), "::".join(_key(item))
    try:
        bars, name = _scored_arguments(*marker.args, **marker.kwargs)
    except TypeError:
        collection.problems.append(f'{test}: write the marker as @pytest.mark.scored(bars="bars.yaml").')
        return {}
    parameters = "".join(item.name.partition("[")[1:])
    bars_file = collection.project.relative(Path(bars)) if bars else ""
    return {item.nodeid: ScoredPlan(test=test, name=name + parameters if name else test, bars_file=bars_file)}


def _files_behind(items: list[pytest.Item]) -> Iterator[Path]:
    """A test may be imported or inherited from another file."""
    for item in _one_of_each_test(items):
        yield item.path
        modules = map(inspect.getmodule, (getattr(item, "function", None), *_classes(item)))
        yield from (Path(file) for each in modules if (file := getattr(each, "__file__", None)))


def _one_of_each_test(items: list[pytest.Item]) -> list[pytest.Item]:
    return [*{(item.parent, getattr(item, "originalname", "")): item for item in items}.values()]


def _scored_arguments(bars: Any = None, *, name: str | None = None) -> tuple[str, str]:
    return os.fspath(bars or ""), str(name or "")


def _partial(collection: Collection, deselected: int, skipped: list[str]) -> list[Reason]:
    project, reasons = collection.project, []
    if project.options.draft:
        return [Why.DRAFTS_ONLY()]
    if deselected:
        reasons.append(Why.DESELECTED(count=deselected))
    elif project.config.getoption("lf", False):  # It drops whole files unseen.
        reasons.append(Why.LAST_FAILED())
    if skipped:
        reasons.append(Why.SKIPPED_WHOLE(tests=[*dict.fromkeys(skipped)]))
    if (split := project.options.split) and split != "test":
        reasons.append(Why.ONE_SPLIT(split=split))
    return reasons + [
        Why.FEW_REPEATS(goldset=name, ran=suite.repeats, asked=suite.bars.repeats)
        for name, suite in collection.suites.items()
        if suite.repeats < suite.bars.repeats
    ]


def _idle_options(collection: Collection, results: list[Selected]) -> Iterator[str]:
    """An option that did nothing would let the run pass for one that it is not."""
    options = collection.project.options
    if options.systems and not collection.users:
        yield (
            "--audit-system replaces a marker's system, and these tests have none, so "
            f"{some(options.systems)} would never be called. Leave it out, or select tests that have one."
        )
    if options.bars and all(suite.bars_path != options.bars for suite in collection.suites.values()):
        yield f"{options.bars}: applies to no goldset in this run. Select its tests, or leave it out."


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


def _passed_over(reports: list[pytest.CollectReport], collected: list[pytest.Item]) -> list[str]:
    """Marked functions and classes that pytest takes for no test: a name like `check_x`, an `__init__`."""
    read = {report.nodeid for report in reports if report.passed and report.result}
    modules = [
        n for report in reports for n in report.result if isinstance(n, pytest.Module) and n.nodeid in read
    ]
    tests = _one_of_each_test(collected)
    taken = {id(each) for item in tests for each in (getattr(item, "function", None), *_classes(item))}
    return [
        f"{module.nodeid}::{name} (pytest does not collect it)"
        for module in modules
        for name, found in vars(module.obj).items()
        if (inspect.isfunction(found) or inspect.isclass(found)) and found.__module__ == module.obj.__name__
        if id(found) not in taken and _is_marked(found)
    ]


def _classes(item: pytest.Item) -> list[type]:
    return [base for node in item.listchain() if isinstance(node, pytest.Class) for base in node.obj.__mro__]


def _is_marked(found: object) -> bool:
    own = vars(found).get("pytestmark", [])
    methods = filter(inspect.isfunction, vars(found).values()) if inspect.isclass(found) else ()
    marks = own if isinstance(own, list) else [own]
    return any(mark.name in _MARKERS for mark in marks) or any(map(_is_marked, methods))
