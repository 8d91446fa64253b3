"""Text that is in the file and not on the page: white on white, cut off, painted over or switched off."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, dropwhile, groupby, repeat
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from pytest_auditevals.files.pdf import native
from pytest_auditevals.files.pdf.geometry import Box, upright

_FAINT = 12  # shades: a smaller difference is not seen
_MOST_PIXELS = 1600  # along a side


class Paint(NamedTuple):
    box: Box
    shade: int
    after: int  # how many of the page's texts were drawn before it


class TextGroup(NamedTuple):
    """Texts that follow each other in one figure. A text is what is drawn in one go."""

    addresses: list[int]
    matrix: pdfium.PdfMatrix  # the figure's
    windows: NDArray[np.float32]  # for each, the edges beyond which it is cut off


def _placed(
    turns: int, matrix: pdfium.PdfMatrix, xs: NDArray[np.float32], ys: NDArray[np.float32]
) -> NDArray[np.float32]:
    """The edges on the page around each column of points."""
    xs, ys = matrix.a * xs + matrix.c * ys + matrix.e, matrix.b * xs + matrix.d * ys + matrix.f
    return np.array(upright(turns, xs.min(0), ys.min(0), xs.max(0), ys.max(0))).T


def windows_of(
    things: list[int], turns: int, matrix: pdfium.PdfMatrix, outer: Box, is_page: bool
) -> NDArray[np.float32]:
    """Where each thing may be drawn. Only upright rectangles are taken to cut it off."""
    windows = np.tile(np.array(outer, np.float32), (len(things), 1))
    clips = list(map(native.function("FPDFPageObj_GetClipPath"), things))
    counts = np.fromiter(map(native.function("FPDFClipPath_CountPaths"), clips), int)
    if is_page and len(things) > 20 and (counts > 1).mean() > 0.8:
        return windows  # Browsers give each line a clip of its own size, and they take long to look at.
    for path in range(counts.max(initial=0)):
        clipped, own = np.flatnonzero(counts > path), list(compress(clips, counts > path))
        sizes = np.fromiter(map(native.function("FPDFClipPath_CountPathSegments"), own, repeat(path)), int)
        corners = (
            list(map(native.function("FPDFClipPath_GetPathSegment"), own, repeat(path), repeat(n)))
            for n in range(3)
        )
        xs, ys = np.stack(
            [native.written("FPDFPathSegment_GetPoint", np.float32, 2, each) for each in corners], 1
        )
        is_upright = (xs[0] == xs[1]) & (ys[1] == ys[2]) | (ys[0] == ys[1]) & (xs[1] == xs[2])
        is_rectangle = is_upright & (sizes <= 5) & (matrix.a * matrix.b == 0)
        edges, clipped = _placed(turns, matrix, xs, ys)[is_rectangle], clipped[is_rectangle]
        windows[clipped, :2] = np.maximum(windows[clipped, :2], edges[:, :2])
        windows[clipped, 2:] = np.minimum(windows[clipped, 2:], edges[:, 2:])
    return windows


class Texts:
    def __init__(self, batches: Sequence[TextGroup], turns: int) -> None:
        self._batches, self._turns = batches, turns
        self._addresses = [address for batch in batches for address in batch.addresses]
        modes = map(native.function("FPDFTextObj_GetTextRenderMode"), self._addresses)
        self.undrawn: NDArray[np.bool_] = np.fromiter(modes, int) == raw.FPDF_TEXTRENDERMODE_INVISIBLE

    @cached_property
    def _edges(self) -> NDArray[np.float32]:
        parts = []
        for matrix, same in groupby(self._batches, lambda batch: batch.matrix):
            own = native.written(
                "FPDFPageObj_GetBounds", np.float32, 4, [each for batch in same for each in batch.addresses]
            )
            parts.append(_placed(self._turns, matrix, own[[0, 0, 2, 2]], own[[1, 3, 1, 3]]))
        return np.round(np.concatenate(parts).T, 1)

    def fonts(self) -> Counter[int]:
        return Counter(map(native.function("FPDFTextObj_GetFont"), self._addresses))

    def cut_off(self, bounds: Box) -> dict[int, Box]:
        """The windows of those that reach beyond them, by address."""
        windows = np.concatenate(
            [batch.windows for batch in self._batches] or [np.array([bounds])], dtype=np.float32
        )
        if (windows == np.array(bounds, np.float32)).all():
            return {}
        beyond = np.maximum(windows.T[:2] - self._edges[:2], self._edges[2:] - windows.T[2:]).max(0) > 3
        return {self._addresses[i]: Box(*windows[i].tolist()) for i in np.flatnonzero(beyond)}

    def in_doubt(self, paints: Sequence[Paint], pictures: Sequence[Box], has_layers: bool) -> list[int]:
        """The addresses of those that may be hidden. Drawing a page is slow, so it is done only for these."""
        *colours, alpha = native.written("FPDFPageObj_GetFillColor", np.int32, 4, self._addresses)
        shades = np.where(alpha, sum(colours) // 3, 255)
        # White that lies under all the text and on nothing else is more paper.
        paints = list(dropwhile(lambda paint: paint.shade == 255 and not paint.after, paints))
        if not self._addresses or not (
            paints or has_layers or self.undrawn.any() or shades.max() > 255 - _FAINT
        ):
            return []
        left, top, right, bottom = self._edges
        middle, behind, doubts = (
            (top + bottom) / 2,
            np.full(len(shades), 255),
            np.full(len(shades), has_layers),
        )
        for box, shade, after in paints:
            met = (box.left + 1 < right) & (left < box.right - 1) & (box.top < middle) & (middle < box.bottom)
            doubts[:after] |= met[:after]
            behind[met] = shade
        doubts |= (np.abs(behind - shades) < _FAINT) | (alpha == 0)
        for i in np.flatnonzero(self.undrawn).tolist():  # Over a picture, it is OCR's.
            doubts[i] = not any(map(Box(*self._edges[:, i].tolist()).meets, pictures))
        if not doubts.any():
            return []
        # With their copies: a line that is painted over and drawn again is not hidden.
        places = set(map(tuple, self._edges.T[doubts].tolist()))
        return [
            text
            for text, box in zip(self._addresses, self._edges.T.tolist(), strict=True)
            if tuple(box) in places
        ]


def look(page: pdfium.PdfPage, turns: int, scale: float) -> NDArray[np.int16]:
    """The shade of each pixel, with the text upright."""
    picture = page.render(scale, (90 * turns - page.get_rotation()) % 360, draw_annots=False, grayscale=True)
    pixels: NDArray[np.int16] = picture.to_numpy().astype(np.int16)
    return pixels


def unseen(
    page: pdfium.PdfPage, turns: int, bounds: Box, texts: Sequence[int], letters: NDArray[np.float32]
) -> list[bool]:
    """For the edges of each letter, whether the page looks the same there without `texts`."""
    scale, looks = min(2, _MOST_PIXELS / max(bounds.width, bounds.height)), []
    for is_drawn in (False, True):
        for text in texts:
            native.function("FPDFPageObj_SetIsActive")(text, is_drawn)
        looks.append(look(page, turns, scale))
    changed = np.abs(looks[0] - looks[1]) >= _FAINT // 2
    places = ((letters.T - [bounds.left, bounds.top] * 2) * scale).clip(0).astype(int).tolist()
    # A neighbour's ink may reach a little way in.
    return [
        not changed[top : bottom + 1, left + (edge := (right - left) // 4) : right - edge + 1].any()
        for left, top, right, bottom in places
    ]
