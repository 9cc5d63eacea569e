"""A batch of events as columns: what files and Kafka both hand to the pipeline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketstream.columns.items import Ints, ItemLists, Mask, Vocabulary

NO_LINE_ID = 0


@dataclass(frozen=True, slots=True, eq=False)
class Events:
    """Row `i` of each column is event `i`. A column that no event has is None."""

    baskets: ItemLists  # purchases only, perhaps repeated; empty for a void or an event with no purchase
    times: Ints | None = None  # int64 microseconds since the epoch
    ids: NDArray[np.object_] | None = None  # text, or None where an event has no id
    stores: NDArray[np.object_] | None = None  # the same
    segments: NDArray[np.object_] | None = None  # the same: the value of the `segment_by` field
    versions: Ints | None = None  # int64; without it, the time is the version
    voids: Mask | None = None
    # Only with a mapping that reads deletions or refunds: each event's [[item, line id, quantity], ...] as
    # JSON, and the events that take these lines out of their receipt. Their own baskets are empty.
    lines: NDArray[np.object_] | None = None
    removals: Mask | None = None
    empty_counts: bool = False  # lists and one-hot rows: an empty one is a basket, and counts in the total

    def __len__(self) -> int:
        return len(self.baskets)

    def take(self, rows: Ints) -> "Events":
        return replace(self, baskets=self.baskets.take(rows), **self._columns(rows))

    def slice(self, start: int, stop: int) -> "Events":
        return replace(self, baskets=self.baskets.slice(start, stop), **self._columns(slice(start, stop)))

    def _columns(self, rows: Any) -> dict[str, Any]:
        columns = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {name: column[rows] for name, column in columns if isinstance(column, np.ndarray)}

    @staticmethod
    def concat(parts: Sequence["Events"], distinct: bool = True) -> "Events":
        """Join batches, whichever columns and item numbers each has. All or none must have times.

        Without `distinct`, a name may have several numbers. That spares a look-up of each name where the
        result is about to be renumbered anyway.
        """
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]

        def joined(name: str, stand_in: Callable[[Events], Any]) -> Any:
            own = [getattr(part, name) for part in parts]
            if all(column is None for column in own):
                return None
            pairs = zip(parts, own, strict=True)
            return np.concatenate([stand_in(part) if column is None else column for part, column in pairs])

        baskets = [part.baskets for part in parts]
        if any(lists.names is not baskets[0].names for lists in baskets):
            baskets = list(map(Vocabulary().adopt, baskets)) if distinct else _names_end_to_end(baskets)
        return Events(
            ItemLists.concat(baskets),
            joined("times", lambda part: None),
            joined("ids", lambda part: np.full(len(part), None)),
            joined("stores", lambda part: np.full(len(part), None)),
            joined("segments", lambda part: np.full(len(part), None)),
            joined("versions", lambda part: np.full(len(part), 0) if part.times is None else part.times),
            joined("voids", lambda part: np.zeros(len(part), np.bool_)),
            joined("lines", lambda part: np.full(len(part), None)),
            joined("removals", lambda part: np.zeros(len(part), np.bool_)),
        )


def _names_end_to_end(parts: list[ItemLists]) -> list[ItemLists]:
    names: list[str] = []
    starts: dict[int, int] = {}  # of each list of names, which several parts may share
    for part in parts:
        if id(part.names) not in starts:
            starts[id(part.names)] = len(names)
            names += part.names
    return [ItemLists(part.offsets, part.items + starts[id(part.names)], names) for part in parts]
