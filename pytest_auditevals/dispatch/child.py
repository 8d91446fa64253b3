"""The coordinator's end of the dispatcher. Messages are JSON, one a line, over the child's pipes.

To the child:    {"start": job}, {"recorded": trial, ...}, {"submit": trial, ...}; end of file ends it.
From the child:  {"ready": true} or {"refused": problems}, then {"trial": trial, ...} as answers come,
                 {"call": n, "result": ...} for a message that had a `call`, and {"stopped": why}.
                 For the user: {"estimates": lines} once, {"progress": figures} and {"notice": text}.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from pathlib import Path
from typing import Any

from pytest_auditevals.errors import InputError
from pytest_auditevals.systems.reply import STOPPED, TrialId, error_reply

Respond = Callable[[Any], None]


class Child:
    def __init__(self, root: Path, preload: list[str], tell: Respond) -> None:
        """Starts the process, which imports the providers in `preload` while pytest is still collecting.

        `tell` gets the messages for the user, from another thread.
        """
        self._tell, self.estimates = tell, Future[list[str]]()
        self.stopped: list[str] = []  # Why the dispatcher gave up on the run, if it did.
        self._printed = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "pytest_auditevals.dispatch.main", *set(preload)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._printed,
            bufsize=1 << 16,
            cwd=root,
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(str(Path(each).absolute()) for each in sys.path),
            },
            start_new_session=True,  # Ctrl-C is for the coordinator, which lets paid calls land first.
        )
        self._ready: Future[list[str]] = Future()
        self._lock, self._write_lock, self._calls = threading.Lock(), threading.Lock(), count()
        self._replies: dict[TrialId, bytes] = {}  # As they came, which takes a quarter of the memory.
        self._waiting: dict[TrialId | int, list[Respond]] = {}
        self._closing = False
        self._no_more: dict[str, Any] | None = None  # The reply to every trial that has none yet.
        self._ended: dict[str, Any] | None = None
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def start(self, job: dict[str, Any]) -> None:
        """Hand over the run, and wait to hear that it can be done."""
        self._send({"start": job})
        if problems := self._ready.result():
            raise InputError(*problems)

    def ask(self, message: dict[str, Any], respond: Respond) -> None:
        """Answer an item's message, now or from another thread."""
        key = TrialId(*message["reply"]) if "reply" in message else next(self._calls)
        with self._lock:
            # Even in a run that has stopped, an output that an item submits goes on record.
            known = (self._replies.get(key) or self._no_more) if isinstance(key, TrialId) else self._ended
            if not known:
                self._waiting.setdefault(key, []).append(respond)
        if known:
            respond(json.loads(known) if isinstance(known, bytes) else known)
        elif isinstance(key, int):
            self._send({**message, "call": key})

    def close(self) -> str:
        """Queued calls are dropped, and those in flight get a moment to land. Ctrl-C again ends them.

        Returns what the process printed.
        """
        self._closing = True
        assert self._process.stdin
        with self._write_lock, contextlib.suppress(OSError):
            self._process.stdin.close()
        try:
            self._process.wait()
        except KeyboardInterrupt:
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                self._process.wait(5)
            self._process.kill()
            self._process.wait()
        self._reader.join(5)
        self._replies.clear()  # Scoring reads them from the record, and needs the memory.
        with self._printed as printed:
            printed.seek(0)
            return printed.read().decode(errors="replace")

    def _send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        # If the child is gone, the reader tells everyone who waits.
        with self._write_lock, contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def _read(self) -> None:
        assert self._process.stdout
        try:
            with self._process.stdout as lines:
                for line in lines:
                    if line.endswith(b"\n"):
                        self._receive(line)
        finally:
            self._end()

    def _receive(self, line: bytes) -> None:
        if "trial" in (message := json.loads(line)):
            self._deliver(TrialId(*message["trial"]), message, line)
        elif "call" in message:
            self._deliver(message["call"], message["result"])
        elif "stopped" in message:
            self.stopped.append(message["stopped"])
            self._release(TrialId)
        elif "estimates" in message:
            self.estimates.set_result(message["estimates"])
        elif "progress" in message or "notice" in message:
            self._tell(message)
        else:
            self._ready.set_result(message.get("refused", []))

    def _deliver(self, key: TrialId | int, value: Any, line: bytes = b"") -> None:
        with self._lock:
            if isinstance(key, TrialId):
                self._replies[key] = line
            waiting = self._waiting.pop(key, [])
        for respond in waiting:
            respond(value)

    def _end(self) -> None:
        if not self._closing and not self.stopped:
            self.stopped.append(
                f"the dispatcher process died with status {self._process.wait()}: see dispatcher.log"
            )
        self._release(object)
        for future in (self._ready, self.estimates):
            if not future.done():
                future.set_result([])

    def _release(self, kind: type) -> None:
        """Tell those who wait under a key of this kind, now or later, that nothing will come."""
        with self._lock:
            self._no_more = error_reply(STOPPED, self.stopped[0] if self.stopped else "the run ended")
            self._ended = self._no_more if kind is object else None
            waiting = [self._waiting.pop(key) for key in list(self._waiting) if isinstance(key, kind)]
        for respond in (each for listed in waiting for each in listed):
            respond(self._no_more)
