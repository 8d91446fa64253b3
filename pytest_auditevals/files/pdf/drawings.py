"""All on a page that is not letters: rules, pictures, tick boxes and other drawings."""

import ctypes
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

import pypdfium2 as pdfium
from pypdfium2 import raw

from pytest_auditevals.files.marks import DRAWING, PICTURE, TICKED, UNTICKED
from pytest_auditevals.files.pdf import native
from pytest_auditevals.files.pdf.geometry import Box, Piece, Points
from pytest_auditevals.files.pdf.hidden import Paint, TextGroup, Texts, windows_of
from pytest_auditevals.files.pdf.lines import beside_labels

_Matrix, _Colour, _Pair = ctypes.c_float * 6, ctypes.c_uint * 4, ctypes.c_float * 2
_Point = tuple[float, float]
_THIN = 2.5  # points: a shape that is thinner is a rule
_SPECK = 5  # points: a picture or a drawing that is smaller is a bullet or a corner
_CROWD = 2000  # So many shapes on a page are one drawing, such as a scatter plot.
_MOST_IN_A_BOX = 80  # points of paths: more make an icon, not a tick
_PAPER, _PALE, _DARK = 245, 190, 70  # shades
_TICKS = set("Xx×✓✔✗✘√")


@dataclass(frozen=True, slots=True)
class _Shape:
    box: Box
    points: int
    slanted: bool  # It has a curve or a diagonal.
    curved: bool
    stroked: bool
    shade: int  # of its fill, from 0 for black to 255 for white or none
    path: int  # The hole in a letter O belongs to the same path as its rim.

    @property
    def inked(self) -> bool:
        return self.stroked or self.shade < _PAPER

    @property
    def could_be_ticked(self) -> bool:
        width, height = self.box.width, self.box.height
        # A sunken box is drawn as two corners.
        is_square_or_round = (9 < self.points < 30 and self.curved) or (self.points > 2 and not self.slanted)
        return is_square_or_round and 6 <= width <= 22 and abs(width - height) < 0.25 * width

    @property
    def could_be_a_frame(self) -> bool:
        """As against a figure, or a line that is ruled across a part of a form."""
        return 2 < self.points < 40

    def is_twin(self, other: "_Shape") -> bool:
        is_alike = other.curved and abs(self.box.width - other.box.width) < 0.5
        return is_alike and not self.box.meets(other.box)

    def ticks(self, frame: "_Shape") -> bool:
        if self.box.width > 2 * frame.box.width or (min(self.points, frame.points) == 3 and not self.slanted):
            return False
        if frame.curved and (
            (self.curved and not self.inked)
            or math.dist(self.box.centre, frame.box.centre) > 0.12 * frame.box.width
        ):
            return False  # It is a part of a round logo.
        smaller = self.box.width < 0.85 * frame.box.width
        is_mark = (smaller and (self.slanted or self.inked)) or (self.slanted and self.points <= 3)
        # Letters that were turned into drawings are filled curves, which lie in one another too.
        is_frame = frame.stroked or not frame.slanted or not self.inked
        return is_mark and is_frame and (self.path != frame.path or self.stroked)


