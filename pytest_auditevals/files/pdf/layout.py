"""A page in reading order. Where that is in doubt, the text keeps the look of the page."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby, pairwise

from pytest_auditevals.files.marks import MERGED_UP
from pytest_auditevals.files.pdf.geometry import Box, Piece
from pytest_auditevals.files.pdf.lines import Line, aligned, lines_of, phrases, stretches_of
from pytest_auditevals.files.pdf.tables import RuledTable, ruled_tables

_PROSE = 22  # characters: a shorter line may as well be a cell


def lay_out(pieces: list[Piece], rules: list[Box]) -> str:
    tables = list(ruled_tables(rules, pieces))
    taken = {id(piece) for table in tables for piece in table.pieces}
    loose = [piece for piece in pieces if id(piece) not in taken]
    down = [rule for rule in rules if rule.height > rule.width]
    lines = [phrases(line, down) for line in lines_of([piece for piece in loose if not piece.turned])]
    if lines and not tables and all(len(line) == 1 for line in lines):  # as on most pages
        return "\n\n".join([aligned(lines), *_turned(loose)])
    # While columns are sought, a table is a line as wide as itself.
    stand_ins = {id(piece := Piece("|", t.box.left, t.box.right, t.box.top, 1)): (piece, t) for t in tables}
    everything = [piece for line in lines for piece in line] + [piece for piece, _ in stand_ins.values()]
    blocks: list[str] = []
    for column in _columns(everything):
        own = [stand_ins[id(piece)][1] for piece in column if id(piece) in stand_ins]
        blocks += _blocks([piece for piece in column if id(piece) not in stand_ins], own, down)
    return "\n\n".join(blocks + _turned(loose))


def _turned(pieces: list[Piece]) -> list[str]:
    texts = list[str]()
    for is_letter, same in groupby(stretches_of(pieces), lambda own: len(own) == 1 and len(own[0].text) < 3):
        if is_letter:  # On a curve, each has an angle of its own.
            texts.append("".join(" " * own[0].spaced + own[0].text for own in same).strip())
        else:
            texts += [lay_out(own, []) for own in same]
    return texts


def _blocks(pieces: list[Piece], tables: list[RuledTable], down: list[Box]) -> Iterator[str]:
    lines = lines_of(pieces)
    for table in tables:
        others = [other.box for other in tables if other is not table]
        if _is_part_of_more(table, lines, others):
            level = [piece for piece in table.pieces if not piece.turned]
            rows = [piece for line in lines_of(level) for piece in phrases(line, down)]
            turned = table.turned
            yield from _blocks(
                pieces + rows + turned, [other for other in tables if other is not table], down
            )
            return
    for table in sorted(tables, key=lambda table: table.box.top):
        if above := [line for line in lines if line[0].middle < table.box.top]:
            yield aligned(above)
        yield table.text
        lines = lines[len(above) :]
    if lines:
        yield aligned(lines)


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


def _columns(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """The parts of the page, each of which reads from top to bottom."""
    lines = lines_of(pieces)
    long = [piece for line in lines if len(line) > 1 for piece in line if len(piece.text) >= _PROSE]
    edges = Counter(edge for piece in long for edge in (round(piece.left) - 2, round(piece.right) + 2))
    margin = min((piece.left for piece in pieces), default=0)
    bands = [
        (gutter, [piece for line in same for piece in line])
        for gutter in sorted(edge for edge, count in edges.items() if count > 1 and edge > margin + 80)
        for crossed, same in groupby(lines, partial(_crosses, gutter))
        if not crossed
    ]
    # The longest first: a few short lines in a row leave a gap too, and would cut their column in two.
    for gutter, band in sorted(bands, key=lambda each: -len(each[1])):
        left, right = [p for p in band if p.left < gutter], [p for p in band if p.left >= gutter]
        if _are_columns(left, right):
            within, top = set(map(id, band)), min(piece.middle for piece in band)
            rest = [piece for piece in pieces if id(piece) not in within]
            above, below = [p for p in rest if p.middle < top], [p for p in rest if p.middle >= top]
            for part in (above, left, right, below):
                yield from _columns(part)
            return
    yield pieces


def _crosses(gutter: float, line: Line) -> bool:
    return any(piece.left < gutter < piece.right for piece in line)


def _are_columns(left: list[Piece], right: list[Piece]) -> bool:
    """As against the cells of a table, which are short, start anew, and are drawn row by row."""
    sides = [_full_lines(side) for side in (left, right)]
    if not all(sides):  # Prose may still have a table or a chart beside it.
        prose, orders = (
            sides[0] or sides[1],
            [[p.order for p in side if p.order >= 0] for side in (left, right)],
        )
        is_apart = all(orders) and (max(orders[0]) < min(orders[1]) or max(orders[1]) < min(orders[0]))
        return is_apart and sum(map(_runs_on, prose)) > max(7, len(prose) / 3)
    drawn = sorted((piece.order, number) for number, side in enumerate(sides) for piece in side)
    changes = sum(one != other for (_, one), (_, other) in pairwise(drawn))
    if changes == 1 and min(map(len, sides)) > 3:
        return True
    # A scan's text may be drawn line by line, across its columns. Rows take several lines at a time.
    is_by_rows = 2 < changes < min(map(len, sides)) and len(_fresh_starts(left) & _fresh_starts(right)) > 1
    return not is_by_rows and all(sum(map(_runs_on, side)) >= max(2, len(side) / 3) for side in sides)


def _fresh_starts(pieces: list[Piece]) -> set[int]:
    return {round(piece.baseline) for piece in pieces if piece.text[0].isupper()}


def _full_lines(pieces: list[Piece]) -> list[Piece]:
    """The long pieces, if most of the text is in them."""
    long = [piece for piece in pieces if len(piece.text) >= _PROSE]
    is_most = sum(len(piece.text) for piece in long) > 0.7 * sum(len(piece.text) for piece in pieces)
    return long if len(long) > 2 and is_most else []


def _runs_on(line: Piece) -> bool:
    return line.text[0].isalpha() and not line.text[0].isupper()
