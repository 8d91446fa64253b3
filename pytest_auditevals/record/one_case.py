"""A run as if it had only one case, so that a look at it does not read the others."""

import json
from collections.abc import Iterator
from typing import BinaryIO

from pytest_auditevals.errors import InputError, only, suggest
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.record.run import Run
from pytest_auditevals.schema.header import Items


class OneCase(Run):
    """For reading only. The end of the case's id will do, if no other id has it."""

    def __init__(self, run: Run, case_id: str, system: str | None, goldset: str | None) -> None:
        super().__init__(run.folder)
        id = run.header.id
        plans = only(run.header.results, f"the run {id} has no", goldset=goldset, system=system)
        ids = {id for plan in plans for cases in (plan.items | plan.skipped).values() for id in cases}
        meant = [case_id] if case_id in ids else sorted(id for id in ids if id.endswith(case_id))
        if len(meant) != 1:
            raise InputError(f"the run {id} has no case {case_id!r}. {suggest(case_id, meant or ids)}")
        self._case_id = meant[0]
        own = [
            p.model_copy(update={"items": self._own(p.items), "skipped": self._own(p.skipped)}) for p in plans
        ]
        self.header = run.header.model_copy(update={"results": [p for p in own if p.items or p.skipped]})

    def _own(self, items: Items) -> Items:
        id = self._case_id
        return {test: {id: cases[id]} for test, cases in items.items() if id in cases}

    def goldset(self, snapshot: str) -> Goldset:
        if snapshot not in self._goldsets:
            self._goldsets[snapshot] = Goldset.from_snapshot(self.input(snapshot), self._case_id)
        return self._goldsets[snapshot]

    def _lines(self, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
        starts = [json.dumps([p.goldset, p.system, self._case_id])[:-1].encode() for p in self.header.results]
        wanted = json.dumps(self._case_id).encode()
        return (
            (n, line) for n, line in enumerate(file, 1) if wanted in line and any(s in line for s in starts)
        )