class Drawings:
    def __init__(self, page: pdfium.PdfPage, turns: int, bounds: Box) -> None:
        self.rules: list[Box] = []
        self._pictures: list[Box] = []
        self._shapes: list[_Shape] = []
        self._batches: list[TextGroup] = []
        self._under_scan = 0
        self._written = 0  # how many texts are in them
        self._paints: list[Paint] = []
        self._turns, self._bounds, self._paths = turns, bounds, 0
        holder = native.address(page.raw)
        things = native.each("FPDFPage_GetObject", holder, range(raw.FPDFPage_CountObjects(page.raw)))
        self._visit(things, pdfium.PdfMatrix(), bounds)
        self.texts = Texts(self._batches, turns)

    @property
    def pictured(self) -> float:
        """The share of the page that pictures cover."""
        covered = sum(picture.area_within(self._bounds) for picture in self._pictures)
        return covered / (self._bounds.width * self._bounds.height or 1)

    @property
    def curves(self) -> int:
        return sum(shape.points for shape in self._shapes if shape.slanted) // 3

    @property
    def is_ocr(self) -> bool:
        """Whether most of the text is not drawn, but stands for the words in a picture."""
        return bool(self._pictures and max(self.texts.undrawn.sum(), self._under_scan) > self._written / 2)

    def doubtful_texts(self, has_layers: bool) -> list[int]:
        return self.texts.in_doubt(self._paints[:_CROWD], self._pictures, has_layers)

    def _visit(self, things: list[int], outer: pdfium.PdfMatrix, window: Box) -> None:
        windows, start = windows_of(things, self._turns, outer, window, window is self._bounds), 0
        for kind, same in groupby(map(native.function("FPDFPageObj_GetType"), things)):
            own = slice(start, start := start + len(list(same)))
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self._batches.append(TextGroup(things[own], outer, windows[own]))
                self._written += len(things[own])
            else:
                for thing, edges in zip(things[own], windows[own].tolist(), strict=True):
                    self._add(kind, thing, outer, Box(*edges))

    def _add(self, kind: int, thing: int, outer: pdfium.PdfMatrix, window: Box) -> None:
        native.function("FPDFPageObj_GetMatrix")(thing, own := _Matrix())
        matrix = pdfium.PdfMatrix(*own).multiply(outer)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            count = native.function("FPDFFormObj_CountObjects")(thing)
            self._visit(native.each("FPDFFormObj_GetObject", thing, range(count)), matrix, window)
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            self._add_path(thing, matrix, window)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:  # It is a unit square, which the matrix places.
            corners = (matrix.on_point(x, y) for x in (0, 1) for y in (0, 1))
            if (box := Box.of_points(self._turns, corners)).meets(window):
                self._pictures.append(box := box.within(window))
                if box.area_within(self._bounds) < self._bounds.width * self._bounds.height / 2:
                    self._paints.append(Paint(box, 128, self._written))
                elif box.area_within(
                    self._bounds
                ) > 0.9 * self._bounds.width * self._bounds.height and not native.function(
                    "FPDFPageObj_HasTransparency"
                )(thing):
                    self._under_scan = self._written  # A scan may lie over its OCR.

    def _add_path(self, path: int, matrix: pdfium.PdfMatrix, window: Box) -> None:
        filled, stroked = ctypes.c_int(), ctypes.c_int()
        native.function("FPDFPath_GetDrawMode")(path, ctypes.byref(filled), ctypes.byref(stroked))
        outlined = bool(stroked.value) and _shade("FPDFPageObj_GetStrokeColor", path) < _PAPER
        shade = _shade("FPDFPageObj_GetFillColor", path) if filled.value else 255
        self._paths += 1
        for points, curved in _subpaths(path, matrix):
            if not (box := Box.of_points(self._turns, points)).meets(window, 1):
                continue
            if min(box.width, box.height) < _THIN:
                if (outlined or shade < _PAPER) and max(box.width, box.height) > (20 if curved else _THIN):
                    self.rules.append(box)
                continue
            if filled.value:
                self._paints.append(Paint(box.within(window), shade, self._written))
            level = [(p, q) for p, q in pairwise(points) if abs(p[0] - q[0]) < 0.5 or abs(p[1] - q[1]) < 0.5]
            if outlined and not curved:
                self.rules += [Box.of_points(self._turns, ends) for ends in level if math.dist(*ends) > _THIN]
            slanted = curved or len(level) < len(points) - 1
            self._shapes.append(_Shape(box, len(points), slanted, curved, outlined, shade, self._paths))

    def with_marks(self, pieces: list[Piece]) -> list[Piece]:
        """The pieces, and among them a mark for each tick box, picture and drawing."""
        pieces, boxes = list(pieces), list[Box]()
        small = [shape for shape in self._shapes if shape.box.width < 50 and (shape.slanted or shape.inked)]
        frames, middles = (
            [s for s in self._shapes if s.could_be_ticked],
            Points([s.box.centre for s in small]),
        )
        for frame in frames if len(frames) < _CROWD else ():
            if any(box.holds(*frame.box.centre) for box in boxes):
                continue
            if frame.curved and not any(map(frame.is_twin, frames)):
                continue  # Round buttons come in groups. One alone is an icon, or a point on a chart.
            if frame.points == 3 and sum(s.points == 3 and s.box.meets(frame.box) for s in frames) < 2:
                continue
            level = [piece for piece in pieces if abs(piece.middle - frame.box.centre[1]) < piece.size]
            inside = [p for p in level if p.box.area_within(frame.box) > 0.3 * p.box.width * p.size]
            if any(
                "field" in p.text and p.order < 0 and p.left < frame.box.centre[0] < p.right for p in level
            ):
                continue  # It is for one character of a field.
            held = [small[i] for i in middles.within(frame.box)]
            if sum(shape.points for shape in held) > _MOST_IN_A_BOX or (frame.curved and len(held) > 4):
                continue
            is_tile = frame.inked and not frame.stroked  # An X on a patch of colour is a letter.
            ticked = (bool(inside) and not is_tile) or any(shape.ticks(frame) for shape in held)
            shade = min(shape.shade for shape in (frame, *held))
            is_box = ticked or (frame.stroked and not _DARK <= shade <= _PALE)
            is_box = is_box and (ticked or not _is_in_a_comb(frame, frames))
            if is_box and all(piece.text in _TICKS for piece in inside) and self._is_on_a_form(frame, level):
                boxes.append(frame.box)
                pieces = [piece for piece in pieces if piece not in inside]
                pieces += beside_labels(
                    [(TICKED if ticked else "■" if shade < _DARK else UNTICKED, frame.box)], level
                )
        pieces += self._bullets(pieces, boxes)
        centres = Points([piece.box.centre for piece in pieces] if self._shapes else [])
        # A shape with text in it is a frame, and one that was ticked has its mark among the pieces by now.
        drawn = [
            shape.box
            for shape in self._shapes
            if shape.slanted and (shape.inked or shape.points > 30)
            if not (shape.could_be_a_frame and centres.within(shape.box))
            if not any(map(shape.box.meets, boxes))
        ]
        for text, places in ((PICTURE, self._pictures), (DRAWING, drawn + self._bars(centres))):
            pieces += [
                Piece.mark(text, box) for box in _joined(places) if min(box.width, box.height) > _SPECK
            ]
        return pieces

    def _bars(self, words: Points) -> list[Box]:
        """A box around each bar chart: blank bars of one width and several lengths, that start level."""
        charts: defaultdict[tuple[str, int, int], list[Box]] = defaultdict(list)
        for box in [s.box for s in self._shapes if s.shade < _PAPER and not s.slanted][:_CROWD]:
            charts["up", round(box.bottom), round(box.width)].append(box)
            charts["along", round(box.left), round(box.height)].append(box)
        return [
            Box.around(bars)
            for bars in charts.values()
            if len({round(bar.width + bar.height) for bar in bars}) > 2 and not any(map(words.within, bars))
        ]

    def _bullets(self, pieces: list[Piece], ticked: list[Box]) -> list[Piece]:
        """Dots and small squares that stand just before a line's words."""
        dots = {
            s.box
            for s in self._shapes
            if s.inked and s.points > 3 and s.box.width < 6 and abs(s.box.width - s.box.height) < 0.6
        }
        curves = (
            [s.box for s in self._shapes if s.slanted and s.inked and 6 < s.box.width < 50] if dots else []
        )
        dots = {dot for dot in dots if not any(map(dot.meets, curves))} if len(dots) < 200 else set()
        starts, bullets = Points([(piece.left, piece.middle) for piece in pieces] if dots else []), {}
        for dot in sorted(dots):
            after = [
                pieces[i]
                for i in starts.within(Box(dot.right + 1, dot.top - 2, dot.right + 25, dot.bottom + 2))
            ]
            if (
                after
                and not any(map(dot.meets, ticked))
                and len((first := min(after, key=lambda piece: piece.left)).text) > 3
            ):
                bullets[id(first)] = Piece(
                    "•", dot.left, dot.right, first.baseline, first.size, order=first.order
                )
        return list(bullets.values())

    def _is_on_a_form(self, frame: _Shape, level: list[Piece]) -> bool:
        """As against a chart or a diagram, where lines lead to it and it has no label."""
        width, (left, top, right, bottom) = frame.box.width, frame.box
        within = Box(left + 1.5, top + 1.5, right - 1.5, bottom - 1.5)
        if any(
            s.slanted and s.box.width + s.box.height > 5 * width and s.box.meets(frame.box)
            for s in self._open
        ):
            return False
        if frame.shade < _PAPER and any(
            s.shade < _PAPER
            and abs(s.box.width - width) < 0.1
            and s.box.meets(frame.box, 0.5)
            and not s.box.meets(within)
            for s in self._shapes
        ):
            return False  # It is a part of a stacked bar.
        if any(rule.meets(within) and rule.width + rule.height > 1.5 * width for rule in self.rules):
            return False
        return any(piece.box.meets(frame.box, 2 * width) or not frame.curved for piece in level)

    @cached_property
    def _open(self) -> list[_Shape]:
        """Lines and curves, without the rounded frames that a form may be in."""
        return [shape for shape in self._shapes if shape.inked and not 12 < shape.points < 20]


