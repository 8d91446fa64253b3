"""A sitting of the dispatcher: checking that the run can be done, starting its work, and ending it."""

import asyncio
import contextlib
import importlib
import json
import time
from collections.abc import Coroutine
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pytest_auditevals.dispatch.budget import Budget
from pytest_auditevals.dispatch.calls import Caller, Shared
from pytest_auditevals.dispatch.fetching import Fetcher
from pytest_auditevals.dispatch.judges import Judges
from pytest_auditevals.dispatch.landing import land
from pytest_auditevals.dispatch.ledger import Ledger
from pytest_auditevals.dispatch.outbox import Outbox
from pytest_auditevals.dispatch.replies import Replies
from pytest_auditevals.dispatch.resume import cannot_resume
from pytest_auditevals.dispatch.reuse import Reusable
from pytest_auditevals.dispatch.submissions import Submissions
from pytest_auditevals.errors import InputError, refuse, some
from pytest_auditevals.record.run import Run
from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.schema.messages import (
    Drop,
    Due,
    End,
    Estimates,
    Job,
    LookUp,
    Progress,
    Submit,
    ToDispatcher,
)
from pytest_auditevals.schema.providers import PROVIDERS
from pytest_auditevals.systems.code import CodeHashes, changed_code, describe_crash
from pytest_auditevals.systems.lifeline import lifeline
from pytest_auditevals.systems.opened import opened_files
from pytest_auditevals.systems.prompt import JUDGE_SCHEMA
from pytest_auditevals.systems.secrets import redact


