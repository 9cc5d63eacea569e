"""An array that grows at its end and forgets at its start."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from basketstream.columns.items import Ints

_SMALL = 2**13  # values; room enough that a short queue seldom moves
_LARGE = 2**24  # bytes; a smaller column can afford to double
_LONG = 2**18  # values


class Column:
    """Holds the places `first` to `stop`. A value keeps its place, and a view lasts until an append."""

    __slots__ = ("_appended", "_base", "_values", "first", "stop")

    def __init__(self, dtype: DTypeLike, first: int = 0) -> None:
        self.first = self.stop = self._base = first
        self._values = np.empty(0, dtype)
        self._appended = 0  # the last time

    @property
    def nbytes(self) -> int:
        return self._values.nbytes

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._values.dtype

    def append(self, values: NDArray[Any]) -> None:
        count = self._appended = len(values)
        # Room that is never written takes no memory, so a long column moves before it is full.
        is_early = self.first - self._base > _most_forgotten(self.stop - self.first)
        if is_early or self.stop + count - self._base > len(self._values):
            self._move(count)
        _copy(values, self._values, self.stop - self._base)
        self.stop += count

    def forget(self, before: int) -> None:
        self.first = before
        if (self.stop - before + self._appended) * 8 + 16 * _SMALL < len(self._values):
            self._move(0)

    def widen(self, dtype: DTypeLike) -> None:
        self._values = self._values.astype(dtype, copy=False)

    def view(self, start: int, stop: int) -> NDArray[Any]:
        return self._values[start - self._base : stop - self._base]

    def take(self, places: Ints, field: str | None = None) -> NDArray[Any]:
        if field:
            return self._values[field][places - self._base]
        return self._values.take(places - self._base)

    def put(self, places: Ints, values: NDArray[Any] | int, field: str | None = None) -> None:
        (self._values[field] if field else self._values)[places - self._base] = values

    def at(self, place: int) -> int:
        value: int = self._values.item(place - self._base)
        return value

    def _move(self, room: int) -> None:
        kept = self.view(self.first, self.stop)
        needed = len(kept) + room
        spare = max(needed // 6, min(needed, _LARGE // kept.itemsize), _SMALL if self.first else 0)
        # Fresh memory costs several times as much as the copy, so stay in the old while it fits.
        if not (room and needed + min(spare // 2, _most_forgotten(needed)) <= len(self._values)):
            self._values = np.empty(needed + spare, kept.dtype)
        self._base = self.first
        _copy(kept, self._values, 0)


def _most_forgotten(kept: int) -> int:
    return _LONG + kept // 32


def _copy(values: NDArray[Any], target: NDArray[Any], start: int) -> None:
    place = target[start : start + len(values)]
    if values.dtype.names:  # NumPy would copy records field by field
        place.view(np.uint8)[:] = values.view(np.uint8)
    else:
        place[:] = values
