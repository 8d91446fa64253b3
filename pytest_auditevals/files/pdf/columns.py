"""A page's columns of prose, as against the columns of a table or a form."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pytest_auditevals.files.pdf.geometry import Box, Piece
from pytest_auditevals.files.pdf.lines import Line, lines_of

TABLE = "|"  # the text of a piece that stands for a ruled table
PROSE = 22  # characters: a shorter line may as well be a cell
_MARGIN = 0.085  # of the page's height


class _Split(NamedTuple):
    gutter: float
    left: list[Piece]
    right: list[Piece]


def reading_order(pieces: list[Piece], rules: list[Box], page: Box) -> list[list[Piece]]:
    """The parts of the page, each of which reads from top to bottom. `rules` are those of no table."""
    strips, margin = _strips(lines_of(pieces), 0.5), _MARGIN * page.height
    # A running header or footer would else come between two columns, in the middle of a sentence.
    head = strips.pop(0) if len(strips) > 1 and _is_running(strips[0], page.top, margin) else []
    foot = strips.pop() if len(strips) > 1 and _is_running(strips[-1], page.bottom, margin) else []
    parts = [part for part in _columns([piece for strip in strips for piece in strip], rules) if part]
    return [head, *parts, foot] if len(parts) > 1 else [pieces]


def _strips(lines: list[Line], gap: float) -> list[list[Piece]]:
    """Cut wherever so many font sizes are blank from side to side."""
    strips, bottom = list[list[Piece]](), float("-inf")
    for line in lines:
        if min(piece.baseline - piece.size for piece in line) - bottom > gap * min(line[0].size, 10):
            strips.append([])
        strips[-1] += line
        bottom = max(bottom, *(piece.baseline + 0.2 * piece.size for piece in line))
    return strips


def _is_running(strip: list[Piece], edge: float, margin: float) -> bool:
    is_outside = all(abs(piece.middle - edge) < margin and piece.text != TABLE for piece in strip)
    is_prose = len(strip) == 1 and len(strip[0].text) > 2 * PROSE
    return (
        is_outside
        and not is_prose
        and len(lines_of(strip)) < 3
        and any(map(str.isdigit, "".join(p.text for p in strip)))
    )


def _columns(pieces: list[Piece], rules: list[Box]) -> Iterator[list[Piece]]:
    parts: list[list[Piece] | _Split] = []
    for part in filter(None, _splits(pieces, rules)):
        last = parts[-1] if parts else None
        if isinstance(part, _Split) and isinstance(last, _Split) and _goes_on(last, part, rules):
            parts[-1] = _Split(part.gutter, last.left + part.left, last.right + part.right)
        else:
            parts.append(part)
    for part in parts:
        if isinstance(part, _Split):
            yield from _columns(part.left, rules)
            yield from _columns(part.right, rules)
        else:
            yield part


def _goes_on(upper: _Split, lower: _Split, rules: list[Box]) -> bool:
    """Whether they are the same columns, whose gutter bends around a picture."""
    top, bottom = (
        max(p.middle for p in upper.left + upper.right),
        min(p.middle for p in lower.left + lower.right),
    )
    is_parted = any(
        top < rule.top < bottom and rule.left + 25 < upper.gutter < rule.right - 25 for rule in rules
    )
    return abs(upper.gutter - lower.gutter) < 60 and bottom - top < 25 and not is_parted


def _splits(pieces: list[Piece], rules: list[Box]) -> Iterator[list[Piece] | _Split]:
    """From the top: what is in two columns, and what is not."""
    lines = lines_of(pieces)
    long = [piece for line in lines if len(line) > 1 for piece in line if len(piece.text) >= PROSE]
    edges = Counter(edge for piece in long for edge in (round(piece.left) - 2, round(piece.right) + 2))
    edges.update(
        2 * [edge for p in pieces if p.text == TABLE for edge in (round(p.left) - 2, round(p.right) + 2)]
    )
    margin = min((piece.left for piece in pieces), default=0)
    gutters = sorted(edge for edge, count in edges.items() if count > 1 and edge > margin + 80)
    bands = [(gutter, band) for gutter in gutters for band in _bands(lines, gutter, rules)]
    # The longest first: a few short lines in a row leave a gap too, and would cut their column in two.
    for gutter, band in sorted(bands, key=lambda each: -sum(map(len, each[1]))):
        if not all(
            any(len(p.text) > 3 for p in side) for side in _sides([p for line in band for p in line], gutter)
        ):
            continue
        band_pieces = _trimmed(_strips(band, 1), gutter)
        left, right = _sides(band_pieces, gutter)
        if _are_columns(left, right):
            within, top = set(map(id, band_pieces)), min(piece.middle for piece in band_pieces)
            rest = [piece for piece in pieces if id(piece) not in within]
            above, below = [p for p in rest if p.middle < top], [p for p in rest if p.middle >= top]
            yield from (*_splits(above, rules), _Split(gutter, left, right), *_splits(below, rules))
            return
    yield pieces


def _bands(lines: list[Line], gutter: float, rules: list[Box]) -> list[list[Line]]:
    """The stretches of lines where nothing crosses the gutter."""
    across = sorted({round(rule.top) for rule in rules if rule.left + 25 < gutter < rule.right - 25})
    bands: list[list[Line]] = [[]]
    for above, line in zip([None, *lines], lines, strict=False):
        if above and any(above[0].middle < y < line[0].middle for y in across):
            bands.append([])
        if any(piece.left < gutter < piece.right for piece in line):
            bands.append([])
        else:
            bands[-1].append(line)

    def is_a_row(band: list[Line]) -> bool:
        top, bottom = band[0][0].middle, band[-1][0].middle
        has_sides = any(
            r.top < (top + bottom) / 2 < r.bottom and abs(r.left - gutter) < 30
            for r in rules
            if r.height > r.width
        )
        return len(across) > 4 and across[0] < top and bottom < across[-1] and (has_sides or len(band) < 7)

    return [band for band in bands if len(band) > 2 and not is_a_row(band)]


def _sides(pieces: list[Piece], gutter: float) -> tuple[list[Piece], list[Piece]]:
    return [p for p in pieces if p.left < gutter], [p for p in pieces if p.left >= gutter]


def _trimmed(strips: list[list[Piece]], gutter: float) -> list[Piece]:
    """Without what stands above or below the columns, and only happens to leave the gutter free."""

    def drawn(strips: list[list[Piece]], side: int) -> list[int]:
        return [p.order for strip in strips for p in _sides(strip, gutter)[side] if p.order >= 0]

    for first in range(min(len(strips), 4)):
        for last in range(len(strips), max(first, len(strips) - 3), -1):
            kept = strips[first:last]
            left, right = drawn(kept, 0), drawn(kept, 1)
            if (
                left
                and right
                and max(left) < min(right)
                and sum(map(len, kept)) > 0.7 * sum(map(len, strips))
            ):
                return [piece for strip in kept for piece in strip]
    return [piece for strip in strips for piece in strip]


def _are_columns(left: list[Piece], right: list[Piece]) -> bool:
    """As against the cells of a table, which are short, start anew, and are drawn row by row."""
    if _has_fields(right):
        return False
    sides = [_full_lines(side) for side in (left, right)]
    if not all(sides):  # Prose may still have a table, a chart or formulas beside it.
        orders = [[p.order for p in side if p.order >= 0] for side in (left, right)]
        is_apart = all(orders) and (max(orders[0]) < min(orders[1]) or max(orders[1]) < min(orders[0]))
        flowing = [sum(_runs_on(p) for p in side if len(p.text) >= PROSE) for side in (left, right)]
        prose, has_table = sides[0] or sides[1], any(piece.text == TABLE for piece in left + right)
        is_prose = sum(map(_runs_on, prose)) > (3 if has_table else max(7, len(prose) / 3))
        return is_apart and (is_prose or min(flowing) > 5)
    drawn = sorted((piece.order, number) for number, side in enumerate(sides) for piece in side)
    changes = sum(one != other for (_, one), (_, other) in pairwise(drawn))
    if changes <= 2 and (min(map(len, sides)) > 3 or sum(map(_runs_on, sides[0] + sides[1])) > 7):
        return True
    # A scan's text may be drawn line by line, across its columns. Rows take several lines at a time.
    starts = [{round(p.baseline) for p in side if p.text[0].isupper()} for side in (left, right)]
    start_together = len(starts[0] & starts[1]) > max(1, 0.6 * min(map(len, starts)))
    is_by_rows = 2 < changes < min(map(len, sides)) and start_together
    share = 1 / 3 if start_together else 1 / 5
    return not is_by_rows and all(sum(map(_runs_on, side)) >= max(2, share * len(side)) for side in sides)


def _has_fields(pieces: list[Piece]) -> bool:
    """They belong to the labels beside them."""
    fields = sum("[blank field]" in piece.text or "[field: " in piece.text for piece in pieces)
    return fields > max(2, len(pieces) / 10)


def _full_lines(pieces: list[Piece]) -> list[Piece]:
    """The long pieces, if most of the text is in them."""
    long = [piece for piece in pieces if len(piece.text) >= PROSE]
    is_most = sum(len(piece.text) for piece in long) > 0.7 * sum(len(piece.text) for piece in pieces)
    return long if len(long) > 2 and is_most else []


def _runs_on(line: Piece) -> bool:
    return line.text[0].isalpha() and not line.text[0].isupper()
