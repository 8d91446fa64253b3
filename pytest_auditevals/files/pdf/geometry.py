"""Where things stand on a page: in points, with y growing downwards and the text upright."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

_Edge = TypeVar("_Edge", float, NDArray[np.float32])


def upright(
    turns: int, left: _Edge, bottom: _Edge, right: _Edge, top: _Edge
) -> tuple[_Edge, _Edge, _Edge, _Edge]:
    """A rectangle of the PDF's own as left, top, right and bottom, for text at so many quarter turns."""
    for _ in range(turns):
        left, bottom, right, top = bottom, -right, top, -left
    return left, -top, right, -bottom


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of_points(cls, turns: int, points: Iterable[tuple[float, float]]) -> Self:
        xs, ys = zip(*points, strict=True)
        return cls(*upright(turns, min(xs), min(ys), max(xs), max(ys)))

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> Self:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def meets(self, other: "Box", within: float = 0) -> bool:
        across = max(self.left, other.left) - min(self.right, other.right)
        return across <= within and max(self.top, other.top) - min(self.bottom, other.bottom) <= within

    def within(self, other: "Box") -> "Box":
        """The part that is, which may be empty."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Box(
            left, top, max(left, min(self.right, other.right)), max(top, min(self.bottom, other.bottom))
        )

    def area_within(self, other: "Box") -> float:
        width = min(self.right, other.right) - max(self.left, other.left)
        return max(width, 0) * max(min(self.bottom, other.bottom) - max(self.top, other.top), 0)


class Points:
    """Finds those in a box at once, since a chart or a table may have thousands."""

    def __init__(self, points: list[tuple[float, float]]) -> None:
        self._x, self._y = np.array(points).reshape(-1, 2).T

    def within(self, box: Box) -> list[int]:
        across = (box.left <= self._x) & (self._x <= box.right)
        return list(np.flatnonzero(across & (box.top <= self._y) & (self._y <= box.bottom)))


@dataclass(slots=True)
class Piece:
    """Letters that run on in one font, or a mark that stands for something else."""

    text: str
    left: float
    right: float
    baseline: float
    size: float  # of the font
    spaced: bool = True  # whether the file has a space before it
    struck: bool = False
    order: int = -1  # of its first letter in the file. A mark has none.
    turned: "Turned | None" = None  # if it is at another angle than the page's text, as a watermark is

    @classmethod
    def mark(cls, text: str, box: Box) -> Self:
        """On the line through the box's middle, or on the first line of a tall one."""
        middle = box.centre[1] if box.height < 30 else box.top + 6
        return cls(text, box.left, box.right, middle + 3, 10)

    @property
    def middle(self) -> float:
        return self.baseline - 0.3 * self.size

    @property
    def box(self) -> Box:
        return Box(self.left, self.baseline - 0.8 * self.size, self.right, self.baseline + 0.2 * self.size)


class Turned(NamedTuple):
    stretch: int  # the same for pieces that follow each other at one angle
    upright: Piece  # as it stands once the page is turned to read it
