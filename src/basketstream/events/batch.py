"""A batch of events as columns: what files and Kafka both hand to the pipeline."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketstream.items import Ints, ItemLists, Mask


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

    def __len__(self) -> int:
        return len(self.baskets)

    def take(self, rows: Ints) -> "Events":
        columns: list[Any] = [getattr(self, field.name) for field in fields(self)]
        return Events(*(column if column is None else column.take(rows) for column in columns))
