"""How fast one system is called: calls in flight, pauses, and limits per minute."""

import asyncio
import heapq
import random
import time
from itertools import count

from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.systems.providers.base import CallFailed

Priority = tuple[int, int]  # Lowest first: the tests wait for answers in this order.


def backoff(failures: int, failed: CallFailed) -> float:
    """Seconds before the next try. For a 429 they soon add up to the minute that most limits count in."""
    growth = 3 if failed.status == 429 else 2
    return failed.wait or min(0.5 * growth ** min(failures - 1, 10), 60.0) * random.uniform(0.6, 1)


class Slots:
    """A semaphore with a queue in order of priority, and a limit that can change."""

    def __init__(self, limit: float) -> None:
        self.limit, self.taken = limit, 0
        self._queue: list[tuple[Priority, int, asyncio.Future[None]]] = []
        self._order = count()

    async def acquire(self, priority: Priority) -> None:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (priority, next(self._order), turn))
        self._admit()
        await turn

    def release(self) -> None:
        self.taken -= 1
        self._admit()

    def _admit(self) -> None:
        while self._queue and self.taken + 1 <= self.limit:
            if not (turn := heapq.heappop(self._queue)[2]).done():
                self.taken += 1
                turn.set_result(None)


class Flow:
    def __init__(self, config: SystemConfig, most: int, *, first_alone: bool) -> None:
        self._config, self._most, self._first_alone = config, most, first_alone
        self.slots = Slots(1 if first_alone else most)
        self.paused_until = 0.0
        self._next_request = self._next_tokens = self._slowed_at = 0.0
        self.slowdowns = 0  # since the last answer

    def delay(self) -> float:
        """Seconds until a call may start."""
        return max(self.paused_until, self._next_request, self._next_tokens) - time.monotonic()

    def started(self, tokens: int) -> None:
        """Calls are spread evenly over the minute, since providers also count over shorter spans."""
        now = time.monotonic() - 0.02  # A timer that woke late must not lower the rate.
        if per_minute := self._config.requests_per_minute:
            self._next_request = max(self._next_request, now) + 60 / per_minute
        self._next_tokens = max(self._next_tokens, now)
        self.count_tokens(tokens)

    def count_tokens(self, tokens: int) -> None:
        if per_minute := self._config.tokens_per_minute:
            self._next_tokens += 60 * tokens / per_minute

    def answered(self) -> None:
        """A quarter more calls in flight with each round of answers."""
        self.slots.limit = self._most if self._first_alone else min(self.slots.limit + 0.25, self._most)
        self._first_alone, self.slowdowns = False, 0

    def one_at_a_time(self) -> None:
        self.slots.limit = self._most = 1

    def failed(self, failed: CallFailed, started: float) -> None:
        """Calls that were already in flight when the limit fell do not lower it again."""
        now, pause = time.monotonic(), failed.wait
        if failed.kind == "busy" and started > self._slowed_at:  # Windows' clock ticks only every 16 ms.
            limit = self.slots.limit  # A lone call, as warms a cache, says little of how many would fit.
            self.slots.limit = max(1, limit / 4, 0.7 * min(limit, self.slots.taken))
            if self.slowdowns:
                pause = backoff(self.slowdowns, failed)
            self._slowed_at, self.slowdowns = now, self.slowdowns + 1
        if failed.retry:
            self.paused_until = max(self.paused_until, now + pause)
