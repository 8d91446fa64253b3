"""PDFium's functions, called for many letters or objects at once. Its own bindings take twice as long."""

import ctypes
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import raw

_BATCH = 1024


@cache
def function(name: str) -> Any:
    """It takes and gives plain addresses in place of pointers."""
    bound = getattr(raw, name)
    numbers = (ctypes.c_int, ctypes.c_uint, ctypes.c_ulong, ctypes.c_double)
    kinds = [kind if kind in numbers else ctypes.c_void_p for kind in (bound.restype, *bound.argtypes)]
    return ctypes.cast(bound, ctypes.PYFUNCTYPE(*kinds))


def address(handle: Any) -> int:
    return ctypes.cast(handle, ctypes.c_void_p).value or 0


@cache
def _unchecked(name: str) -> Any:
    """Twice as fast again, for arguments that need no converting: small numbers, and references."""
    call = ctypes.cast(function(name), ctypes.PYFUNCTYPE(function(name).restype))
    call.argtypes = None  # type: ignore[assignment]
    return call


def _reference(place: int) -> object:
    return ctypes.byref(ctypes.c_char.from_address(place))


def each(name: str, holder: int, indexes: Iterable[int]) -> list[Any]:
    """The result for each of a holder's members."""
    return list(map(_unchecked(name), repeat(_reference(holder)), indexes))


@cache
def _slate(kind: type, width: int) -> tuple[NDArray[Any], list[list[object]]]:
    """Rows for PDFium to write on, with references to the numbers of each column."""
    rows: NDArray[Any] = np.zeros((_BATCH, width), kind)
    places = range(rows.ctypes.data, rows.ctypes.data + rows.nbytes, rows.itemsize)
    return rows, [list(map(_reference, places[column::width])) for column in range(width)]


def written(
    name: str, kind: type, width: int, items: Sequence[int], holder: int | None = None
) -> NDArray[Any]:
    """For a function that writes `width` numbers: a row for each number, and a column for each item."""
    call, first = (function(name), []) if holder is None else (_unchecked(name), [repeat(_reference(holder))])
    rows, columns = _slate(kind, width)
    columns = columns[: len(function(name).argtypes) - len(first) - 1]  # It takes each number, or them all.
    out: NDArray[Any] = np.empty((width, len(items)), kind)
    for start in range(0, len(items), _BATCH):
        rows.fill(0)
        count = len(list(map(call, *first, items[start : start + _BATCH], *columns)))
        out[:, start : start + count] = rows[:count].T
    return out
