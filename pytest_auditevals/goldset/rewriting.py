"""Changing cells and rows of a user's CSV file, and not one byte more."""

import codecs
import difflib
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.tables import Row
from pytest_auditevals.files.text import decode, read_bytes
from pytest_auditevals.files.writing import write_file
from pytest_auditevals.goldset.cells import parse_number
from pytest_auditevals.goldset.columns import COLUMNS
from pytest_auditevals.goldset.folder import Folder
from pytest_auditevals.goldset.sources import Source

Cells = dict[str, str]
_LINE_END = re.compile(r"\r\n|\n|\r")
_BY_MARK = {codecs.BOM_UTF8: "utf_8", codecs.BOM_UTF16_LE: "utf_16_le", codecs.BOM_UTF16_BE: "utf_16_be"}


class Rewrite:
    """What is to change in one table. `test` is for the part of it that is kept with the test labels."""

    def __init__(self, folder: Folder, name: str, test: bool) -> None:
        manifest, source = folder.manifest, folder.source(name, test=test)
        source = source or Source(folder.path / (manifest.test_labels if test else "") / name)
        self.path, self.name = source.path, str(source)
        self.table = folder.table(name, test=test)  # None: the file is to be made
        self.rows = self.table.rows if self.table else []  # as they are before the change
        self.changed: dict[int, Cells | None] = {}  # by line. None removes the row.
        self.added: list[Cells] = []
        self._headers, self._required = manifest.renamed(COLUMNS[name].all), COLUMNS[name].required

    def put(self, before: Sequence[Row], after: Sequence[Row]) -> None:
        """Rows are told by their lines, and a new one has the line 0."""
        by_line = {row.line: row for row in after}
        for old in before:
            if (new := by_line.get(old.line)) is None:
                self.changed[old.line] = None
            elif cells := {column: cell for column, cell in new.cells.items() if cell != old[column]}:
                self.changed[old.line] = cells
        self.added += [row.cells for row in after if not row.line]

    @property
    def is_workbook(self) -> bool:
        return self.table is not None and not self.table.delimiter

    def steps(self) -> list[str]:
        """The changes in words, to make by hand. From the bottom up, so that row numbers stay true."""
        if self.table is None:
            return [f"{self.name}: create it, with these lines:", *self._edited.splitlines()]

        def listed(cells: Cells) -> str:
            return "; ".join(f"{self._headers.get(k, k)} = {v or '(blank)'}" for k, v in cells.items())

        steps = [f"add a column: {title}" for title in self._new_columns.values()]
        steps += [f"add a row: {listed({k: v for k, v in row.items() if v})}" for row in self.added]
        for line, cells in sorted(self.changed.items(), reverse=True):
            steps.append(f"row {line}: {'delete it' if cells is None else 'set ' + listed(cells)}")
        return [f"{self.name}: {step}" for step in steps]

    def diff(self) -> str:
        before, after = (_LINE_END.split(text.removeprefix("\ufeff")) for text in (self._text, self._edited))
        return "\n".join(difflib.unified_diff(before, after, self.name, self.name, n=0, lineterm=""))

    def content(self) -> bytes:
        try:
            return self._edited.encode(self._encoding)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self.name}: is saved as {self._encoding}, which cannot hold "
                f"{error.object[error.start]!r}. Save it as UTF-8."
            ) from None

    @cached_property
    def original(self) -> bytes | None:
        return read_bytes(self.path) if self.table else None

    @cached_property
    def _encoding(self) -> str:
        """One that keeps a byte-order mark as a character, so that it is written back as it was."""
        if self.original is None:  # Without the mark, Excel misreads all but ASCII.
            return "utf_8" if all(v.isascii() for row in self.added for v in row.values()) else "utf_8_sig"
        marked = (name for mark, name in _BY_MARK.items() if self.original.startswith(mark))
        return next(marked, None) or decode(self.path).encoding

    @cached_property
    def _text(self) -> str:
        return (self.original or b"").decode(self._encoding)

    @cached_property
    def _new_columns(self) -> dict[str, str]:
        """Their titles, by our names."""
        known = self.table.header if self.table else []
        cells = (k for row in (*self.changed.values(), *self.added) for k, v in (row or {}).items() if v)
        filled = chain(cells, () if self.table else self._required)
        return {name: self._headers.get(name, name) for name in filled if name not in known}

    @cached_property
    def _edited(self) -> str:
        titles = self._new_columns
        header = [*(self.table.header if self.table else ()), *titles]
        if self.table is None:
            blank = _Csv("", "\t" if self.path.suffix == ".tsv" else ",", header, 1)
            return "".join(blank.record([], row) + "\n" for row in (titles, *self.added))
        file = _Csv(self._text, self.table.delimiter, header, self.table.header_line)
        edits = [file.edit(line, cells) for line, cells in self.changed.items()]
        edits += [file.edit(self.table.header_line, titles)] if titles else []
        _, end, _ = file.read(max((row.line for row in self.table.rows), default=self.table.header_line))
        edits += [(end, end, file.line_end + file.record([], row)) for row in self.added]
        parts, done = [], 0
        for start, stop, text in sorted(edits, key=lambda edit: edit[:2]):
            parts += [self._text[done:start], text]
            done = stop
        return "".join(parts) + self._text[done:]


