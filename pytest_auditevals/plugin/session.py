"""The hooks that every pytest run has. They bring in the rest of the plugin only when it is needed.

Three roles share the work. `collection` and `items` are in each process that runs tests. `coordinator` is in
the pytest process, or in xdist's controller. `link.py` joins them.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import re
import threading
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_auditevals.plugin.options import asks_for_a_run, clear_outputs, only_looking

if TYPE_CHECKING:
    from pytest_auditevals.plugin.collection import Collection
    from pytest_auditevals.plugin.coordinator import Coordinator
    from pytest_auditevals.plugin.dispatching import Dispatching
    from pytest_auditevals.plugin.items import Items
    from pytest_auditevals.plugin.project import Project


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self._worker: Any = getattr(config, "workerinput", None)
        self._collected: list[pytest.CollectReport] = []
        self._lost: dict[str, str] = {}
        self._shelved = False
        self._one_project = threading.Lock()
        self._selections: dict[object, str] = {}  # by xdist worker

    @cached_property
    def project(self) -> Project:
        from pytest_auditevals.plugin.project import Project

        return Project(self.config, (self._worker or {}).get("auditevals_options"))

    @cached_property
    def collection(self) -> Collection:
        from pytest_auditevals.plugin.collection import Collection

        watch_opened_files(self.config)
        return Collection(self.project)

    @cached_property
    def items(self) -> Items:
        from pytest_auditevals.plugin import link
        from pytest_auditevals.plugin.items import Items

        ask = (
            link.over_channel(self._worker["auditevals"])
            if self._worker
            else link.direct(self.dispatching.ask)
        )
        self.config.pluginmanager.register(items := Items(self.collection, ask), "auditevals-items")
        return items

    @cached_property
    def dispatching(self) -> Dispatching:
        from pytest_auditevals.plugin.dispatching import Dispatching

        return Dispatching(self.project)

    @cached_property
    def coordinator(self) -> Coordinator:
        from pytest_auditevals.plugin.coordinator import Coordinator

        coordinator = Coordinator(self.project, self.dispatching)
        self.config.pluginmanager.register(coordinator, "auditevals-coordinator")
        return coordinator

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if not self._worker and (asks_for_a_run(self.config) or self.config.getoption("audit_gate")):
            # Again: a plugin that only a conftest loads has had no earlier chance.
            clear_outputs(self.config.option, self.config.invocation_params.dir)
            _ = self.coordinator  # It has the last word, even if nothing is collected.
        if self.config.getoption("audit_stop_early") and self.config.getoption("maxschedchunk", 0) is None:
            self.config.option.maxschedchunk = 2  # Or xdist would hand a whole round to a few workers.

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # So that the trial is the first part of every item's id.
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, object, object]:
        if metafunc.definition.get_closest_marker("goldset"):
            with _collector_paused():
                providers = self.collection.parametrize(metafunc)
                if providers and not self._worker and not only_looking(self.config):
                    self.dispatching.warm_up(providers)
                    _ = self.coordinator  # It ends the dispatcher. Its imports overlap with the dispatcher's.
        return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)  # Innermost, to see the items before --lf drops any.
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        unwatched = isinstance(collector, pytest.Module) and _WATCHING not in self.config.stash
        if unwatched and _holds_evals(collector.path):
            watch_opened_files(self.config)
        report = yield
        self._collected.append(report)
        if not report.passed and _holds_evals(collector.path):
            self._lost[collector.nodeid] = report.outcome
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if "collection" in vars(self) or asks_for_a_run(self.config):
            self.collection.keep_drafts(items)
            self.collection.keep_shard(items)

    @pytest.hookimpl(tryfirst=True)  # Before xdist tells the controller that the worker is ready.
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        markers = (marker.name for item in session.items for marker in item.iter_markers())
        marked = "collection" in vars(self) or not {"goldset", "scored"}.isdisjoint(markers)
        if not (marked or self._lost or asks_for_a_run(self.config)):
            return
        from pytest_auditevals.plugin.selection import select

        selection = select(self.collection, session.items, self._collected, self._lost)
        if self.collection.in_rounds:  # Here, since no plugin that reorders items comes later.
            self.collection.sort_into_rounds(session.items)
        self._shelve_objects()
        if self.items and self._worker:
            self._worker["auditevals"].send([selection.model_dump_json()])  # A query comes as a bare line.
        else:
            self._selections[None] = selection.model_dump_json()

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        result = yield
        self.pytest_xdist_node_collection_finished(None)
        return result

    @pytest.hookimpl(wrapper=True, trylast=True)  # Inside pytest-cov's, which then gathers what was measured.
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        result = yield
        if "coordinator" in vars(self):
            self.coordinator.end_calls()
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None, object, object]:
        if "project" not in vars(self):
            return (yield)
        self._shelve_objects()
        with _collector_paused():
            return (yield)

    def _shelve_objects(self) -> None:
        """Collect the garbage, and spare the collector all that is left: items and reports live to the end.

        Otherwise pytest's own passes over them, as it exits, take a tenth of a run's time.
        """
        if self._shelved or not gc.get_freeze_count():  # What the user froze could not be told from ours.
            self._shelved = True
            gc.collect()
            gc.freeze()

    def release_objects(self) -> None:
        """pytest may have been called from a program that goes on."""
        if self._shelved:
            gc.unfreeze()
            atexit.unregister(gc.freeze)
            atexit.register(gc.freeze)  # Python's own last pass is as slow.

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel = node.workerinput["auditevals"] = node.gateway.newchannel()
        if any(map(self.config.getoption, ("audit_resume", "audit_replay", "audit_reuse"))):
            node.workerinput["auditevals_options"] = self.project.options.model_dump_json()

        def receive(message: str | list[str]) -> None:
            if isinstance(message, list):
                (self._selections[node],) = message
            else:
                from pytest_auditevals.plugin import link

                link.serve(self.dispatching.ask, channel, message)

        channel.setcallback(receive)
        documents = node.workerinput["auditevals_documents"] = node.gateway.newchannel()

        def read_documents(request: bytes) -> None:
            with self._one_project:  # Each worker's requests come in a thread of their own.
                extracting = self.project.extracting
            extracting.serve(documents, request)

        documents.setcallback(read_documents)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: object) -> None:
        if selection := self._selections.pop(node, None):
            self.coordinator.begin(selection)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Importing, and reading a goldset or a record, make many objects and next to no garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def watch_opened_files(config: pytest.Config) -> None:
    """For `trial.run`. From the first sign of a goldset, since code may read its prompt as it is imported."""
    from pytest_auditevals.systems.opened import opened_files

    if _WATCHING not in config.stash:
        config.stash[_WATCHING] = True
        opened_files.watch(config.rootpath)


def _holds_evals(path: Path) -> bool:
    """Of a file or folder that could not be imported, so that only its text can tell."""
    signs = rb"mark\.(goldset|scored)\b|\btrial\.(observe\(|assert_(status|citations|recall|zero_miss))"
    files = path.rglob("*.py") if path.is_dir() else [path]
    return any(
        re.search(signs, file.read_bytes()) for file in files if file.suffix == ".py" and file.is_file()
    )


_WATCHING = pytest.StashKey[bool]()
SESSION = pytest.StashKey[Session]()
