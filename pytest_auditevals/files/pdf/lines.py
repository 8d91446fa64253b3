"""Pieces gathered into lines, and lines written so that what is in a column stays in it."""

import heapq
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median

from pytest_auditevals.files.marks import marked, raised
from pytest_auditevals.files.pdf.geometry import Box, Piece, Points

Line = list[Piece]  # from left to right, with a wide gap between each two
_APART = 0.9  # font sizes: a narrower gap is one between words
FIGURE = re.compile(r"[\W\d]*\d[\W\d]*")
_LEFTWARDS = re.compile("[\u0590-\u08ff\ufb1d-\ufefc]")


def lines_of(pieces: list[Piece]) -> list[list[Piece]]:
    """From the top, each from the left."""
    lines: list[list[Piece]] = []
    first: Piece | None = None
    for piece in sorted(pieces, key=lambda piece: piece.baseline - 0.3 * piece.size):
        if first is None or not _is_level(first, piece):
            lines.append([])
            first = piece
        elif len(piece.text) > len(first.text) and len(first.text) < 4:  # It may be raised, or a bullet.
            first = piece
        lines[-1].append(piece)
    return [line if len(line) == 1 else sorted(line, key=lambda piece: piece.left) for line in lines]


def _is_level(one: Piece, other: Piece) -> bool:
    small, large = (one.size, other.size) if one.size < other.size else (other.size, one.size)
    away = abs(one.baseline - other.baseline - 0.3 * (one.size - other.size))
    return away < 0.5 * large and away < 0.75 * small


def beside_labels(marks: list[tuple[str, Box]], words: list[Piece]) -> list[Piece]:
    """Each on the line of the nearest words beside it. A field is often taller than its line."""
    pieces = [Piece.mark(text, box) for text, box in marks]
    middles = Points([(0, word.middle) for word in words] if marks else [])
    for piece, (_, box) in zip(pieces, marks, strict=True):
        level = [words[i] for i in middles.within(Box(0, box.top, 0, box.bottom))] if box.height < 30 else []
        if beside := [word for word in level if word.right < box.left + 3 or word.left > box.right - 3]:
            label = min(
                beside,
                key=lambda word: (
                    max(box.left - word.right, word.left - box.right) + 4 * abs(word.middle - piece.middle)
                ),
            )
            piece.baseline, piece.size = label.middle + 0.3 * min(label.size, 10), min(label.size, 10)
    return pieces


def stretches_of(pieces: list[Piece]) -> list[list[Piece]]:
    """Those that are turned, set upright and grouped by their angle."""
    turned = [piece.turned for piece in pieces if piece.turned]
    return [[each.upright for each in same] for _, same in groupby(turned, lambda each: each.stretch)]


def phrases(pieces: list[Piece], rules: Sequence[Box] = ()) -> Line:
    """The pieces of a line, with those joined that read on and that no rule parts."""
    if len(pieces) == 1:
        return [_phrase(pieces)] if pieces[0].struck else pieces
    groups: list[list[Piece]] = []
    for piece in pieces:
        if (
            len(piece.text) > 2
            and not piece.text.strip("_")
            and any(o.text.strip("_") and piece.left < o.box.centre[0] < piece.right for o in pieces)
        ):
            continue  # It is the line that something is written on.
        last = groups[-1][-1] if groups else None
        if (
            last
            and last.text == piece.text
            and abs(last.left - piece.left) < 0.15 * min(piece.size, piece.right - piece.left)
        ):
            continue  # Bold, made by drawing twice.
        if last and _reads_on(last, piece, rules):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return [_phrase(group) for group in groups]


def _reads_on(last: Piece, piece: Piece, rules: Sequence[Box]) -> bool:
    if not -piece.size < piece.left - last.right < _APART * max(last.size, piece.size):
        return False
    if (
        piece.left - last.right > 0.45 * piece.size
        and FIGURE.fullmatch(last.text)
        and FIGURE.fullmatch(piece.text)
        # One space of a typewriter's font groups the digits of an account number.
        and not (
            piece.order == last.order + len(last.text) + 1
            and last.text.isdigit()
            and piece.text.isdigit()
            and _is_one_space(last, piece)
        )
    ):
        return False
    return not any(
        last.right < r.right and r.left < piece.left and r.top < piece.middle < r.bottom for r in rules
    )


def _is_one_space(last: Piece, piece: Piece) -> bool:
    return abs(piece.left - last.right - (last.right - last.left) / len(last.text)) < 0.03 * piece.size


def _phrase(pieces: list[Piece]) -> Piece:
    if len(pieces) == 1:
        return (
            replace(pieces[0], text=marked("struck out", pieces[0].text), struck=False)
            if pieces[0].struck
            else pieces[0]
        )
    main = max(pieces, key=lambda piece: len(piece.text))
    left, right = pieces[0].left, pieces[-1].right
    if is_mixed := any(_LEFTWARDS.search(piece.text) for piece in pieces):
        pieces = _as_read(pieces)
    texts = [piece.text for piece in pieces]
    for i, (piece, after) in enumerate(pairwise(pieces)):  # the number before a note
        if _is_raised(piece, after) and len(piece.text) < 4 and (not i or piece.spaced):
            texts[i] = raised(piece.text)
    stretches = [(pieces[0].struck, texts[0])]
    for (last, piece), text in zip(pairwise(pieces), texts[1:], strict=True):
        gap = max(piece.left - last.right, last.left - piece.right) / max(last.size, piece.size)
        text = raised(text) if _is_raised(piece, last) and gap < 0.3 else text
        is_apart = _is_raised(last, piece) and text[0].isalnum()
        space = " " if gap > 0.18 or is_apart or (gap > 0.1 if is_mixed else piece.spaced) else ""
        if piece.struck == last.struck:
            text = stretches.pop()[1] + space + text
            stretches.append((piece.struck, text))
        else:
            stretches.append((piece.struck, space + text))
    text = "".join(marked("struck out", text) if struck else text for struck, text in stretches)
    return Piece(text, left, right, main.baseline, main.size, order=main.order)


