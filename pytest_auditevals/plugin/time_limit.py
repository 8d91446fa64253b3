"""Ending a `trial.run` that hangs. It stays in the test's thread, to which its fixtures may be bound."""

import asyncio
import contextlib
import signal
import sys
import threading
from collections.abc import Awaitable, Iterator
from typing import Any


class TimedOut(BaseException):
    """No `Exception`, which the application's own retries would swallow."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Windows has no such signal. If the timer is taken, as by pytest-timeout, that limit holds."""

    def ring(*_: object) -> None:
        raise TimedOut

    in_main = threading.current_thread() is threading.main_thread()
    if sys.platform == "win32" or seconds <= 0 or not in_main or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before or signal.SIG_DFL)


async def within(seconds: float, awaitable: Awaitable[Any]) -> Any:
    try:
        asyncio.get_running_loop()
    except RuntimeError:  # The test runs under trio.
        return await awaitable
    try:
        async with asyncio.timeout(seconds if seconds > 0 else None) as limit:
            return await awaitable
    except TimeoutError:
        if limit.expired():
            raise TimedOut from None
        raise
