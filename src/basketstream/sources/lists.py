"""Baskets that are already Python objects."""

from collections.abc import Iterable, Mapping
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
    if not {str, bytes, dict} & set(map(type, baskets)):
        try:
            lists = encode(baskets)
            if "" not in lists.names:
                return lists
        except (InputError, TypeError):
            pass
    return ItemLists.of([_without_padding(place, basket) for place, basket in enumerate(baskets)])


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
