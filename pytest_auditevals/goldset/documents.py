"""A goldset's folder of documents. A cell is looked up among the files there, and never becomes a path."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pytest_auditevals.errors import InputError, some
from pytest_auditevals.files.documents import EXTRACTED, read_document
from pytest_auditevals.files.extraction import Extract
from pytest_auditevals.files.hashing import sha256
from pytest_auditevals.files.reader import DocumentFile, Refusal
from pytest_auditevals.files.reading import Reading
from pytest_auditevals.files.tables import Row
from pytest_auditevals.files.text import file_name, read_bytes, shown
from pytest_auditevals.goldset.manifest import Manifest, fold
from pytest_auditevals.goldset.model import Part
from pytest_auditevals.goldset.problems import Problems

_REFUSED = Reading("")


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
        self.unread: dict[str, list[str]] = {}
        self.comments: dict[str, int] = {}
        self._manifest, self._problems = manifest, problems
        self._readings: dict[str, Reading] = {}
        self._digests: dict[str, str] = {}
        self._joined: dict[tuple[str, ...], tuple[str, tuple[Part, ...]]] = {}

    @cached_property
    def paths(self) -> dict[str, Path]:
        return list_documents(self.folder)

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """The names by each way to type one."""
        names: dict[str, list[str]] = {}
        for name, path in self.paths.items():
            for typed in {fold(name), fold(name.removesuffix(path.suffix))}:
                names.setdefault(typed, []).append(name)
        return names

    def find(self, typed: str) -> list[str]:
        if typed in self.paths:
            return [typed]
        return self._spellings.get(fold(typed.replace("\\", "/").removeprefix("./")), [])

    def name(self, row: Row, typed: str) -> str | None:
        """The one file that is meant. If there is none, that is among the problems."""
        found = self.find(typed)
        if len(found) > 1:
            self._problems.at(row, f"the document {typed!r} could be {some(found)}. Give the whole name.")
        elif not self.paths:
            self._problems.append(
                f"{shown(self.folder)}: there are no documents here. Put them in this folder, or name theirs "
                "as `documents` in manifest.yaml."
            )
        elif not found:
            remedy = self._problems.suggest(typed, self.paths)
            self._problems.at(row, f"no document {typed!r:.200} in {shown(self.folder)}. {remedy}")
        return found[0] if len(found) == 1 else None

    def read(self, typed: Iterable[str], extract: Extract) -> None:
        """All at once, so that those which take time are read side by side."""
        jobs: dict[str, DocumentFile] = {}
        for name in dict.fromkeys(found[0] for found in map(self.find, typed) if len(found) == 1):
            path = self.paths[name]
            try:
                data, suffix = self._content(path), path.suffix.lower()
                self._digests[name] = sha256(data)
                if suffix in EXTRACTED:
                    jobs[name] = DocumentFile(
                        path.absolute(), shown(path), self._digests[name], self._manifest.comments
                    )
                else:
                    self._add(name, read_document(shown(path), suffix, data))
            except InputError as error:
                self._problems += error.problems
        for name, extracted in zip(jobs, extract(list(jobs.values())), strict=True):
            if isinstance(extracted, Refusal):
                self._problems += extracted.problems
            else:
                self._add(name, extracted)

    def _content(self, path: Path) -> bytes:
        if not path.is_file() or not path.resolve().is_relative_to(self.folder.resolve()):
            raise InputError(
                f"{shown(path)}: is not a file inside the documents folder. Put the document "
                "itself there, not a link to it."
            )
        return read_bytes(path)

    def _add(self, name: str, reading: Reading) -> None:
        self.file_hashes[f"{self._manifest.documents}/{name}"] = self._digests[name]
        if problems := reading.unread_problems(
            shown(self.paths[name]), name, self._manifest.picture_pages.get(name, ())
        ):
            self.unread[name] = problems
            # No system is shown this text. But hashes, reviews and splits tell documents apart by theirs.
            reading = replace(
                reading, text=f"{reading.text}\n[not all read: file {self._digests[name][:16]}]"
            )
        self._readings[name], self.text_hashes[name] = reading, sha256(reading.text)
        if reading.comments:
            self.comments[name] = reading.comments

    def text(self, names: tuple[str, ...]) -> tuple[str, tuple[Part, ...]]:
        """What a case on these files is shown, and where each is in it if any has pages."""
        if names not in self._joined:
            text, parts = "", list[Part]()
            for number, name in enumerate(names, 1):
                reading = self._readings.get(name, _REFUSED)
                own = reading.text
                if len(names) > 1:  # Numbered, not named: a file's name can give the answer away.
                    text += "\n\n" * (number > 1) + f"# Document {number} of {len(names)}\n\n"
                    own = own.rstrip()
                digest, end = self._digests.get(name, ""), len(text) + len(own)
                parts.append(Part(name, digest, len(text), end, reading.page_starts))
                text += own
            self._joined[names] = text, tuple(parts) if any(part.page_starts for part in parts) else ()
        return self._joined[names]