class Dispatcher:
    def __init__(self, job: Job, outbox: Outbox) -> None:
        """Raises `InputError`, before any call, if the run cannot be done."""
        self._job, self._outbox, options = job, outbox, job.header.options
        run = Run(Path(job.folder))
        self._lock, self._landing = FileLock(run.folder / ".lock"), run.folder / ".landing"
        self._take_lock()
        opened_files.watch(Path(job.root))
        root, replayed = Path(job.root), Run(Path(job.replay)) if job.replay else None
        reusable = Reusable(Run(root / options.reuse), job.header, root) if options.reuse else None
        self._ledger = ledger = Ledger(run, replayed, reusable, outbox)
        budget, code = Budget(options.own_cap, ledger.cost + ledger.doubtful), CodeHashes(Path(job.root))
        self._shared = Shared(ledger, outbox, budget, code, Path(job.systems_folder), options.concurrency)
        self._answering = {attempt.asked for attempt in ledger.answered.values()}
        self._callers: dict[str, Caller] = {}
        self._fetchers: list[Fetcher] = []
        self._judges: dict[str, Judges] = {}
        for plan in job.header.results:
            goldset = replace(run.goldset(plan.snapshot), path=Path(job.root, plan.path))
            callers = {name: self._caller(name, config) for name, config in plan.judges.items()}
            judges = self._judges[plan.goldset] = Judges(goldset, callers, ledger)
            if plan.config is not None:
                caller = self._caller(plan.system, plan.config)
                self._fetchers.append(Fetcher(plan, goldset, caller, judges, len(self._fetchers)))
        if not job.replay:
            problems = [*self._changes(), *(self._connect() or self._moved()), *self._uncappable()]
            if reusable:  # An address is known only once its provider has connected.
                reusable.forget_moved(self._addresses())
            for fetcher in self._fetchers:
                fetcher.plan_calls()
            refuse([*problems, *self._use_batches()])
        if any(fetcher.pays for fetcher in self._fetchers):
            ledger.reserve_room()
        self._replies = Replies(ledger, outbox)
        self._submissions = Submissions(ledger, outbox, self._replies, self._judges)
        self._tasks: set[asyncio.Task[None]] = set()

    def _take_lock(self) -> None:
        while not self._lock.is_locked:
            try:
                self._lock.acquire(timeout=8)
            except Timeout:
                if not self._landing.exists():  # A killed run's dispatcher may still be landing its calls.
                    raise InputError(
                        f"the run {self._job.header.id} is in use by another process. Wait for it to end."
                    ) from None
        self._landing.unlink(missing_ok=True)

    def _caller(self, name: str, config: SystemConfig) -> Caller:
        """A system has one set of limits, however many goldsets it answers or judges."""
        if (key := json.dumps([name, config.to_data()])) not in self._callers:
            redact.watch(*config.key_variables)
            self._callers[key] = Caller(name, config, self._shared, has_answered=name in self._answering)
        return self._callers[key]

    def _changes(self) -> list[str]:
        """Answers of two different systems must not be counted as one's."""
        changes = []
        fetchers = {(fetcher.plan.goldset, fetcher.plan.system): fetcher for fetcher in self._fetchers}
        for (trial, question), attempt in self._ledger.answered.items():
            if not question and (fetcher := fetchers.get((trial.goldset, trial.system))):
                parts = self._ledger.changed_parts(attempt, fetcher.ask(trial.case_id).parts)
                changes += [f"the {part} of {trial.system}" for part in parts]
        if changed := changed_code(Path(self._job.root), self._ledger.run.code(self._ledger.code)):
            changes.append(f"the code in {some(changed)}")
        return [cannot_resume(f"{change} changed") for change in changes]

    def _connect(self) -> list[str]:
        uses = [(fetcher.caller, fetcher.system.schema) for fetcher in self._fetchers]
        uses += [(caller, JUDGE_SCHEMA) for each in self._judges.values() for caller in each.callers.values()]
        problems = []
        for caller, schema in uses:
            try:
                caller.provider.connect(schema)
            except InputError as error:
                problems += [f"{caller.name}: {problem}" for problem in error.problems]
        return problems

    def _addresses(self) -> dict[str, str]:
        return {caller.name: caller.provider.address for caller in self._callers.values()}

    def _moved(self) -> list[str]:
        """An address may come from the environment, where no setting shows that it changed."""
        now = self._addresses()
        then = {(each.asked, each.address) for each in self._ledger.answered.values()}
        return [
            cannot_resume(f"the address of {name} changed from {address} to {now[name]}")
            for name, address in sorted(then)
            if address and now.get(name, address) != address
        ]

    def _uncappable(self) -> list[str]:
        callers = self._callers.values() if self._shared.budget.cap is not None else ()
        return [
            f"--audit-max-cost cannot limit {caller.name}, {why}"
            for caller in callers
            if (why := caller.ceiling.unknown)
        ]

    def _use_batches(self) -> list[str]:
        if not self._job.header.options.batch:
            return []
        models = [fetcher.caller.config for fetcher in self._fetchers if fetcher.caller.config.spec.is_model]
        if not models or not all(config.batches for config in models):
            able = some(name for name, spec in PROVIDERS.items() if spec.batches)
            return [
                f"--audit-batch needs systems with the provider {able}, on no cloud but azure. Leave it out."
            ]
        for fetcher in self._fetchers:
            if fetcher.pays:
                fetcher.use_batches()
        return []

    def start(self) -> None:
        configs = [caller.config for caller in self._callers.values()]
        if any(config.callable for config in configs):
            lifeline.allow(max(config.timeout for config in configs))
        for fetcher in () if self._job.header.in_rounds else self._fetchers:
            self._spawn(fetcher.run(self._replies))
        self._spawn(self._report())

    def receive(self, message: LookUp | Submit | Due | Drop) -> None:
        if isinstance(message, Due):
            for fetcher in self._fetchers:
                self._spawn(fetcher.run_due(message.trials, self._replies))
        elif isinstance(message, Drop):
            self._shared.dropping = True
        else:
            self._spawn(self._submissions.serve(message))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):  # No item may be left waiting.
                self._outbox.stop(f"the dispatcher failed: {describe_crash(error)}")

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)

    async def _report(self) -> None:
        fetchers, ledger = self._fetchers, self._ledger
        total = sum(fetcher.total for fetcher in fetchers)
        recorded = sum(not question for _, question in ledger.answered)
        if paying := [fetcher for fetcher in fetchers if fetcher.pays]:
            # The price list takes a while to load, which the first calls need not wait for.
            await asyncio.to_thread(importlib.import_module, "genai_prices.data")
        self._outbox.send(Estimates([fetcher.estimate() for fetcher in paying]))
        start = time.monotonic()
        while total and not self._outbox.stopped:
            await asyncio.sleep(0.5)
            done, now = sum(fetcher.done for fetcher in fetchers), time.monotonic()
            cost = ledger.cost if ledger.cost or not ledger.unpriced else None
            paused = max(0, *(caller.flow.paused_until - now for caller in self._callers.values()))
            left = (total - done) * (now - start) / (done - recorded) if done > recorded else None
            self._outbox.send(Progress(done, total, len(self._shared.in_flight), cost, paused, left))

    async def finish(self, end: End, later: asyncio.Queue[ToDispatcher]) -> None:
        """Queued calls are dropped."""
        self._outbox.stopped = self._outbox.stopped or "the run ended"
        await asyncio.sleep(0)  # An output that was just submitted goes on record.
        with contextlib.suppress(OSError):
            self._landing.touch()
        await land(self._shared, end, later)
        self._ledger.close()
        self._landing.unlink(missing_ok=True)
