"""A goldset's files: its tables and documents, each hashed as it is read."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pytest_auditevals.errors import InputError, nearest, some, suggest
from pytest_auditevals.files.documents import read_document
from pytest_auditevals.files.hashing import hash_file
from pytest_auditevals.files.settings import read_settings
from pytest_auditevals.files.tables import Row, column_name, read_table
from pytest_auditevals.files.text import shown
from pytest_auditevals.goldset.manifest import Manifest

CASES, FINDINGS, RATIONALES = "eval_verification.csv", "findings.csv", "reference-rationales.csv"


class Folder:
    """Reads on past a problem, so that one error can list them all."""

    def __init__(self, path: Path) -> None:
        if not (path / "manifest.yaml").is_file():
            raise InputError(
                f"{shown(path)}: there is no manifest.yaml here. A goldset is a folder that holds "
                f"manifest.yaml and {CASES}."
            )
        self.path = path
        self.settings = read_settings(path / "manifest.yaml")
        self.manifest = self.settings.validate(Manifest)
        self.problems: list[str] = []
        self.hashes = {"manifest.yaml": hash_file(path / "manifest.yaml")}
        self._texts: dict[str, str] = {}
        self._check_file_names()

    def _check_file_names(self) -> None:
        """A misnamed optional file would be passed over, and its labels or bars with it."""
        ours = (CASES, FINDINGS, RATIONALES, "bars.yaml")
        present = [entry.name for entry in self.path.iterdir()]
        for name in ours:
            if name not in present and (close := nearest(name, set(present) - set(ours), 0.85)):
                self.problems.append(f"{shown(self.path / close)}: would not be read. Rename it to {name}.")

    def rows(self, name: str, required: Sequence[str], optional: Sequence[str]) -> list[Row] | None:
        """The table's rows, or None if it cannot be read."""
        ours = [*required, *optional]
        rename = {name: theirs for name, theirs in self.manifest.columns.items() if name in ours}
        try:
            table = read_table(self.path / name, required, rename)
        except InputError as error:
            self.problems += error.problems
            return None
        self.hashes[name] = hash_file(self.path / name)
        self.problems += table.problems
        declared = {column_name(tag) for tag in self.manifest.tags}
        for column in table.columns:
            if column not in ours and column not in declared and (close := nearest(column, ours, 0.8)):
                self.problems.append(
                    f"{table.place}: the column {column!r} looks like {close!r}. Rename it, or list it "
                    "under `tags` in manifest.yaml."
                )
        return table.rows

    @cached_property
    def _documents(self) -> dict[str, list[str]]:
        """The documents' file names, by each way to type one. A cell never becomes a path."""
        folder, names = self.path / self.manifest.documents, dict[str, list[str]]()
        for parent, _, files in os.walk(folder):
            for file in sorted(files):
                name = Path(parent, file).relative_to(folder)
                for typed in {name.as_posix().casefold(), name.with_suffix("").as_posix().casefold()}:
                    names.setdefault(typed, []).append(name.as_posix())
        return names

    def find_document(self, typed: str) -> list[str]:
        found = self._documents.get(typed.replace("\\", "/").removeprefix("./").casefold(), [])
        return [typed] if typed in found else found

    def document(self, row: Row, typed: str) -> tuple[str, str]:
        """The file's name and its text, which is blank if there was a problem."""
        folder, found = self.path / self.manifest.documents, self.find_document(typed)
        if len(found) != 1:
            names = {name for names in self._documents.values() for name in names}
            self.problems.append(
                f"{row.place}: the document {typed!r} could be {some(found)}. Give the whole name."
                if found
                else f"{row.place}: no document {typed!r} in {shown(folder)}. {suggest(typed, names)}"
            )
            return typed, ""
        name = found[0]
        if name not in self._texts:
            self._texts[name] = ""
            try:
                self._texts[name] = read_document(folder / name)
                self.hashes[f"{self.manifest.documents}/{name}"] = hash_file(folder / name)
            except InputError as error:
                self.problems += error.problems
        return name, self._texts[name]
