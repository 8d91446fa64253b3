"""One system's calls: admitted, timed, retried, priced and put on record."""

import asyncio
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_auditevals.dispatch.budget import Budget, Ceiling
from pytest_auditevals.dispatch.caching import Prefix, Warming, Warmth
from pytest_auditevals.dispatch.cost import Pricing
from pytest_auditevals.dispatch.estimate import expected_tokens
from pytest_auditevals.dispatch.flow import Flow, Priority, backoff
from pytest_auditevals.dispatch.health import Health
from pytest_auditevals.dispatch.ledger import Ledger
from pytest_auditevals.dispatch.outbox import Outbox
from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.schema.events import Answered, Attempt, Call, Failed, Response, SentRequest
from pytest_auditevals.schema.outcomes import Cause
from pytest_auditevals.systems.code import CodeHashes
from pytest_auditevals.systems.lifeline import lifeline
from pytest_auditevals.systems.opened import opened_files
from pytest_auditevals.systems.providers import open_provider
from pytest_auditevals.systems.providers.base import CallFailed, Outgoing
from pytest_auditevals.systems.request import Ask
from pytest_auditevals.systems.secrets import redact
from pytest_auditevals.wording import dollars


@dataclass
class Shared:
    """What all the systems of a run have in common."""

    ledger: Ledger
    outbox: Outbox
    budget: Budget
    code: CodeHashes
    systems_folder: Path
    concurrency: int
    in_flight: set[asyncio.Task[Any] | None] = field(default_factory=set)
    slowest: float = 0.0  # of the answers in this sitting
    dropping: bool = False  # The run is lost, so no more trials are begun.

    @cached_property
    def slots(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(self.concurrency)


@dataclass
class Prepared:
    """What the repeats of one request share. It is built when the first of them is due."""

    caller: "Caller"
    ask: Ask
    priority: Priority
    prefixes: list[Prefix] = field(default_factory=list)

    @cached_property
    def outgoing(self) -> Outgoing:
        cached = [len(prefix.texts) - 1 for prefix in self.prefixes]
        body, capped = self.caller.provider.body(self.ask, cached), self.caller.shared.budget.cap is not None
        return Outgoing(self.ask, self.caller.ceiling.limited(body) if capped else body)

    @cached_property
    def stored(self) -> str:
        return self.caller.shared.ledger.store_request(SentRequest(self.ask.parts, self.outgoing.body))

    @cached_property
    def tokens(self) -> int:
        return sum(expected_tokens(self.ask)) if self.ask.config.tokens_per_minute else 0


class Caller:
    def __init__(self, name: str, config: SystemConfig, shared: Shared, *, has_answered: bool) -> None:
        self.name, self.config, self.shared = name, config, shared
        self.provider = open_provider(config, shared.systems_folder)
        self.pricing = Pricing(config)
        # Under a spend cap, the first answer shows how many tokens a call takes.
        self.flow = Flow(config, shared.concurrency, first_alone=shared.budget.cap is not None)
        self.ceiling = Ceiling(config, self.pricing)
        self._health, self._warmth, self._turn = Health(has_answered=has_answered), Warmth(), asyncio.Lock()
        # A Python function that timed out is still running.
        self._retries = 0 if config.spec.is_code else config.retries
        self._in_flight, self._quiet_until, self._gave_up = 0, 0.0, False

    async def call(self, request: Prepared, call: Call) -> Answered:
        """The attempt that got a reply. `call` says which trial it is for. Raises `CallFailed`."""
        while True:
            call.attempt += 1
            outcome = await self._try(request, call)
            if isinstance(outcome, Answered):
                return outcome
            if not outcome.retry or call.attempt > self._retries:
                raise outcome
            await asyncio.wait([self._health.given_up], timeout=backoff(call.attempt, outcome))

    async def _try(self, request: Prepared, call: Call) -> Answered | CallFailed:
        """Returns the failure of a call that was made, and raises that of one which may not be."""
        claim = await self._take_slot(request, call)
        try:
            call.request = request.stored
            held = await self._take_turn(request, call)
            try:
                claim.sent()
                return await self._send(request, call, held)
            finally:
                self.shared.slots.release()
                self.shared.budget.release(held)
        finally:
            claim.release()
            self.flow.slots.release()

    async def _take_slot(self, request: Prepared, call: Call) -> Warming:
        """While another call warms a prefix, the slot is left to one that needs no such wait."""
        while True:
            self._check(call)
            await self.flow.slots.acquire(request.priority)
            if (warming := self._warmth.pending(request.prefixes)) is None:
                return self._warmth.claim(request.prefixes)
            self.flow.slots.release()
            await warming.wait()

    async def _take_turn(self, request: Prepared, call: Call) -> float:
        """Wait until every limit allows the call at once. Returns the dollars held for it."""
        shared = self.shared
        async with self._turn:
            while True:
                self._check(call)
                await self._health.decided.wait()
                if (delay := self.flow.delay()) > 0:
                    await asyncio.wait([self._health.given_up], timeout=delay)
                    continue
                most = 0.0 if shared.budget.cap is None else self.ceiling.of(request.outgoing)
                await shared.budget.wait_for(most)
                await shared.slots.acquire()
                ended = shared.outbox.stopped or self._health.given_up.done() or self._is_dropped(call)
                held_up = self.flow.delay() > 0 or not self._health.decided.is_set()
                if not (ended or held_up or (most and most > shared.budget.room())):
                    shared.budget.hold(most)
                    self.flow.started(request.tokens)
                    return most
                shared.slots.release()

    def _is_dropped(self, call: Call) -> bool:
        return self.shared.dropping and not call.judge and call.attempt == 1

    def _check(self, call: Call) -> None:
        self.shared.outbox.check()
        if self._is_dropped(call):
            raise CallFailed(Cause.UNASKED)
        self._health.check()

    async def _send(self, request: Prepared, call: Call, held: float) -> Answered | CallFailed:
        call.started, start, task = round(time.time(), 3), time.monotonic(), asyncio.current_task()
        outcome: Response | CallFailed
        outcome = CallFailed("interrupted", "the run ended before the reply came", maybe_billed=True)
        self.shared.ledger.at_stake(held)
        self.shared.in_flight.add(task)
        self._in_flight += 1
        try:
            async with asyncio.timeout(self.config.timeout):
                outcome = await self.provider.call(request.outgoing, call.trial.repeat)
        except TimeoutError:
            detail = f"no reply in {self.config.timeout:g} s"
            outcome = CallFailed(Cause.TIME_OUT, detail, "passing", maybe_billed=True)
        except CallFailed as failed:
            outcome = failed
        finally:
            self.shared.in_flight.discard(task)
            self._in_flight -= 1
            call.latency = round(time.monotonic() - start, 4)
            # Even with no cap, since a resumed run may have one.
            doubtful = isinstance(outcome, CallFailed) and outcome.maybe_billed and self.config.spec.is_model
            most = self.ceiling.of(request.outgoing) if doubtful and not held else held
            attempt = self.record(call, outcome, self.pricing, most)
            self.shared.ledger.at_stake(-held)
        if isinstance(outcome, CallFailed):
            self._failed(outcome, request.ask.case_id, start, call.attempt)
            return outcome
        assert isinstance(attempt, Answered)
        self._answered(request, attempt, call.latency)
        return attempt

    def record(self, call: Call, outcome: Response | CallFailed, pricing: Pricing, held: float) -> Attempt:
        """A call whose cost is not known counts as the `held` that it may have cost."""
        lifeline.beat()  # Beside busy threads, one turn of the loop can take long.
        shared, spent = self.shared, 0.0
        attempt: Attempt
        if isinstance(outcome, CallFailed):
            outcome.detail = redact.detail(outcome.detail)
            attempt = Failed(**vars(call), error=outcome.cause, detail=outcome.detail, raw=outcome.raw)
            attempt.retry_after, attempt.request_id = outcome.wait, outcome.request_id
            attempt.cost_at_most = held if outcome.maybe_billed else 0
        else:
            outcome.address = self.provider.address
            cost, basis = pricing.of(outcome)
            attempt = Answered(**vars(call), **vars(outcome), cost=cost, pricing=basis)
            attempt.cost_at_most, spent = held if cost is None else 0, attempt.spent
            if (code := self.provider.code(shared.code)) is not None:
                opened = (
                    opened_files.since_last_asked((*call.trial[:2], call.judge))
                    if self.config.callable
                    else {}
                )
                attempt.code = shared.ledger.store_code(code | opened if opened else code)
        shared.budget.spent += spent or attempt.cost_at_most
        return shared.ledger.write(attempt)

    def _answered(self, request: Prepared, response: Response, latency: float) -> None:
        self.shared.slowest = max(self.shared.slowest, latency)
        self.flow.answered()
        self._health.answered()
        if self._health.all_cut_off(request.ask.case_id, response):
            self.shared.outbox.stop(
                f"{self.name}: its first replies were all cut off at the output limit, which reasoning "
                f"counts against. Raise `{self.config.limit_field}` in its params, or lower its effort, and "
                "start a new run. --audit-resume goes on as it is."
            )
        self.ceiling.note_cost(response.reported_cost or 0)
        budget = self.shared.budget
        if budget.cap is not None and self.config.spec.is_code and response.reported_cost:
            self.flow.one_at_a_time()  # Nothing bounds what its next call costs.
            if budget.spent > budget.cap:
                self.shared.outbox.notice(
                    f"{self.name}: a call cost more than any before it, so {dollars(budget.spent)} is spent "
                    f"under a cap of {dollars(budget.cap)}"
                )
        if usage := response.usage:
            self.flow.count_tokens(usage.input + usage.output - request.tokens)
            self.ceiling.learn(request.outgoing, usage)

    def _failed(self, failed: CallFailed, case_id: str, start: float, number: int) -> None:
        self.flow.failed(failed, start)
        # In a pause the calls take turns, so the system may use up its retries long before any one call does.
        last_try = max(number, self.flow.slowdowns) > self._retries
        self._health.failed(failed, case_id, start, last_try=last_try)
        if not self._in_flight:
            self._health.none_in_flight()
        if self._health.given_up.done():
            why = self._health.given_up.result()
            self.stop_if_fatal(why)
            if not (self._gave_up or self.shared.outbox.stopped):
                self._gave_up = True
                self.shared.outbox.notice(f"{self.name}: giving up, since {why.detail}")
        elif failed.retry and failed.wait and start >= self._quiet_until:
            self._quiet_until = time.monotonic() + 30
            wait = f"{round(failed.wait, 1):g} s"
            self.shared.outbox.notice(f"{self.name}: {failed.cause}: waiting {wait}, as Retry-After asks")
        self.stop_if_fatal(failed)

    def stop_if_fatal(self, failed: CallFailed) -> None:
        if failed.kind == "fatal":
            self.shared.outbox.stop(f"{self.name}: {failed.cause}: {failed.detail}")
