"""A CSV or Parquet file of any size, as a view in DuckDB.

Columns are called c0, c1… by their position, so that no name from a file or a user is ever part of a query.
"""

import csv
import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pytest_auditevals.errors import InputError, missing_extra, refuse, suggest
from pytest_auditevals.files.limits import MAX_FILE_BYTES
from pytest_auditevals.files.tables import Record, TableReader, column_name, csv_records, row_above_header
from pytest_auditevals.files.text import read_text, shown

try:
    import duckdb
except ImportError:
    raise missing_extra("Measuring scores", "scores") from None

_SETTINGS = """
    SET memory_limit = '3GB';  -- What does not fit goes to the scratch folder.
    SET autoinstall_known_extensions = false;
    SET enable_external_file_cache = false;
    SET enable_progress_bar = false;
    SET Calendar = 'gregorian';
"""
_START_BYTES = 1 << 20
_SHOWN_ROWS = 5
_NOT_THE_FILES_FAULT = (duckdb.OutOfMemoryException, duckdb.ParserException, duckdb.BinderException)


@dataclass(frozen=True)
class Database:
    connection: duckdb.DuckDBPyConnection
    scratch: Path

    def fetch(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, values).fetchall()

    def objection(self, query: str, *values: object) -> str | None:
        """Run a query that holds a user's setting, and say why it was refused, if it was."""
        try:
            self.fetch(query, *values)
        except duckdb.Error as error:
            return _reason(error)
        return None


@contextmanager
def open_database(timezone: str = "UTC") -> Iterator[Database]:
    with TemporaryDirectory(prefix="auditevals-") as scratch, duckdb.connect() as connection:
        database = Database(connection, Path(scratch))
        connection.execute(_SETTINGS)
        database.fetch("SET temp_directory = ?", str(Path(scratch, "spill")))
        if database.objection("SET TimeZone = ?", timezone):
            raise InputError(f"{timezone!r} is no time zone. Use a name such as Europe/Paris.")
        try:
            yield database
        except duckdb.OutOfMemoryException as error:
            raise InputError(f"{_reason(error)} Point TMPDIR at a disk with more room.") from None
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # How DuckDB reports Ctrl-C.
                raise KeyboardInterrupt from None
            raise


@dataclass(frozen=True)
class Column:
    """How to read one column. `sql` gives NULL for a cell that cannot be read."""

    name: str
    sql: str
    remedy: str

    @property
    def checked(self) -> str:
        return checked(self.sql)


def checked(sql: str) -> str:
    """The value, in a form that stops the query at a bad cell: good files are then read only once."""
    return f"coalesce({sql}, error('bad cell'))"


