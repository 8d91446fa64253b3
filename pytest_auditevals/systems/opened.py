"""The project's files that the user's code opens, such as a prompt: they are as much the system as it is.

This is loaded before any conftest, so it imports little.
"""

import contextlib
import os
import re
import stat
import sys
import threading
from pathlib import Path
from types import FrameType
from typing import Any

from pytest_auditevals.files.hashing import CHANGED, WRITTEN, hash_data, hash_file

_RUNS_THE_USERS_CODE = re.compile(
    r"pytest_auditevals\.(systems\.code|systems\.providers\.python|plugin\.own_system)"
)
_NOT_THE_USERS = ("pytest_auditevals", "_pytest", "pluggy", "coverage", "linecache")
_NOT_DATA = re.compile(r"\.pyc?$|[\\/](site-packages|__pycache__|\.git|\.auditevals|\.\w*cache)[\\/]")
_VARIABLE = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^"'\r\n]*)""", re.MULTILINE)
_WRITING = os.O_WRONLY | os.O_RDWR
Stamp = tuple[int, int, int] | None


class _OpenedFiles:
    def __init__(self) -> None:
        self._root: str | None = None
        self._lock = threading.Lock()
        self._hashes: dict[str, str] = {}  # as each file was when it was first opened
        self._stamps: dict[str, Stamp] = {}
        self._news: list[tuple[str, str]] = []
        self._told: dict[object, int] = {}

    def watch(self, root: Path) -> None:
        if self._root is None:
            sys.addaudithook(_audit)
        self._root, self._hashes, self._news, self._told = f"{root}{os.sep}", {}, [], {}
        self._stamps = {}

    def since_last_asked(self, asker: object) -> dict[str, str]:
        """Hashes by path from the root. Only the new, or each answer would list the earlier ones'."""
        news = self._news[(start := self._told.get(asker, 0)) :]
        self._told[asker] = start + len(news)
        return dict(news)

    def note(self, name: object, *, written: bool) -> None:
        if not (self._root and isinstance(name, str | bytes | os.PathLike)):
            return
        with contextlib.suppress(OSError, ValueError):  # The code's own call will say what is wrong.
            file = os.path.abspath(os.fsdecode(name))  # noqa: PTH100
            if self._hashes.get(file) == WRITTEN or not self._in_project(file):
                return
            now = stamp(Path(file))
            is_news = written or now != self._stamps.get(file)
            if is_news and self._by_the_user(sys._getframe(2)):
                digest = WRITTEN if written else hash_source(Path(file)) if now else CHANGED
                self._stamps[file] = now
                with self._lock:  # Another thread may have written the file while it was being hashed.
                    if (known := self._hashes.get(file)) not in (digest, WRITTEN):
                        self._hashes[file] = digest = CHANGED if known and not written else digest
                        self._news.append((Path(file.removeprefix(self._root)).as_posix(), digest))

    def _in_project(self, file: str) -> bool:
        assert self._root
        return file.startswith(self._root) and not _NOT_DATA.search(file, len(self._root) - 1)

    def _by_the_user(self, frame: FrameType | None) -> bool:
        """A library opens files for whoever called it."""
        while frame:
            module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
            if module.partition(".")[0] in _NOT_THE_USERS:
                return bool(_RUNS_THE_USERS_CODE.fullmatch(module))
            if self._in_project(file.removesuffix(".py")):
                return True
            frame = frame.f_back
        return True


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event == "open":
        opened_files.note(args[0], written=bool(args[2] & _WRITING))
    elif event == "os.rename":
        opened_files.note(args[1], written=True)


def stamp(path: Path) -> Stamp:
    """Cheaper than a hash, and another whenever that is. None if there is no such file."""
    try:
        found = path.stat()
    except OSError:
        return None
    return (found.st_mtime_ns, found.st_ctime_ns, found.st_size) if stat.S_ISREG(found.st_mode) else None


def hash_source(path: Path) -> str:
    """Of a file behind a system. The keys in a .env file may be replaced, and are not to be shown."""
    if not (path.name.startswith(".env") or path.suffix == ".env"):
        return hash_file(path)
    from pytest_auditevals.systems.secrets import keys_of_variable, redact

    settings = []
    for name, value in _VARIABLE.findall(path.read_text("utf-8-sig", "replace")):
        redact.add(*keys_of_variable(name, value))
        settings.append((name, redact(value)))
    return hash_data(settings)


opened_files = _OpenedFiles()
