"""A page in reading order. Where that is in doubt, the text keeps the look of the page."""

from collections.abc import Iterator
from itertools import groupby

from pytest_auditevals.files.marks import MERGED_UP
from pytest_auditevals.files.pdf.columns import PROSE, TABLE, reading_order
from pytest_auditevals.files.pdf.geometry import Box, Piece
from pytest_auditevals.files.pdf.lines import Line, aligned, lines_of, phrases, stretches_of
from pytest_auditevals.files.pdf.tables import RuledTable, grids_of, ruled_tables


def lay_out(pieces: list[Piece], rules: list[Box], page: Box) -> str:
    tables = list(ruled_tables(grids := grids_of(rules), pieces))
    taken = {id(piece) for table in tables for piece in table.pieces}
    loose = [piece for piece in pieces if id(piece) not in taken]
    down = [rule for rule in rules if rule.height > rule.width]
    lines = [phrases(line, down) for line in lines_of([piece for piece in loose if not piece.turned])]
    if (
        lines
        and not grids
        and sum(len(line) > 1 and max(len(p.text) for p in line) >= PROSE for line in lines) < 2
    ):  # as on most pages
        return "\n\n".join([aligned(lines), *_turned(loose, page)])
    # While columns are sought, a table is a line as wide as itself.
    stand_ins = {id(piece := _stand_in(table)): (piece, table) for table in tables}
    everything = [piece for line in lines for piece in line] + [piece for piece, _ in stand_ins.values()]
    borders = [
        edge
        for cells in grids
        if len(cells) > 3
        for c in cells
        for edge in (c._replace(bottom=c.top), c._replace(top=c.bottom))
    ]
    blocks: list[str] = []
    free = [rule for rule in rules if not any(table.box.meets(rule, 3) for table in tables)]
    for column in reading_order(everything, free, page):
        own = [stand_ins[id(piece)][1] for piece in column if id(piece) in stand_ins]
        blocks += _blocks([piece for piece in column if id(piece) not in stand_ins], own, down, borders)
    return "\n\n".join(blocks + _turned(loose, page))


def _stand_in(table: RuledTable) -> Piece:
    order = max((piece.order for piece in table.pieces), default=-1)
    return Piece(TABLE, table.box.left, table.box.right, table.box.top, 1, order=order)


def _turned(pieces: list[Piece], page: Box) -> list[str]:
    texts = list[str]()
    for is_letter, same in groupby(stretches_of(pieces), lambda own: len(own) == 1 and len(own[0].text) < 3):
        if is_letter:  # On a curve, each has an angle of its own.
            texts.append("".join(" " * own[0].spaced + own[0].text for own in same).strip())
        else:
            texts += [lay_out(own, [], page) for own in same]
    return texts


def _blocks(
    pieces: list[Piece], tables: list[RuledTable], down: list[Box], borders: list[Box]
) -> Iterator[str]:
    lines = lines_of(pieces)
    for table in tables:
        others = [other.box for other in tables if other is not table]
        if _is_part_of_more(table, lines, others):
            level = [piece for piece in table.pieces if not piece.turned]
            rows = [piece for line in lines_of(level) for piece in phrases(line, down)]
            turned = table.turned
            yield from _blocks(
                pieces + rows + turned, [other for other in tables if other is not table], down, borders
            )
            return
    for table in sorted(tables, key=lambda table: table.box.top):
        if above := [line for line in lines if line[0].middle < table.box.top]:
            yield aligned(above, borders)
        yield table.text
        lines = lines[len(above) :]
    if lines:
        yield aligned(lines, borders)


def _is_part_of_more(ruled: RuledTable, lines: list[Line], others: list[Box]) -> bool:
    """Whether a column, a header or a total stands outside the rules, and would lose its place."""
    # Spacing cannot show how far a merged cell reaches, so a footnote in two parts is not reason enough.
    table, fewest = ruled.box, 3 if MERGED_UP in ruled.text else 2
    for line in lines:
        away = max(table.top - line[0].middle, line[0].middle - table.bottom)
        cells = sum(len(piece.text) > 3 for piece in line)
        is_beside = away < 0 and any(map(str.isalnum, "".join(piece.text for piece in line)))
        if is_beside or (cells >= fewest and away < min(cells - 0.5, 4) * line[0].size):
            return True
    return any(min(other.bottom, table.bottom) > max(other.top, table.top) for other in others)
