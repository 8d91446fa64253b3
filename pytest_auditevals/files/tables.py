"""Tables as people save them. Every cell stays text."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pytest_auditevals.errors import InputError, nearest
from pytest_auditevals.files.text import MAX_FILE_BYTES, read_text, shown

_DELIMITERS = ",;\t"
_HEADER_WITHIN = 30


@dataclass(frozen=True, slots=True)
class Row:
    place: str  # "file:line", to open a message with
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    place: str  # of the header
    columns: list[str]
    rows: list[Row]
    problems: list[str]  # rows that could not be read; the caller must refuse them with its own


def column_name(header: str) -> str:
    """`Expected Status` and `expected-status` are both `expected_status`."""
    return re.sub(r"[\W_]+", "_", header.casefold()).strip("_")


def read_table(path: Path, required: Collection[str], rename: Mapping[str, str] | None = None) -> Table:
    """Read the table whose header holds the `required` columns. `rename` maps our names to the file's."""
    ours = {column_name(theirs): name for name, theirs in (rename or {}).items()}
    text, file = read_text(path), shown(path)
    csv.field_size_limit(MAX_FILE_BYTES)
    candidates = [
        (delimiter, line, [ours.get(name := column_name(cell), name) for cell in cells])
        for delimiter in _DELIMITERS
        for line, cells in islice(_records(text, delimiter, file, []), _HEADER_WITHIN)
    ]
    if not candidates:
        raise InputError(f"{file}: is empty. It needs a header with: {', '.join(required)}.")
    delimiter, header_line, columns = max(
        candidates, key=lambda found: (len(set(required) & set(found[2])), -found[1], len(found[2]))
    )
    place = f"{file}:{header_line}"
    _check_header(place, columns, required)
    table = Table(place, [name for name in columns if name], [], [])
    for line, cells in _records(text, delimiter, file, table.problems):
        if line <= header_line:
            continue
        if stray := [cell for i, cell in enumerate(cells) if cell and (i >= len(columns) or not columns[i])]:
            table.problems.append(
                f"{file}:{line}: {stray[0][:40]!r} is under no column. Put quotes around a cell that "
                f"holds {delimiter!r}, or give the column a header."
            )
        else:
            named = {name: cell for name, cell in zip(columns, cells, strict=False) if name}
            table.rows.append(Row(f"{file}:{line}", named))
    return table


def _check_header(place: str, columns: list[str], required: Collection[str]) -> None:
    problems = [
        f"{place}: the column {name!r} is there twice. Rename or remove one."
        for name in columns
        if name and columns.count(name) > 1
    ]
    for name in required:
        if name not in columns:
            close = nearest(name, columns)
            remedy = f"Rename {close!r} to it." if close else "Add it to the header."
            problems.append(f"{place}: there is no column {name!r}. {remedy}")
    if problems:
        raise InputError(*problems)


def _records(text: str, delimiter: str, file: str, problems: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not blank, with the line that it starts on."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        line = reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            problems.append(f'{file}:{line}: a quote is not closed. Close it, and write "" for one inside.')
            continue
        if any(cells):
            yield line, cells