class ScoreTable:
    """The columns `names` of a file, as the view `view`.

    DuckDB reads a plain CSV where it lies, many times faster than Python. One as people save them, with a
    title, empty rows or another encoding, is tidied into a copy first, which also gives each row its line.
    """

    def __init__(self, database: Database, path: Path, names: Sequence[str], view: str = "cells") -> None:
        self.database, self.view, self.file = database, view, shown(path)
        self.delimiter = ""
        self._path, self._names = path, list(dict.fromkeys(names))
        self._positions: dict[str, int] = {}
        self._types: dict[str, str] = {}
        try:
            with path.open("rb") as file:
                start = file.read(_START_BYTES)
        except OSError as error:
            raise InputError(f"{self.file}: cannot be read ({error.strerror}). Check the path.") from None
        self._is_parquet = start.startswith(b"PAR1")
        self._can_tidy, self._tidied = not self._is_parquet and path.stat().st_size <= MAX_FILE_BYTES, False
        if self._is_parquet:
            self._open_parquet()
        else:
            self._open_csv(start.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n"))

    def cell(self, name: str) -> str:
        return f"c{self._positions[name]}"

    def type(self, name: str) -> str:
        return self._types.get(name, "VARCHAR")

    def fetch(self, query: str, *values: object, reading: Sequence[Column] = ()) -> list[tuple[Any, ...]]:
        """Run a query on the view. If it stops, say which cells of the columns `reading` are bad."""
        try:
            return self.database.fetch(query, *values)
        except _NOT_THE_FILES_FAULT:
            raise
        except duckdb.Error as error:
            # An empty or ragged row, or a byte that is not UTF-8, shows only when DuckDB comes to it.
            if self._can_tidy and isinstance(error, duckdb.InvalidInputException):
                self._tidy()
                return self.fetch(query, *values, reading=reading)
            refuse([problem for each in reading for problem in self._bad_cells(each)])
            raise self._unreadable(_reason(error)) from None

    def find(self, name: str, condition: str) -> list[str]:
        """The first cells of a column in rows that meet the condition, each as the start of a message."""
        if self._can_tidy:
            self._tidy()
        number = "line" if self._tidied else "row_number() OVER ()"
        found = self.fetch(
            f"SELECT number, trim({self.cell(name)}::VARCHAR) "
            f"FROM (SELECT {number} AS number, * FROM {self.view}) WHERE {condition} LIMIT {_SHOWN_ROWS}"
        )
        place = f"{self.file}:" if self._tidied else f"{self.file}, data row "
        return [
            f"{place}{row}: the column {name!r} {f'holds {cell[:40]!r}' if cell else 'is blank'}"
            for row, cell in found
        ]

    def _bad_cells(self, column: Column) -> list[str]:
        bad = f"({column.sql}) IS NULL"
        problems = [f"{start}. {column.remedy}" for start in self.find(column.name, bad)]
        if len(problems) == _SHOWN_ROWS:
            [(count,)] = self.fetch(f"SELECT count(*) FROM {self.view} WHERE {bad}")
            problems.append(f"{self.file}: the column {column.name!r} has {count:,} such cells in all.")
        return problems

    def _unreadable(self, reason: str) -> InputError:
        form = "Parquet" if self._is_parquet else "CSV in UTF-8, with the same columns in every row"
        return InputError(f"{self.file}: cannot be read ({reason}). Export it again as {form}.")

    def _open_parquet(self) -> None:
        try:
            table = self.database.connection.read_parquet(_literal(self._path), hive_partitioning=False)
        except duckdb.Error as error:
            raise self._unreadable(_reason(error)) from None
        self._locate(table.columns, self.file)
        self._types = {name: str(table.types[i]) for name, i in self._positions.items()}
        self._use(table.project(", ".join(f"#{i + 1} AS c{i}" for i in set(self._positions.values()))))

    def _open_csv(self, start: str) -> None:
        head = self._head(start)
        line, header = head[-1] if head else (1, [])
        plain = line == 1 and "\0" not in start and all(_matches(name, header) for name in self._names)
        if self._can_tidy and not plain:
            self._tidy()
        elif "\0" in start:
            raise self._unreadable("too large to convert")
        else:
            self._take_header(head)
            columns = {f"c{i}": "VARCHAR" for i in range(len(header))}
            self._use_csv(self._path, self.delimiter, line, columns)

    def _tidy(self) -> None:
        self._can_tidy, self._tidied = False, True
        text = read_text(self._path)
        header_line, header = self._take_header(self._head(text[:_START_BYTES]))
        positions = sorted(set(self._positions.values()))
        copy, problems = self.database.scratch / f"{self.view}.csv", list[str]()
        with copy.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            for line, cells in csv_records(text, self.delimiter, self.file, problems):
                if line <= header_line:
                    continue
                if any(cells[len(header) :]):
                    problems.append(
                        f"{self.file}:{line}: has more cells than the header. Put quotes around a cell that "
                        f"holds {self.delimiter!r}."
                    )
                writer.writerow([line, *(cells[i] if i < len(cells) else "" for i in positions)])
        refuse(problems[:_SHOWN_ROWS])
        self._use_csv(copy, ",", 0, {"line": "BIGINT"} | {f"c{i}": "VARCHAR" for i in positions})

    def _head(self, start: str) -> list[Record]:
        self.delimiter, head = TableReader([column_name(name) for name in self._names]).csv_head(start)
        return head

    def _take_header(self, head: list[Record]) -> Record:
        if not head:
            raise InputError(f"{self.file}: is empty. It needs a header with: {', '.join(self._names)}.")
        line, header = head[-1]
        self._locate(header, f"{self.file}:{line}")
        refuse(row_above_header(self.file, head))
        return line, header

    def _locate(self, header: Sequence[str], place: str) -> None:
        found = {name: _matches(name, header) for name in self._names}
        refuse(
            [
                f"{place}: the column {name!r} is there twice. Rename one."
                if positions
                else f"{place}: there is no column {name!r}. {suggest(name, filter(None, header))}"
                for name, positions in found.items()
                if len(positions) != 1
            ]
        )
        self._positions = {name: position for name, [position] in found.items()}

    def _use_csv(self, path: Path, delimiter: str, skip: int, columns: dict[str, str]) -> None:
        rows = self.database.connection.read_csv(
            _literal(path),
            auto_detect=False,
            header=False,
            skiprows=skip,
            delimiter=delimiter,
            quotechar='"',
            escapechar='"',
            columns=columns,
            compression="none",
            hive_partitioning=False,
        )
        self._use(rows)

    def _use(self, rows: duckdb.DuckDBPyRelation) -> None:
        rows.create_view(self.view)
        if not self.fetch(f"SELECT 1 FROM {self.view} LIMIT 1"):
            raise InputError(f"{self.file}: has a header and no rows. Export it again.")


def _matches(name: str, header: Sequence[str]) -> list[int]:
    exact = [i for i, cell in enumerate(header) if cell == name]
    plain = column_name(name)
    return exact or [i for i, cell in enumerate(header) if plain and column_name(cell) == plain]


def _literal(path: Path) -> str:
    """The path in a form that DuckDB takes for neither a pattern nor an address."""
    return glob.escape(str(path.absolute()))


def _reason(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
