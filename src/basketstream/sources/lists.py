"""Baskets that are already Python objects."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from basketstream.errors import InputError
from basketstream.items import ItemLists


def from_lists(baskets: Iterable[Any]) -> ItemLists:
    """The usual input takes one pass. Anything unusual fails that pass, and gets a second, careful one."""
    from basketstream.mining.encoder import encode  # reading a file needs no Numba

    if isinstance(baskets, Mapping):
        baskets = baskets.values()
    if getattr(baskets, "dtype", None) == np.bool_:
        raise InputError("a one-hot array has no item names; put it in a DataFrame")
    if not isinstance(baskets, list | tuple):
        baskets = baskets.to_list() if hasattr(baskets, "to_list") else list(baskets)
    if not {str, bytes, dict} & set(map(type, baskets[:1000])):
        try:
            lists = encode(baskets)
            if _is_plain(baskets, lists):
                return lists
        except (InputError, TypeError):
            pass
    return ItemLists.of([_without_padding(place, basket) for place, basket in enumerate(baskets)])


def _is_plain(baskets: Sequence[Any], lists: ItemLists) -> bool:
    """No padding, and no bare string, whose letters would be items. Few baskets need a look to tell."""
    sizes = np.fromiter(map(len, lists.names), np.int64, len(lists.names))
    filled = np.flatnonzero(lists.lengths)
    suspects = filled[sizes[lists.items[lists.offsets[filled]]] == 1]
    return bool(sizes.all()) and not any(isinstance(baskets[row], str) for row in suspects.tolist())


def _without_padding(place: int, basket: Any) -> list[Any]:
    if basket is None:
        return []
    if isinstance(basket, str | bytes | dict) or not isinstance(basket, Iterable):
        raise InputError(f"basket {place} must be a list of items, not {repr(basket)[:60]}")
    items = list(basket)
    if any(isinstance(item, list | dict | set | np.ndarray) for item in items):
        raise InputError(f"basket {place} must hold text or whole numbers, not {repr(basket)[:60]}")
    return [
        item for item in items if type(item).__name__ not in ("NoneType", "NAType") and item == item != ""
    ]
