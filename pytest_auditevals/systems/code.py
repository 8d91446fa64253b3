"""The user's own code: finding it by name, and knowing when it has changed."""

import importlib
import os
import sys
from pathlib import Path
from typing import Any

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.hashing import hash_file


def load_object(name: str, folder: Path) -> Any:
    """`module:attribute`, from beside the systems file or from anywhere that Python imports."""
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise InputError(f"{name!r} is not of the form module:name, as in checklist:review.")
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        found: Any = importlib.import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"cannot load {name!r} ({type(error).__name__}: {error}). Put {module}.py beside the systems "
            "file, or install it, and check that it imports."
        ) from None
    return found


class CodeHashes:
    """The hashes of the project's modules that this process has loaded, by path from the root."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._seen: set[str] = set()
        self._packages: set[str] = set()
        self._count = 0
        self._hashes: dict[str, str] = {}

    def behind(self, function: object) -> dict[str, str]:
        """Cheap to call after each use of `function`, which may import more as it runs."""
        package = (getattr(function, "__module__", None) or "").partition(".")[0]
        if package not in self._packages:
            self._packages.add(package)
            self._seen, self._count = set(), 0
        if self._count != len(sys.modules):
            loaded = sys.modules.copy()
            self._count = len(loaded)
            self._hashes = self._hashes | dict(
                filter(None, (self._hash(n, loaded[n]) for n in loaded.keys() - self._seen))
            )
            self._seen.update(loaded)
        return self._hashes

    def _hash(self, name: str, module: object) -> tuple[str, str] | None:
        file, package = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
        if not isinstance(file, str) or package in ("pytest_auditevals", "__main__"):
            return None
        in_project = file.startswith(f"{self._root}{os.sep}") and "site-packages" not in file
        if not (in_project or package in self._packages) or not Path(file).is_file():
            return None
        return Path(os.path.relpath(file, self._root)).as_posix(), hash_file(Path(file))


def changed_code(root: Path, hashes: dict[str, str]) -> list[str]:
    """Which of these files are no longer as they were."""
    return [
        name for name, was in hashes.items() if not (root / name).is_file() or hash_file(root / name) != was
    ]
