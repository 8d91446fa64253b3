"""What a result's calls took: tokens, money and time."""

from collections import Counter
from collections.abc import Iterable
from math import ceil, fsum

from pytest_auditevals.schema.events import Attempt, Failed
from pytest_auditevals.schema.summary import Latency, Usage


def usage_of(attempts: Iterable[Attempt]) -> Usage:
    meter = Meter()
    for attempt in attempts:
        meter.add(attempt)
    return meter.usage()


class Meter:
    def __init__(self) -> None:
        self._answered = self._by_judges = self._failed = 0
        self._tokens = Counter[str]()
        self._costs: list[float] = []
        self._doubtful: list[float] = []
        self._waits: list[float] = []
        self._pricing: set[str] = set()
        self._models: set[str] = set()
        self._addresses: set[str] = set()

    def add(self, attempt: Attempt) -> None:
        if isinstance(attempt, Failed):
            self._failed += 1
            self._doubtful.append(attempt.cost_at_most)
            return
        self._answered += 1
        self._tokens.update(vars(attempt.usage) if attempt.usage else {})
        self._pricing.add(attempt.pricing)
        if attempt.cost is not None:
            self._costs.append(attempt.cost)
        if attempt.judge:
            self._by_judges += 1
        else:
            self._models.add(attempt.model)
            self._addresses.add(attempt.address)
            self._waits += [] if attempt.wait is None else [attempt.wait]

    def usage(self) -> Usage:
        waits, known = sorted(self._waits), fsum(self._costs)
        latency = Latency(waits[(len(waits) - 1) // 2], waits[ceil(0.95 * len(waits)) - 1]) if waits else None
        return Usage(
            calls=self._answered,
            judge_calls=self._by_judges,
            failed_attempts=self._failed,
            tokens=dict(self._tokens),
            cost=known if 0 < self._answered == len(self._costs) else None,
            known_cost=known,
            pricing=sorted(self._pricing - {""}),
            latency=latency,
            models=sorted(self._models - {""}),
            addresses=sorted(self._addresses - {""}),
            doubtful_cost=fsum(self._doubtful) or None,
        )
