"""One system's calls: retried, timed, priced and put on record."""

import asyncio
import json
import random
import time
from pathlib import Path
from typing import Any

from pytest_auditevals.dispatch.cost import price
from pytest_auditevals.dispatch.ledger import Attempt, Ledger
from pytest_auditevals.systems.code import CodeHashes
from pytest_auditevals.systems.config import SystemConfig
from pytest_auditevals.systems.providers import open_provider
from pytest_auditevals.systems.providers.base import CallFailed
from pytest_auditevals.systems.request import Ask


class Caller:
    def __init__(self, config: SystemConfig, folder: Path, ledger: Ledger, code: CodeHashes) -> None:
        self._config, self._ledger, self._code = config, ledger, code
        self._provider = open_provider(config, folder)
        getattr(self._provider, "client", None)  # A missing key is refused before any call.
        self._requests: dict[tuple[str, ...], str] = {}
        self._code_stored: tuple[dict[str, str], str] | None = None

    async def call(self, ask: Ask, repeat: int, about: dict[str, Any]) -> Attempt:
        """The attempt that got a reply. `about` says which trial it is for. Raises `CallFailed`."""
        if (key := (ask.case_id, *ask.parts.values())) not in self._requests:
            self._requests[key] = self._ledger.store_request(ask.parts, self._provider.body(ask))
        number = 0
        while True:
            number += 1
            attempt = {
                **about,
                "request": self._requests[key],
                "attempt": number,
                "started": round(time.time(), 3),
            }
            start = time.perf_counter()
            try:
                try:
                    async with asyncio.timeout(self._config.timeout):
                        response = await self._provider.call(ask, repeat)
                except TimeoutError:
                    retry = self._config.provider != "python"  # Its thread is still running.
                    raise CallFailed(
                        "time-out", f"no reply in {self._config.timeout:g} s", retry=retry
                    ) from None
            except CallFailed as failed:
                latency = round(time.perf_counter() - start, 4)
                self._ledger.write(
                    {**attempt, "latency": latency, "error": failed.cause, "detail": failed.detail}
                )
                if not failed.retry or number > self._config.retries:
                    raise
                await asyncio.sleep(min(0.5 * 2 ** (number - 1), 30) * random.uniform(0.5, 1))
                continue
            attempt["latency"] = round(time.perf_counter() - start, 4)
            attempt |= {name: value for name, value in vars(response).items() if value not in (None, "")}
            if response.usage:
                attempt["cost"] = price(self._config, response.model, response.usage)
            if function := getattr(self._provider, "function", None):
                attempt["code"] = self._store_code(function)
            return self._ledger.write(attempt)

    def _store_code(self, function: object) -> str:
        hashes = self._code.behind(function)
        if self._code_stored is None or self._code_stored[0] is not hashes:
            self._code_stored = hashes, self._ledger.run.store(json.dumps(hashes, sort_keys=True))
        return self._code_stored[1]
