"""Ruled tables, with each wrapped cell in one piece. Other tables keep their columns by their layout."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from pytest_auditevals.files.marks import MERGED_LEFT, MERGED_UP, table_row
from pytest_auditevals.files.pdf.geometry import Box, Piece, Points
from pytest_auditevals.files.pdf.lines import FIGURE, Line, lines_of, phrases, stretches_of

_AMOUNT = re.compile(r"\d[.,]\d")
_MOST_CROSSINGS = 20_000  # With more, the rules are a map or graph paper, and finding cells takes minutes.


@dataclass(frozen=True)
class RuledTable:
    box: Box
    pieces: list[Piece]
    turned: list[Piece]  # the text of each cell that is on its side
    text: str


def ruled_tables(found: list[list[Box]], pieces: list[Piece]) -> Iterator[RuledTable]:
    grids = [(Box.around(cells), cells) for cells in found]
    anchors = Points([_anchor(piece) for piece in pieces] if grids else [])
    for box, cells in grids:
        if any(other is not box and other.area_within(box) for other, _ in grids):
            continue  # One is inside the other.
        inside = [pieces[i] for i in anchors.within(box)]
        cell_of = {
            i: cell for cell in sorted(cells, key=lambda c: -c.width * c.height) for i in anchors.within(cell)
        }
        held: dict[Box, list[Piece]] = {}
        for i in anchors.within(box):
            held.setdefault(cell_of.get(i, box), []).append(pieces[i])
        filled = {cell: _cell_lines(own) for cell, own in held.items()}
        cells = _with_lists_cut(cells, filled)
        is_grid = box not in filled and len({cell.left for cell in filled}) > 1
        if is_grid and not any(map(_has_columns, filled.values())):
            yield RuledTable(
                box,
                inside,
                [piece for own in held.values() for piece in _on_its_side(own)],
                "\n".join(_rows(cells, filled)),
            )


def _with_lists_cut(cells: list[Box], filled: dict[Box, list[Line]]) -> list[Box]:
    """A column may lack the rules that the others have. Its tall cell then has a line in each row."""
    tops, cut = sorted({cell.top for cell in cells}), []
    for cell in cells:
        own = [top for top in tops if cell.top <= top < cell.bottom] if len(filled.get(cell, ())) > 3 else []
        rows = [cell._replace(top=top, bottom=bottom) for top, bottom in pairwise([*own, cell.bottom])]
        held = {
            row: lines
            for row in rows
            if (lines := [line for line in filled[cell] if row.top <= line[0].middle < row.bottom])
        }
        is_list = (
            held
            and len(held) == len(filled[cell]) > 0.8 * len(rows)
            and not any(line[0].text[0].islower() for line in filled[cell])
        )
        if is_list:
            del filled[cell]
            filled |= held
        cut += rows if is_list else [cell]
    return cut


def _cell_lines(pieces: list[Piece]) -> list[Line]:
    return [
        phrases(line)
        for line in lines_of([piece for piece in pieces if not piece.turned] + _on_its_side(pieces))
    ]


def _on_its_side(pieces: list[Piece]) -> list[Piece]:
    texts = [piece.text for own in stretches_of(pieces) for line in lines_of(own) for piece in phrases(line)]
    return [replace(piece, text=" ".join(texts), turned=None) for piece in pieces if piece.turned][:1]


def _anchor(piece: Piece) -> tuple[float, float]:
    """Text that is too long for its cell belongs where it starts."""
    return min(piece.left + piece.size / 2, piece.box.centre[0]), piece.middle


def grids_of(rules: list[Box]) -> list[list[Box]]:
    """The cells of each."""
    across = [rule for rule in rules if rule.width > rule.height]
    down = [rule for rule in rules if rule.width <= rule.height]
    if len(across) < 2 or len(down) < 3:
        return []
    from pdfplumber import table

    flat = [("h", Box(r.left, r.centre[1], r.right, r.centre[1])) for r in across]
    flat += [("v", Box(r.centre[0], r.top, r.centre[0], r.bottom)) for r in down]
    edges = [
        {"orientation": way, "x0": r.left, "x1": r.right, "top": r.top, "bottom": r.bottom, "doctop": r.top}
        | {"width": r.width, "height": r.height}
        for way, r in flat
    ]
    edges = table.merge_edges(edges, 3, 3, 3, 3)
    if (len(edges) / 2) ** 2 > 10 * _MOST_CROSSINGS:
        return []
    if len(crossings := table.edges_to_intersections(edges, 3, 3)) > _MOST_CROSSINGS:
        return []
    return [
        [Box(*cell) for cell in grid]
        for grid in table.cells_to_tables(table.intersections_to_cells(crossings))
    ]


def _has_columns(lines: list[Line]) -> bool:
    """Whether a cell has a layout of its own, beyond bullets and the wide spaces of justified text."""
    later = [piece for line in lines for first, piece in pairwise(line) if len(first.text) > 3]
    starts = [round(piece.left) for piece in later]
    has_figure = any(FIGURE.fullmatch(piece.text) for piece in later)
    is_row = any(sum(bool(FIGURE.fullmatch(piece.text)) for piece in line) > 1 for line in lines)
    are_headed = len(lines) > 1 and sum(sum(len(piece.text) > 3 for piece in line) > 2 for line in lines) > 1
    return is_row or are_headed or len(set(starts)) < len(starts) or (has_figure and len(lines) > 1)


def _rows(cells: list[Box], filled: dict[Box, list[Line]]) -> Iterator[str]:
    # A double rule makes narrow cells that hold nothing.
    lefts = sorted({cell.left for cell in cells if cell in filled or cell.width > 12})
    for top in sorted({cell.top for cell in cells}):
        level = [cell for cell in cells if cell.top <= top < cell.bottom]
        level.sort(key=lambda cell: cell.width * cell.height)  # One may lie in the corner of another.
        row = [next((cell for cell in level if cell.left <= left < cell.right), None) for left in lefts]
        own = {cell: filled[cell] for cell in level if cell.top == top and cell in filled}
        if not own:
            continue
        # A cell that reaches into the next row is centred on both, and says nothing of this one's lines.
        bottom = min(cell.bottom for cell in level)
        reaching = [cell for cell in own if cell.bottom > bottom and not _is_stacked({cell: own[cell]})]
        tall = {cell: [piece for line in own.pop(cell) for piece in line] for cell in reaching}
        parts = _unstacked(own)
        parts[0] |= tall
        # So does a name or a serial number that heads the row. An amount belongs to its own line.
        head = filled[row[0]] if row[0] and row[0] in parts[0] else []
        is_label = len(head) == 1 and not _AMOUNT.search(head[0][0].text)
        for number, part in enumerate(parts):
            above = {*tall, row[0] if is_label else None} if number else set()
            texts = []
            for cell, before in zip(row, [None, *row], strict=False):
                if cell in filled and (cell == before or cell.top < top or cell in above):
                    texts.append(MERGED_LEFT if cell == before else MERGED_UP)
                else:
                    texts.append(" ".join(piece.text for piece in part.get(cell, ())) if cell else "")
            yield table_row(texts)


def _unstacked(row: dict[Box, list[Line]]) -> list[dict[Box, list[Piece]]]:
    """A ledger has no rule between its entries, so one ruled row may be many."""
    cell_of = {id(piece): cell for cell, lines in row.items() for line in lines for piece in line}
    lines = lines_of([piece for own in row.values() for line in own for piece in line])
    is_stacked = len(row) > 1 and _is_stacked(row)
    parts: list[dict[Box, list[Piece]]] = [{}]
    for above, line in zip([None, *lines], lines, strict=False):
        resumed = {cell_of[id(piece)] for piece in line} & parts[-1].keys()
        after_gap = above and line[0].baseline - above[0].baseline > 1.7 * line[0].size
        if above and (is_stacked or (after_gap and len(resumed) > 1)):
            parts.append({})
        for piece in line:
            parts[-1].setdefault(cell_of[id(piece)], []).append(piece)
    return parts


def _is_stacked(row: dict[Box, list[Line]]) -> bool:
    figures = [[line[-1] for line in lines if FIGURE.fullmatch(line[-1].text)] for lines in row.values()]
    lists = sum(_is_list(cell, lines) for cell, lines in row.items())
    lone = [own[0] for own, lines in zip(figures, row.values(), strict=True) if own and len(lines) == 1]
    top = min(lines[0][0].baseline for lines in row.values())
    starts_late = any(figure.baseline > top + figure.size for figure in lone)
    has_prose = any(len(lines) > 2 and not _is_list(cell, lines) for cell, lines in row.items())
    if any(len(own) > 1 for own in figures):
        return True
    # Beside wrapped prose, short cells may be set at any height.
    return not has_prose and (lists + starts_late > 1 or len(lines_of(lone)) > 1)


def _is_list(cell: Box, lines: list[Line]) -> bool:
    """Whether each line ends though the next word would have fitted."""

    def ends_early(line: Line, below: Line) -> bool:
        word = (len(below[0].text.partition(" ")[0]) + 3) * 0.6 * below[0].size
        return line[-1].right - line[0].left + word < cell.width - 10

    return len(lines) > 1 and all(ends_early(*pair) for pair in pairwise(lines))