class Edits(dict[str, Rewrite]):
    """What is to change in some of a goldset's tables, by their names."""

    def __init__(self, folder: Folder, *names: str, test: bool = False) -> None:
        super().__init__({name: Rewrite(folder, name, test) for name in names})

    def _pending(self) -> list[Rewrite]:
        return [each for each in self.values() if each.changed or each.added]

    def by_hand(self) -> list[str]:
        """If one of them is not CSV, none is written, and the user makes all the changes."""
        in_a_workbook = any(each.is_workbook for each in self._pending())
        return [step for each in self._pending() for step in each.steps()] if in_a_workbook else []

    def diff(self) -> str:
        return "" if self.by_hand() else "\n".join(each.diff() for each in self._pending())

    def write(self, goldset: str, check: Callable[[], object]) -> None:
        """All files or none. They are put back if `check` raises."""
        if not self._pending() or self.by_hand():
            return
        contents, written = [(each, each.content()) for each in self._pending()], []
        try:
            for rewrite, content in contents:
                _replace(rewrite.path, content)
                written.append(rewrite)
            check()
        except BaseException as error:
            for rewrite in written:
                _replace(rewrite.path, rewrite.original)
            if isinstance(error, InputError):
                raise InputError(*error.problems, f"{goldset} is left as it was.") from None
            raise


def _replace(path: Path, content: bytes | None) -> None:
    """A link stays a link, and the file keeps its permissions."""
    path = path.resolve()
    if content is None:
        path.unlink()
        return
    mode = path.stat().st_mode if path.exists() else None
    write_file(path, content)
    if mode is not None:
        path.chmod(mode)


class _Csv:
    """A file's records as they are typed. The `csv` module would write its own quotes back."""

    def __init__(self, text: str, delimiter: str, header: list[str], header_line: int) -> None:
        self._text, self._delimiter, self._header = text, delimiter, header
        self._cell = re.compile(rf' *"[^"]*(?:""[^"]*)*"|[^{delimiter}\r\n]*')
        self._breaks = [
            (0, int(text.startswith("\ufeff"))),
            *(each.span() for each in _LINE_END.finditer(text)),
        ]
        _, end, titles = self.read(header_line)
        self.line_end = found[0] if (found := _LINE_END.match(text, end)) else "\n"
        self._quotes_all = all(title.lstrip().startswith('"') for title in titles if title) and any(titles)

    def read(self, line: int) -> tuple[int, int, list[str]]:
        """Where the record on this line starts and ends, and its cells with their quotes."""
        start = at = self._breaks[line - 1][1]
        cells = []
        while found := self._cell.match(self._text, at):
            cells.append(found[0])
            at = found.end() + 1
            if self._text[found.end() : at] != self._delimiter:
                break
        return start, at - 1, cells

    def edit(self, line: int, cells: Cells | None) -> tuple[int, int, str]:
        start, end, typed = self.read(line)
        return (
            (self._breaks[line - 1][0], end, "") if cells is None else (start, end, self.record(typed, cells))
        )

    def record(self, typed: list[str], cells: Cells) -> str:
        places = {i: cells[name] for i, name in enumerate(self._header) if name in cells}
        width = (
            max((i + 1 for i, value in places.items() if value), default=0) if typed else len(self._header)
        )
        typed = typed + ['""' if self._quotes_all else ""] * (width - len(typed))
        return self._delimiter.join(
            self._spell(places[i], was) if i in places else was for i, was in enumerate(typed)
        )

    def _spell(self, value: str, was: str) -> str:
        # A model's words must not run as a formula. The reader takes the space off again.
        value = (
            " " + value if value.startswith(("=", "+", "-", "@")) and parse_number(value) is None else value
        )
        indent = was[: len(was) - len(was.lstrip(" "))] if was.strip() else ""
        quoted = was.lstrip().startswith('"') or value.startswith(" ")
        if quoted or any(mark in value for mark in (self._delimiter, '"', "\n")):
            value = '"' + value.replace('"', '""') + '"'
        return indent + value
