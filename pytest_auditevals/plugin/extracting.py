"""Documents are read by the pytest process. An xdist worker asks it for those that are not kept."""

import contextlib
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pytest
from pydantic import TypeAdapter

from pytest_auditevals.files.extraction import Extractor, progress_line
from pytest_auditevals.files.paths import path_from
from pytest_auditevals.files.reader import DocumentFile, Extracted, Refusal

_json = cache(TypeAdapter)


class Extracting:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._root = config, config.rootpath
        self._channel = getattr(config, "workerinput", {}).get("auditevals_documents")
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        progress = progress_line(self._write, live=bool(terminal and terminal.isatty()))
        self.extract = Extractor(self._root, progress, self._ask if self._channel else None)
        self._lock, self._replies = threading.Lock(), dict[bytes, bytes]()
        self._shown = False

    def _write(self, text: str) -> None:
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write("\n" * (not self._shown) + text, flush=True)  # after "collecting ..."
            self._shown = True

    def _ask(self, jobs: Sequence[DocumentFile]) -> list[Extracted]:
        """Paths start at the rootdir, since a worker may be on another machine."""
        assert self._channel
        asked = [replace(job, path=Path(path_from(self._root, job.path))) for job in jobs]
        self._channel.send(_json(list[DocumentFile]).dump_json(asked))
        extracted: list[Extracted] = _json(list[Extracted]).validate_json(self._channel.receive())
        return extracted

    def serve(self, channel: Any, request: bytes) -> None:
        """The controller's end. Every worker asks the same, each in a thread of its own."""
        with self._lock:
            if request not in self._replies:
                asked = _json(list[DocumentFile]).validate_json(request)
                try:
                    extracted = self.extract([replace(job, path=self._root / job.path) for job in asked])
                except Exception as error:  # No worker may be left waiting.
                    extracted = [Refusal([f"the documents could not be read: {error!r}"])] * len(asked)
                self._replies[request] = _json(list[Extracted]).dump_json(extracted)
        with contextlib.suppress(OSError):  # The worker died. xdist reports that.
            channel.send(self._replies[request])
