"""The tabs of an Excel workbook, as rows of the text that its user sees."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_auditevals.errors import InputError, missing_extra
from pytest_auditevals.files.archive import parsing, read_archive
from pytest_auditevals.files.cell_formats import show
from pytest_auditevals.files.limits import MAX_CELLS, MAX_COLUMNS
from pytest_auditevals.files.text import shown

WORKBOOKS = (".xlsx", ".xlsm")
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_KIND = "an Excel workbook"
_LAST_ROW = 1 << 20
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb"<(\w+:)?f[\s>/]")


def is_workbook(path: Path) -> bool:
    if path.suffix.lower() in OTHER_WORKBOOKS:
        raise InputError(f"{shown(path)}: this kind of workbook cannot be read. Save it as .xlsx or CSV.")
    return path.suffix.lower() in WORKBOOKS


def table_name(path: Path, tab: str | None) -> str:
    return shown(path) + (f"[{tab}]" if tab else "")


class Workbook:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._values = self._open(data_only=True)
        self.tabs: list[str] = [sheet.title for sheet in self._values.worksheets]
        if not self.tabs:
            raise InputError(f"{shown(path)}: has no tab with cells. Add the table.")

    def _open(self, data_only: bool) -> Any:
        try:
            import openpyxl
        except ImportError:
            raise missing_extra(f"{shown(self.path)}: reading a workbook", "excel") from None
        with parsing(self.path, _KIND):
            book = openpyxl.load_workbook(
                read_archive(self.path), read_only=True, data_only=data_only, keep_links=False
            )
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs state too few rows, and the rest would be dropped.
        return book

    @cached_property
    def _formulas(self) -> Any:
        return self._open(data_only=False)

    @cached_property
    def _never_calculated(self) -> bool:
        return bool(re.search(rb'fullCalcOnLoad="(1|true)"', self._values._archive.read("xl/workbook.xml")))

    def _lacks_result(self, cell: Any) -> bool:
        """Scripts that write formulas leave no result, or a 0. The empty text has the type "str"."""
        return bool(
            cell.data_type == "n" and (cell.value is None or (not cell.value and self._never_calculated))
        )

    def name(self, tab: str) -> str:
        return table_name(self.path, tab)

    def records(self, tab: str, problems: list[str]) -> Iterator[tuple[int, list[str]]]:
        """Every row with its number, hidden or not."""
        rows = self._rows(tab, problems)
        while True:
            with parsing(self.path, _KIND):  # Not around the yield: it changes the filter on warnings.
                record = next(rows, None)
            if record is None:
                return
            yield record

    def _rows(self, tab: str, problems: list[str]) -> Iterator[tuple[int, list[str]]]:
        sheet = self._values[tab]
        with sheet._get_source() as source:  # Read-only sheets have no other way to their merged cells.
            xml = source.read()
        starts, merged = _merged_down(xml), dict[int, tuple[int, str]]()
        formulas = self._formulas[tab].iter_rows() if _FORMULA.search(xml) else None
        count = 0
        for number, row in enumerate(sheet.iter_rows(), 1):
            count += len(row)
            if number > _LAST_ROW or count > MAX_CELLS:
                raise InputError(
                    f"{self.name(tab)}: has more than {MAX_CELLS:,} cells. Clear the unused ones."
                )
            cells = ["" if cell.value is None else _text(cell) for cell in row]
            for cell, typed in zip(row, next(formulas) if formulas else (), strict=False):
                if typed.data_type == "f" and self._lacks_result(cell):
                    problems.append(
                        f"{self.name(tab)}:{number}: the formula in {typed.coordinate} has no saved result. "
                        "Open the workbook in a spreadsheet program, and save it."
                    )
            for column, last in starts.get(number, ()):
                merged[column] = last, cells[column] if column < len(cells) else ""
            if any(cells):
                for column, (last, text) in merged.items():
                    if number <= last:
                        cells += [""] * (column + 1 - len(cells))
                        cells[column] = text
                yield number, cells


def _text(cell: Any) -> str:
    if isinstance(cell.value, str):
        return re.sub(r"(_x000D_|\r)\n?", "\n", cell.value)
    return show(cell.value, cell.number_format)


def _merged_down(xml: bytes) -> dict[int, list[tuple[int, int]]]:
    """By first row, the column and last row of each merged range. Its value stands for all of its rows."""
    from openpyxl.utils import range_boundaries

    starts = defaultdict(list)
    for found in _MERGED.finditer(xml):
        column, first, _, last = range_boundaries(found[1].decode())
        if last > first and column <= MAX_COLUMNS:
            starts[first].append((column - 1, last))
    return starts
