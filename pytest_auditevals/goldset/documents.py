"""A goldset's folder of documents. A cell is looked up among the files there, and never becomes a path."""

import os
from functools import cached_property
from pathlib import Path

from pytest_auditevals.errors import InputError, some
from pytest_auditevals.files.documents import read_document
from pytest_auditevals.files.hashing import hash_file, sha256
from pytest_auditevals.files.tables import Row
from pytest_auditevals.files.text import file_name, shown
from pytest_auditevals.goldset.manifest import Manifest, fold
from pytest_auditevals.goldset.problems import Problems


def list_documents(folder: Path) -> dict[str, Path]:
    """By name from the folder, without hidden files or the locks that Word leaves."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for file in files:
            if not file.startswith((".", "~$")):
                path = Path(parent, file)
                found[file_name(path.relative_to(folder).as_posix())] = path
    return dict(sorted(found.items()))


class Documents:
    def __init__(self, goldset: Path, manifest: Manifest, problems: Problems) -> None:
        self.folder = goldset / manifest.documents
        self.file_hashes: dict[str, str] = {}
        self.text_hashes: dict[str, str] = {}
        self._manifest, self._problems = manifest, problems
        self._texts: dict[str, str] = {}

    @cached_property
    def _paths(self) -> dict[str, Path]:
        return list_documents(self.folder)

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """The names by each way to type one."""
        names: dict[str, list[str]] = {}
        for name, path in self._paths.items():
            for typed in {fold(name), fold(name.removesuffix(path.suffix))}:
                names.setdefault(typed, []).append(name)
        return names

    def find(self, typed: str) -> list[str]:
        if typed in self._paths:
            return [typed]
        return self._spellings.get(fold(typed.replace("\\", "/").removeprefix("./")), [])

    def read(self, row: Row, typed: str) -> tuple[str, str]:
        """The file's name and its text, which is blank if there was a problem."""
        found = self.find(typed)
        if len(found) > 1:
            self._problems.at(row, f"the document {typed!r} could be {some(found)}. Give the whole name.")
        elif not self._paths:
            self._problems.append(
                f"{shown(self.folder)}: there are no documents here. Put them in this folder, or name theirs "
                "as `documents` in manifest.yaml."
            )
        elif not found:
            remedy = self._problems.suggest(typed, self._paths)
            self._problems.at(row, f"no document {typed!r:.200} in {shown(self.folder)}. {remedy}")
        else:
            if (name := found[0]) not in self._texts:
                self._texts[name] = self._text(name)
            return name, self._texts[name]
        return typed, ""

    def _text(self, name: str) -> str:
        path = self._paths[name]
        try:
            if not path.is_file() or not path.resolve().is_relative_to(self.folder.resolve()):
                raise InputError(
                    f"{shown(path)}: is not a file inside the documents folder. Put the document "
                    "itself there, not a link to it."
                )
            text = read_document(path, self._manifest.picture_pages.get(name, ()))
        except InputError as error:
            self._problems += error.problems
            return ""
        self.file_hashes[f"{self._manifest.documents}/{name}"] = hash_file(path)
        self.text_hashes[name] = sha256(text)
        return text
