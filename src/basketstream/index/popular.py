"""A window's most bought items, for recommenders to fill up with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from basketstream.columns.items import Ints

POPULAR = 50


@dataclass(eq=False, repr=False)
class Popular(Sequence[tuple[str, int]]):
    """Names with their counts, by count and then by name. Like rules, they are named only when read."""

    _items: Ints  # at least the most bought
    _counts: Ints
    _names: Sequence[str]
    _barred: Sequence[str]

    @cached_property
    def _ranked(self) -> list[tuple[str, int]]:
        names = map(self._names.__getitem__, self._items.tolist())
        ranked = sorted(zip((-self._counts).tolist(), names, strict=True))[: POPULAR + len(self._barred)]
        return [(name, -count) for count, name in ranked if name not in self._barred][:POPULAR]

    def __len__(self) -> int:
        return len(self._ranked)

    def __getitem__(self, place: Any) -> Any:
        return self._ranked[place]

    def __iter__(self) -> Iterator[tuple[str, int]]:
        return iter(self._ranked)

    def __repr__(self) -> str:
        return repr(self._ranked)
