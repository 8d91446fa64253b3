"""Ending a `trial.run` that hangs. It stays in the test's thread, to which its fixtures may be bound."""

import asyncio
import contextlib
import faulthandler
import signal
import sys
import threading
from collections.abc import Awaitable, Iterator
from functools import cache
from typing import Any

_AGAIN_EVERY, _TO_EXIT = 0.2, 5  # seconds


class TimedOut(BaseException):
    """No `Exception`, which the application's own retries would swallow."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Windows has no such signal. If the timer is taken, as by pytest-timeout, that limit holds."""
    rang = False

    def ring(*_: object) -> None:
        nonlocal rang
        rang = True
        raise TimedOut

    in_main = threading.current_thread() is threading.main_thread()
    if sys.platform == "win32" or seconds <= 0 or not in_main or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    before = signal.signal(signal.SIGALRM, ring)
    # Again and again, since a bare `except` swallows it, and a thread pool waits for its workers.
    signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN_EVERY)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before or signal.SIG_DFL)
        if rang:
            _do_not_wait_at_exit()
    if rang:  # What it returned after that is a fallback, and no answer.
        raise TimedOut


@cache
def _do_not_wait_at_exit() -> None:
    """Python waits for ever for a thread that is stuck. This shows where it is, and exits with 1."""
    register = vars(threading)["_register_atexit"]  # No public hook comes before that wait.
    register(lambda: faulthandler.dump_traceback_later(_TO_EXIT, exit=True, file=2))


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
