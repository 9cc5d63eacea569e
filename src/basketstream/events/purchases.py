"""The lines of each event, narrowed to the items that were bought."""

from itertools import compress

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Mask, offsets_of
from basketstream.events.levels import Levels
from basketstream.events.reading import Reason
from basketstream.events.shape import BAD_ITEM, BAD_LIST, NO_ITEM, NO_LIST, Field, ItemNumbers
from basketstream.spelling import tidy


def purchases(batch: Levels, voids: Mask) -> ItemLists:
    """A basket for each event. A void's is empty, and nothing in its lines can be a fault."""
    shape, options, top = batch.shape, batch.options, batch.top
    bottom = len(batch.lists)
    items, names = _tidied(batch.parsed.items, batch.parsed.names)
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
    refuse((items == BAD_ITEM) & counted, bottom, Reason.BAD_ITEMS, fault)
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
        quantities = batch.spread(batch.parsed.quantities, shape.quantity.level, bottom)
        refuse(np.isinf(quantities) & bought, bottom, Reason.BAD_FIELD, "is not a number", shape.quantity)
        bought &= ~(quantities <= 0)  # a line without one is a purchase
        if not np.isnan(quantities).all():
            batch.present.add(shape.quantity.option)
    lines = ItemLists(offsets, items, names)
    return lines if bought.all() else used_names_only(lines.only(bought))


def used_names_only(lists: ItemLists) -> ItemLists:
    used = np.zeros(len(lists.names), np.bool_)
    used[lists.items] = True
    names = list(compress(lists.names, used.tolist()))
    return ItemLists(lists.offsets, (np.cumsum(used, dtype=np.int32) - 1)[lists.items], names)


def _tidied(items: Ints, names: list[str]) -> tuple[Ints, list[str]]:
    if (tidied := tidy(names)) == names:
        return items, names
    numbers = ItemNumbers()
    return np.append(numbers.of(tidied), np.array([BAD_ITEM, NO_ITEM], np.int32))[items], numbers.names
