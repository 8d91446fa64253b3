"""What the dispatcher tells the coordinator. `child.py` lists the messages."""

import asyncio
import contextlib
import json
from typing import Any, BinaryIO

from pytest_auditevals.systems.providers.base import CallFailed
from pytest_auditevals.systems.reply import STOPPED
from pytest_auditevals.systems.secrets import Redactor


class Outbox:
    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe = pipe
        self._lines: list[str] = []
        self.redact = Redactor()
        self.stopped = ""  # Why no more calls may start.

    def send_line(self, line: str) -> None:
        """Lines go out together, once in each turn of the loop."""
        if not self._lines:
            asyncio.get_running_loop().call_soon(self.flush)
        self._lines.append(f"{line}\n")

    def send(self, **message: Any) -> None:
        self.send_line(json.dumps(message))

    def notice(self, text: str) -> None:
        self.send(notice=self.redact(text))

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        with contextlib.suppress(OSError):  # With the coordinator gone, answers still go on record.
            self._pipe.write("".join(lines).encode())
            self._pipe.flush()

    def stop(self, why: str) -> None:
        if not self.stopped:
            self.stopped = self.redact(why)
            self.send(stopped=self.stopped)

    def cannot_write(self, error: OSError) -> None:
        self.stop(f"the record cannot be written ({error}). Make room, and resume the run.")

    def check(self) -> None:
        if self.stopped:
            raise CallFailed(STOPPED, self.stopped)
