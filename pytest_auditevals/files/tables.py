"""Tables as people save them. Every cell stays text."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pytest_auditevals.errors import InputError, nearest, refuse, some
from pytest_auditevals.files.cell_formats import Shown, plain
from pytest_auditevals.files.json_lines import JSON_LINES, as_cell, json_objects
from pytest_auditevals.files.limits import MAX_CELLS, MAX_COLUMNS, MAX_FILE_BYTES, MAX_LINES, MAX_ROWS
from pytest_auditevals.files.text import read_text, shown
from pytest_auditevals.files.workbook import Workbook, is_workbook

DELIMITERS = ",;\t"
_HEADER_WITHIN = 30
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum):?", re.IGNORECASE)
_FIGURE = re.compile(r"[\W\d]*")

Record = tuple[int, list[str]]  # the line that a row starts on, and its cells


@dataclass(frozen=True, slots=True)
class Row:
    place: str  # "file:line", to open a message with
    cells: dict[str, str]  # under every column of the table
    line: int = 0  # where the row starts; in a workbook, its number

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    place: str  # of the header
    columns: list[str]
    rows: list[Row]
    problems: list[str]  # rows that could not be read; the caller must refuse them with its own
    header: list[str]  # the column at each position, blank where there is no header
    header_line: int
    delimiter: str  # blank in a workbook and in JSON Lines


def column_name(header: str) -> str:
    """`Expected Status` and `expected-status` are both `expected_status`."""
    return re.sub(r"[\W_]+", "_", header.casefold()).strip("_") or header.strip()


def read_table(
    path: Path,
    required: Collection[str],
    rename: Mapping[str, str] | None = None,
    *,
    optional: Collection[str] = (),
    by_value: Collection[str] = (),
    rename_in: str = "",
) -> Table:
    """Read the table whose header holds the `required` columns. `rename` maps our names to the file's.

    Of a workbook, that is the one tab with such a header. Its cells are as they are shown, but for the
    columns `by_value`, whose numbers and dates come without their formatting. `rename_in` says where the
    user can add to `rename`, if they can.
    """
    reader = TableReader(required, optional, rename, by_value, rename_in)
    if path.suffix.lower() in JSON_LINES:
        return reader.from_json_lines(path)
    if not is_workbook(path):
        return reader.from_csv(path)
    book = Workbook.at(path)
    fitting = [tab for tab in book.tabs if reader.fits(book, tab)]
    if len(fitting) > 1:
        raise InputError(
            f"{shown(path)}: the table could be on the tabs {some(fitting)}. Save one as a file of its own."
        )
    return reader.from_tab(book, (fitting or book.tabs)[0])


class TableReader:
    """Finds a header by the columns that it should have, and reads the rows under it."""

    def __init__(
        self,
        required: Collection[str],
        optional: Collection[str] = (),
        rename: Mapping[str, str] | None = None,
        by_value: Collection[str] = (),
        rename_in: str = "",
    ) -> None:
        self._required, self._known = list(required), {*required, *optional}
        self._rename, self._by_value, self._rename_in = rename or {}, by_value, rename_in
        self._ours = {column_name(theirs): name for name, theirs in self._rename.items()}

    def from_csv(self, path: Path) -> Table:
        text, file, problems = read_text(path), shown(path), list[str]()
        if text.count("\n") > MAX_LINES or max(map(text.count, DELIMITERS)) > MAX_CELLS:
            raise _too_large(file)
        delimiter, head = self.csv_head(text)
        if not head and '"' in text:
            raise InputError(f"{file}:1: a quote is not closed. Close it.")
        return self._table(file, csv_records(text, delimiter, file, problems), delimiter, problems)

    def csv_head(self, text: str) -> tuple[str, list[Record]]:
        """The delimiter of a CSV, and its rows down to the header, which is the last of them."""
        heads = {each: list(islice(csv_records(text, each, "", []), _HEADER_WITHIN)) for each in DELIMITERS}
        delimiter = max(heads, key=lambda each: max(map(self._likeness, heads[each]), default=()))
        return delimiter, self._down_to_header(heads[delimiter])

    def from_json_lines(self, path: Path) -> Table:
        """Its columns are the keys that any line has."""
        text, file, problems = read_text(path), shown(path), list[str]()
        if text.count("\n") > MAX_LINES:
            raise _too_large(file)
        rows, columns = list[Row](), dict[str, str]()
        for line, pairs in json_objects(text, file, problems):
            row = Row(f"{file}:{line}", {}, line)
            for name, (key, value) in zip(self._names([key for key, _ in pairs]), pairs, strict=False):
                cell, is_plain = as_cell(value)
                if name in row.cells:
                    problems.append(f"{row.place}: the key {key!r} is there twice. Rename or remove one.")
                elif name in self._known and not is_plain:
                    problems.append(f"{row.place}: {key} must be text, or a list of texts with no ; in them.")
                row.cells[name], columns[name] = _tidy(cell), ""
            if any(row.cells.values()):
                rows.append(row)
            if len(rows) > MAX_ROWS or len(columns) > MAX_COLUMNS or len(rows) * len(columns) > MAX_CELLS:
                raise _too_large(file)
        if not rows:
            raise InputError(
                *problems, f"{file}: is empty. Each line needs an object with: {some(self._required)}."
            )
        header = list(columns)
        self._check_header(rows[0].place, header, problems)
        whole = [Row(row.place, columns | row.cells, row.line) for row in rows]
        return Table(rows[0].place, header, whole, problems, header, 0, "")

    def from_tab(self, book: Workbook, tab: str) -> Table:
        problems: list[str] = []
        return self._table(book.name(tab), _tidied(book.records(tab, problems)), "", problems)

    def fits(self, book: Workbook, tab: str) -> bool:
        head = islice(_tidied(book.records(tab, [])), _HEADER_WITHIN)
        return any(set(self._required) <= set(self._names(cells)) for _, cells in head)

    def _names(self, cells: list[str]) -> list[str]:
        # A long cell is no header, and not worth the time.
        return [self._ours.get(name := column_name(cell[:1000]), name) for cell in cells[: MAX_COLUMNS + 1]]

    def _likeness(self, record: Record) -> tuple[int, ...]:
        """How much a row looks like the header. A title has fewer of our columns, or else fewer cells."""
        line, cells = record
        names = set(self._names(cells)) - {""}
        return len(names & self._known), len(names) > 1, -line, len(names)

    def _down_to_header(self, rows: list[Record]) -> list[Record]:
        return rows and rows[: rows.index(max(rows, key=self._likeness)) + 1]

    def _table(self, file: str, records: Iterator[Record], delimiter: str, problems: list[str]) -> Table:
        first = list(islice(records, _HEADER_WITHIN))
        if not (head := self._down_to_header(first)):
            raise InputError(*problems, f"{file}: is empty. It needs a header with: {some(self._required)}.")
        line, typed = head[-1]
        if any(typed[MAX_COLUMNS:]):
            raise _too_large(file)
        header, place = self._names(typed), f"{file}:{line}"
        while header and not header[-1]:
            header.pop()
        self._check_header(place, header, problems)
        table = Table(place, [name for name in header if name], [], problems, header, line, delimiter)
        problems += row_above_header(file, head)
        for part in (first[len(head) :], records):
            self._add_rows(table, file, part)
        if table.rows and _is_total(last := table.rows[-1]):
            problems.append(f"{last.place}: this row is a total, and would count as data. Remove it.")
            table.rows.pop()
        return table

    def _check_header(self, place: str, header: list[str], earlier: list[str]) -> None:
        problems = [
            f"{place}: the column {name!r} is there twice. Rename or remove one."
            for name, count in Counter(header).items()
            if name and count > 1
        ]
        for name in self._required:
            if name not in header:
                wanted = self._rename.get(name, name)
                close = nearest(wanted, set(header) - self._known)
                remedy = f"Rename {close!r} to it." if close else "Add it to the header."
                if self._rename_in:
                    remedy += f" Or keep your own header, and put `{name}: {close or 'YOUR HEADER'}` under "
                    remedy += f"{self._rename_in}."
                problems.append(f"{place}: there is no column {wanted!r}. {remedy}")
        refuse(problems and earlier + problems)

    def _add_rows(self, table: Table, file: str, records: Iterable[Record]) -> None:
        header, width, columns = table.header, len(table.header), set(table.columns)
        unnamed = [i for i, name in enumerate(header) if not name]
        first = header.index(table.columns[0])
        most = min(MAX_ROWS, MAX_CELLS // width)
        for line, cells in records:
            place = f"{file}:{line}"
            if len(table.rows) + len(table.problems) >= most:
                raise _too_large(file)
            if table.delimiter and _swallows_rows(cells, width, table.delimiter):
                table.problems.append(
                    f"{place}: a quote opens here and runs over the rows below. Close it on this line. (If "
                    f"the cell does have several lines, put a space after each {table.delimiter!r} in it.)"
                )
                continue
            cells += [""] * (width - len(cells))
            if stray := next(filter(None, [*(cells[i] for i in unnamed), *cells[width:]]), ""):
                quote = (
                    f"Put quotes around a cell that holds {table.delimiter!r}, or give"
                    if table.delimiter
                    else "Give"
                )
                table.problems.append(
                    f"{place}: {stray[:40]!r} is under no column. {quote} the column a header."
                )
            elif self._names([cells[first]])[0] in columns and set(self._names(cells)) - {""} == columns:
                # Files that were pasted together repeat their header.
                if self._names(cells[:width]) != header:
                    table.problems.append(f"{place}: a second header, in another order. Match the first.")
            else:
                named = dict(zip(header, cells, strict=False))
                named.pop("", None)
                if not table.delimiter:
                    named = {k: plain(v) if k in self._by_value else str(v) for k, v in named.items()}
                table.rows.append(Row(place, named, line))


def _too_large(file: str) -> InputError:
    return InputError(
        f"{file}: too large. A table may have {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns, "
        f"{MAX_CELLS:,} cells and {MAX_LINES:,} lines. Split it."
    )


def row_above_header(file: str, head: list[Record]) -> list[str]:
    """Sorting a sheet can move its header, the last of these rows, down among the others."""
    if len(head) < 2:
        return []
    (line, cells), (header_line, header) = head[-2:]
    touches = line + sum(cell.count("\n") for cell in cells) + 1 >= header_line
    filled, columns = [cell for cell in cells if cell], sum(map(bool, header))
    if not touches or len(filled) < min(3, max(2, columns)) or filled[0].endswith(":"):
        return []
    return [
        f"{file}:{line}: this row is above the header, and would not be read. Move it below, or, if it is "
        "a title, leave an empty row under it."
    ]


def _is_total(row: Row) -> bool:
    label, *rest = [cell for cell in row.cells.values() if cell]
    return bool(_TOTAL.fullmatch(label)) and all(map(_FIGURE.fullmatch, rest))


def _swallows_rows(cells: list[str], width: int, delimiter: str) -> bool:
    """Two stray quotes make valid CSV, in which one cell holds the end of a row and the start of another."""
    for i, cell in enumerate(cells):
        if "\n" in cell and delimiter in cell:
            # Prose has a space after its commas, and a number three digits.
            separator = re.compile(rf"{delimiter}(?! |(?<=\d,)\d{{3}}\b)")
            counts = [len(separator.findall(line)) for line in cell.split("\n") if line]
            counts[0] += i
            counts[-1] += len(cells) - 1 - i
            whole = [count == width - 1 for count in counts]
            if all(whole) or (width > 3 and whole[0] and whole[-1]):
                return True
    return False


def _tidied(records: Iterable[Record]) -> Iterator[Record]:
    """Without blank rows or space around cells, and with one way to write each accented letter."""
    for line, typed in records:
        cells = [cell.strip() if type(cell) is str and cell.isascii() else _tidy(cell) for cell in typed]
        if any(cells):
            yield line, cells


def _tidy(cell: str) -> str:
    if isinstance(cell, Shown):
        return cell
    return unicodedata.normalize("NFC", cell).strip().strip("\u200b\ufeff").strip()


def csv_records(text: str, delimiter: str, file: str, problems: list[str]) -> Iterator[Record]:
    """Each record that is not blank, with the line that it starts on."""
    csv.field_size_limit(MAX_FILE_BYTES)
    lines = (found[0] for found in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)

    def parsed() -> Iterator[Record]:
        while len(problems) <= MAX_ROWS:
            line = reader.line_num + 1
            try:
                yield line, next(reader)
            except StopIteration:
                return
            except csv.Error:
                problems.append(
                    f"{file}:{line}: a quote is not closed, or text follows it. Put quotes around the whole "
                    'cell, and write "" for one inside.'
                )

    return _tidied(parsed())
