"""The lines of each event, narrowed to the items that were bought."""

from collections import defaultdict
from itertools import compress, count
from typing import Any

import numpy as np

from basketstream.events.levels import Levels, equal_to
from basketstream.events.names import tidy
from basketstream.events.reading import Reason
from basketstream.events.shape import BAD, BAD_LIST, NO_LIST, Field
from basketstream.items import Ints, ItemLists, Mask, offsets_of

_NO_ITEM, _BAD_ITEM = -1, -2


def purchases(batch: Levels, voids: Mask) -> ItemLists:
    """A basket for each event. A void's is empty, and nothing in its lines can be a fault."""
    shape, options, top = batch.shape, batch.options, batch.top
    bottom = len(batch.lists)
    items, names = _numbered(batch.columns[shape.item])
    counted = batch.passing(bottom, range(top + 1, bottom + 1)) & ~batch.spread(voids, top, bottom)

    def refuse(rows: Mask, level: int, reason: Reason, fault: str, field: Field = shape.item) -> None:
        batch.refuse(batch.events_of(rows, level) & ~voids, reason, field, fault)

    refuse(batch.lists[top] == NO_LIST, top, Reason.NO_ITEMS, "is missing")
    hint = "; if each event is one till line, set lines" if shape.listed and shape.item.expected else ""
    for level in range(top, bottom):
        refuse(batch.lists[level] == BAD_LIST, level, Reason.BAD_ITEMS, f"does not lead to a list{hint}")
    offsets = np.arange(len(voids) + 1)
    for lengths in batch.lengths[top:]:
        offsets = offsets_of(lengths)[offsets]
    fault = f"holds more than max_basket_items, {options.max_basket_items:,}"
    refuse(np.diff(offsets) > options.max_basket_items, top, Reason.TOO_MANY_ITEMS, fault)

    fault = "holds something other than text or a number"
    refuse((items == _BAD_ITEM) & counted, bottom, Reason.BAD_ITEMS, fault)
    if "NaN" in names:
        events = batch.events_of((items == names.index("NaN")) & counted, bottom)
        batch.refuse_nan(events, Reason.BAD_ITEMS, shape.item)
    if max(map(len, names), default=0) > options.max_name_length:
        long = [number for number, name in enumerate(names) if len(name) > options.max_name_length]
        fault = f"is over max_name_length, {options.max_name_length:,} characters"
        refuse(np.isin(items, long) & counted, bottom, Reason.NAME_TOO_LONG, fault)
    if names:
        batch.present.add(shape.item.option)

    bought = (items >= 0) & counted
    if shape.quantity:
        none, bad = _quantities(batch, shape.quantity, bottom)
        refuse(bad & bought, bottom, Reason.BAD_FIELD, "is not a number", shape.quantity)
        bought &= ~none
    if bought.all():
        return ItemLists(offsets, items, names)
    return used_names_only(ItemLists(offsets_of(bought.astype(np.int64))[offsets], items[bought], names))


def used_names_only(lists: ItemLists) -> ItemLists:
    used = np.zeros(len(lists.names), np.bool_)
    used[lists.items] = True
    names = list(compress(lists.names, used.tolist()))
    return ItemLists(lists.offsets, (np.cumsum(used, dtype=np.int32) - 1)[lists.items], names)


def _numbered(column: list[Any]) -> tuple[Ints, list[str]]:
    """Each line's item as a position in a list of distinct, tidy names."""
    marks = {None: _NO_ITEM, "": _NO_ITEM, BAD: _BAD_ITEM}
    numbers: dict[Any, int] = defaultdict(count().__next__, marks)
    items = np.fromiter(map(numbers.__getitem__, column), np.int32, len(column))
    names: list[str] = list(numbers)[len(marks) :]
    if (tidied := tidy(names)) == names:
        return items, names
    renumbered, names = _numbered(tidied)
    return np.append(renumbered, np.array([_BAD_ITEM, _NO_ITEM], np.int32))[items], names


def _quantities(batch: Levels, field: Field, level: int) -> tuple[Mask, Mask]:
    """The lines whose quantity is 0 or less, and those where it is no number. One that is missing is 1."""
    column = batch.columns[field]
    try:
        quantities = np.fromiter(column, np.float64, len(column))
        bad = np.zeros(len(column), np.bool_)
    except (TypeError, ValueError):
        bad = equal_to(BAD, column)
        quantities = np.array([None if value is BAD else value for value in column], np.float64)
    if not np.isnan(quantities).all():
        batch.present.add(field.option)
    return batch.spread(quantities <= 0, field.level, level), batch.spread(bad, field.level, level)
