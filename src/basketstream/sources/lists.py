"""Baskets that are already Python objects."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.errors import InputError
from basketstream.sources import names

_MOST_COLUMNS = 1_000
_ONE_HOT = "one-hot rows have no item names; put them in a DataFrame with a column for each item"


def from_lists(baskets: Iterable[Any]) -> ItemLists:
    """Lists of text are read in one quick pass, and lists of numbers in a slower one. Others are cleaned."""
    from basketstream.index.encoder import NameTable  # reading a file needs no Numba

    refuse_other_objects(baskets)
    baskets = baskets.values() if isinstance(baskets, Mapping) else baskets
    if not isinstance(baskets, list | tuple):
        baskets = baskets.to_list() if hasattr(baskets, "to_list") else list(baskets)
    if (lists := NameTable().encode(baskets)) is not None:
        return lists
    if not {str, bytes, dict} & set(map(type, baskets[:1000])):
        try:
            lists = ItemLists.of(baskets)
            if _is_plain(baskets, lists):
                return lists
        except (InputError, TypeError):
            pass
    return ItemLists.of([_without_padding(place, basket) for place, basket in enumerate(baskets)])


def refuse_other_objects(baskets: Any) -> None:
    """These can be iterated, but not as baskets."""
    is_small_dict = isinstance(baskets, Mapping) and len(baskets) <= _MOST_COLUMNS
    if is_small_dict and names.matching(list(map(str, baskets)), names.ITEM):
        raise InputError("a dict of columns would pass for a dict of baskets; put it in a DataFrame")
    if hasattr(baskets, "ngroups"):
        raise InputError("a groupby is no list of baskets; give the DataFrame itself")
    if getattr(baskets, "dtype", None) == np.bool_ or hasattr(baskets, "tocsr"):  # or a sparse matrix
        raise InputError(_ONE_HOT)


def refuse_one_hot(baskets: ItemLists) -> None:
    """Rows of one length with several zeros each are a matrix, whose 0 and 1 would pass for items."""
    if len(baskets) >= 2 and (baskets.lengths == baskets.lengths[0]).all():
        zeros = np.count_nonzero(np.isin(baskets.items, baskets.numbers(["0", "False"])))
        if zeros > len(baskets) or (set(baskets.names) == {"0", "1"} and baskets.lengths[0] > 2):
            raise InputError(_ONE_HOT)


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