def _is_in_a_comb(frame: _Shape, frames: list[_Shape]) -> bool:
    """A row of boxes that nearly touch, each for one character."""
    row = {
        round(s.box.left)
        for s in frames
        if abs(s.box.top - frame.box.top) < 0.5 and s.box.meets(frame.box, 3)
    }
    return max(row) - min(row) > frame.box.width / 2


def _shade(colour: str, path: int) -> int:
    places = range(start := ctypes.addressof(channels := _Colour()), start + 16, 4)
    if not native.function(colour)(path, *places):  # a pattern
        return 128
    return sum(channels[:3]) // 3 if channels[3] else 255


def _points(segments: Sequence[int], matrix: pdfium.PdfMatrix) -> list[_Point]:
    (a, b, c, d, e, f), get = matrix.get(), native.function("FPDFPathSegment_GetPoint")
    start, points = ctypes.addressof(point := _Pair()), []
    for segment in segments:
        get(segment, start, start + 4)
        x, y = point
        points.append((a * x + c * y + e, b * x + d * y + f))
    return points


def _subpaths(path: int, matrix: pdfium.PdfMatrix) -> Iterator[tuple[list[_Point], bool]]:
    """The points of each stroke of the pen, and whether it has a curve."""
    count = native.function("FPDFPath_CountSegments")(path)
    segments = native.each("FPDFPath_GetPathSegment", path, range(count))
    kinds, points = list(map(native.function("FPDFPathSegment_GetType"), segments)), _points(segments, matrix)
    starts = [i for i, kind in enumerate(kinds) if kind == raw.FPDF_SEGMENT_MOVETO or not i]
    for start, end in pairwise([*starts, count]):
        yield points[start:end], raw.FPDF_SEGMENT_BEZIERTO in kinds[start:end]


def _joined(boxes: list[Box]) -> list[Box]:
    """One box for all that touch, since a picture may come in strips and a drawing in many strokes."""
    if len(boxes) >= _CROWD:
        return [Box.around(boxes)]
    joined: list[Box] = []
    for box in sorted(boxes):
        near = [other for other in joined if other.meets(box, within=8)]
        joined = [*(other for other in joined if other not in near), Box.around([box, *near])]
    return joined
