"""What a result's calls took: tokens, money and time."""

from collections import Counter
from math import ceil, fsum
from typing import Any


class Usage:
    def __init__(self) -> None:
        self._calls = Counter[str]()
        self._tokens = Counter[str]()
        self._costs: list[float] = []
        self._waits: list[float] = []
        self._pricing: set[str] = set()
        self._models: set[str] = set()

    def add(self, attempt: dict[str, Any]) -> None:
        kind = "failed" if "error" in attempt else "judge" if "judge" in attempt else "own"
        self._calls[kind] += 1
        if kind == "failed":
            return
        self._tokens.update(attempt.get("usage") or {})
        self._pricing.add(attempt.get("pricing") or "")
        if attempt.get("cost") is not None:
            self._costs.append(attempt["cost"])
        if kind == "own":
            self._models.add(attempt.get("model") or "")
            self._waits += [attempt["latency"]] if "latency" in attempt else []

    def to_data(self) -> dict[str, Any]:
        """The cost is None unless that of every answered call is known."""
        answered, waits = self._calls["own"] + self._calls["judge"], sorted(self._waits)
        latency = waits and {
            "median": waits[(len(waits) - 1) // 2],
            "p95": waits[ceil(0.95 * len(waits)) - 1],
        }
        return {
            "calls": answered,
            "judge_calls": self._calls["judge"],
            "failed_attempts": self._calls["failed"],
            "tokens": dict(self._tokens),
            "cost": fsum(self._costs) if answered and len(self._costs) == answered else None,
            "known_cost": fsum(self._costs),
            "pricing": sorted(self._pricing - {""}),
            "latency": latency or None,
            "models": sorted(self._models - {""}),
        }
