"""What the cells of a goldset's tables may hold."""

import re
from collections.abc import Collection
from decimal import Decimal

from pytest_auditevals.files.tables import Row
from pytest_auditevals.goldset.model import Phrases, Tags


def split_list(cell: str) -> list[str]:
    return list(dict.fromkeys(part.strip() for part in re.split(r"[;\n]", cell) if part.strip()))


def split_alternatives(cell: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in cell.split("|") if part.strip())


def split_phrases(cell: str) -> Phrases:
    return tuple(filter(None, map(split_alternatives, split_list(cell))))


def has_unclear_comma(cell: str) -> bool:
    """In "approval, sign-off" the comma may mean both, either, or be part of one phrase."""
    return bool(re.search(r"(?<!\d),|,(?!\d)", cell)) and not re.search(r"[;|\n]", cell)


def split_citations(cell: str, known: Collection[str] | None) -> list[str]:
    """People put commas between ids too, and an id may hold a comma: the corpus settles which it is."""
    ids = []
    for piece in split_list(cell):
        parts = [part.strip() for part in piece.split(",") if part.strip()]
        if known is None:
            ids += parts if all(re.search(r"\d", part) for part in parts) else [piece]
        else:
            ids += [piece] if piece in known else parts
    return list(dict.fromkeys(ids))


def parse_number(cell: str) -> Decimal | None:
    """A number with one reading, or None. `1,250` has two, a thousand times apart."""
    if re.fullmatch(r"[-+]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})", cell):
        cell = cell.replace(",", "")
    elif re.fullmatch(r"[-+]?(\d{1,3}(\.\d{3})+,\d+|\d+,\d\d?)", cell):
        cell = cell.replace(".", "").replace(",", ".")
    return Decimal(cell) if re.fullmatch(r"[-+]?(\d{1,99}(\.\d*)?|\.\d+)", cell, re.ASCII) else None


def tags(row: Row, ours: Collection[str]) -> Tags:
    return {column: cell for column, cell in row.cells.items() if column not in ours}