def _as_read(pieces: list[Piece]) -> list[Piece]:
    """Words from left to right, of which some are Hebrew or Arabic, in the order in which they are read."""
    ways = "".join(
        "r"
        if _LEFTWARDS.search(p.text)
        else "l"
        if any(map(str.isalpha, p.text))
        else "d"
        if any(map(str.isdigit, p.text))
        else "-"
        for p in pieces
    )
    is_leftwards = ways.count("r") >= ways.count("l")
    pieces = list(pieces)
    for against in re.finditer("l[^r]*[ld]" if is_leftwards else "r[^l]*r", ways):
        pieces[against.start() : against.end()] = reversed(pieces[against.start() : against.end()])
    return pieces[::-1] if is_leftwards else pieces


def could_be_script(piece: Piece, beside: Piece) -> bool:
    """As against words beside a drop cap, a brace or a large signature."""
    is_short = len(piece.text) < 4 or (
        piece.size > 0.45 * beside.size and (" " not in piece.text or len(piece.text) < 9)
    )
    return (
        is_short
        and piece.size < 0.9 * beside.size
        and beside.text not in "{}"
        and min(piece.order, beside.order) >= 0
    )


def _is_raised(piece: Piece, beside: Piece) -> bool:
    return (
        0.2 * beside.size < beside.baseline - piece.baseline
        and piece.size > 0.45 * beside.size
        and could_be_script(piece, beside)
    )


def aligned(lines: list[Line], borders: Sequence[Box] = ()) -> str:
    """What stands to the left of something on the page, on whatever line, does so in the text.

    `borders` are drawn around a row of several lines, which could else be taken for several rows.
    """
    columns, written = _columns(lines), []
    ruled = (
        [[b for b in borders if one[0].middle < b.top < other[0].middle] for one, other in pairwise(lines)]
        if borders
        else []
    )
    for n, line in enumerate(lines):
        above = lines[n - 1][0] if n else line[0]
        if n and ruled and ruled[n - 1] and not all(ruled[max(n - 2, 0) : n + 1]):
            box = Box.around(ruled[n - 1])
            cells = [p for row in lines if len(row) > 1 for p in row if box.left - 2 < p.left < box.right]
            start = min((columns[id(p)] for p in cells), default=0)
            end = max((columns[id(p)] + len(p.text) for p in cells), default=0)
            end = min([end, *(columns[id(p)] - 2 for row in lines for p in row[1:] if p.left > box.right)])
            written.append(" " * start + "-" * min(end - start, 200))
        elif (fall := line[0].baseline - above.baseline) > 1.7 * above.size and fall > 1.7 * line[0].size:
            written.append("")
        text = ""
        for piece in line:
            text = text.ljust(columns[id(piece)]) + piece.text
        written.append(text)
    return "\n".join(written)


def _columns(lines: list[Line]) -> dict[int, int]:
    """By id, how many characters stand before each piece."""
    everything = [piece for line in lines for piece in line]
    width = max(median([(piece.right - piece.left) / len(piece.text) for piece in everything]), 3)
    margin = min([line[0].left for line in lines])
    if len(everything) == len(lines):
        return {id(piece): round(min(piece.left - margin, 2000) / width) for piece in everything}
    start, before = _starts(lines), {id(piece): last for line in lines for last, piece in pairwise(line)}
    # Lines of prose end anywhere, and would push the columns of a table apart for nothing.
    in_table = {id(piece) for line in lines if len(line) > 1 for piece in line}
    columns: dict[int, int] = {}
    ends: list[tuple[float, int]] = []  # of the pieces placed so far: on the page, and in the text
    passed = 0
    for piece in sorted(everything, key=lambda piece: start[id(piece)]):
        while ends and ends[0][0] <= start[id(piece)]:
            passed = max(passed, heapq.heappop(ends)[1])
        column = max(passed, round(min(start[id(piece)] - margin, 2000) / width))
        if last := before.get(id(piece)):
            column = max(column, columns[id(last)] + len(last.text) + 2)
        columns[id(piece)] = column
        if id(piece) in in_table:
            heapq.heappush(ends, (piece.right, column + len(piece.text) + 2))
    return columns


def _starts(lines: list[Line]) -> dict[int, float]:
    """By id. Figures that end level start level, or a short one could pass the end of its header."""
    widest: dict[int, float] = {}
    for piece in (piece for line in lines for piece in line[1:] if FIGURE.fullmatch(piece.text)):
        widest[round(piece.right)] = min(piece.left, widest.get(round(piece.right), piece.left))
    starts = {id(line[0]): line[0].left for line in lines}
    for last, piece in (pair for line in lines for pair in pairwise(line)):
        left = widest[round(piece.right)] if FIGURE.fullmatch(piece.text) else piece.left
        starts[id(piece)] = max(left, min(last.right, piece.left), starts[id(last)])
    return starts
