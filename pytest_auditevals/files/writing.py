"""Writing that survives a kill: whole files, and append-only JSON Lines."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.text import shown


def write_file(path: Path, content: str | bytes) -> None:
    """Replace the file in one step, so that a reader never sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(content.encode("utf-8", "replace") if isinstance(content, str) else content)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


class Log:
    """An append-only JSON Lines file. Each line reaches the system before `append` returns."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)
        self._drop_half_line()

    def _drop_half_line(self) -> None:
        """A kill or a full disk can leave half a line, which the next line must not be glued to."""
        if self._file.seek(0, os.SEEK_END):
            self._file.seek(-1, os.SEEK_END)
            if self._file.read(1) != b"\n":
                self._file.seek(0)
                self._file.truncate(self._file.read().rfind(b"\n") + 1)

    def append(self, line: str) -> None:
        data = line.encode() + b"\n"
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError:
            self._drop_half_line()
            raise

    def close(self) -> None:
        self._file.close()


def read_log(path: Path) -> Iterator[dict[str, Any]]:
    """The whole lines of a log. A last line with no end was never finished, and is not an entry."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.endswith(b"\n") and not line.isspace():
                try:
                    yield json.loads(line.decode())
                except ValueError:
                    raise InputError(f"{shown(path)}:{number}: damaged. Restore it from a copy.") from None
