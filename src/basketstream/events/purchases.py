"""The lines of each event, narrowed to those that hold an item."""

import numpy as np

from basketstream.columns.items import Floats, Ints, ItemLists, Mask, offsets_of
from basketstream.events.parsed import BAD_ITEM, BAD_LIST, NO_ITEM, NO_LIST, ItemNumbers, ParsedRecords
from basketstream.events.parser import Field
from basketstream.events.reading import Reason
from basketstream.spelling import tidy


def purchases(batch: ParsedRecords, voids: Mask, signed: bool = True) -> tuple[ItemLists, Floats | None]:
    """A basket for each event, and the quantity of each line in it, which is NaN where none is given.

    A void's basket is empty, and nothing in its lines can be a fault. Unless `signed`, -1 counts as 1.
    """
    parser, options = batch.parser, batch.options
    event_depth, line_depth = batch.event_depth, batch.line_depth
    items, names = _tidied(batch.items, batch.names)
    counted = batch.passing(parser.filter, line_depth, below=event_depth)
    counted &= ~batch.spread(voids, event_depth, line_depth)

    def refuse(rows: Mask, depth: int, reason: Reason, fault: str, field: Field = parser.item) -> None:
        batch.refuse(batch.events_of(rows, depth) & ~voids, reason, field, fault)

    refuse(batch.lists[event_depth] == NO_LIST, event_depth, Reason.NO_ITEMS, "is missing")
    fault = "does not lead to a list"
    if parser.item.kind == "list" and parser.item.expected:
        fault += "; if each event is one till line, set lines"
    for depth in range(event_depth, line_depth):
        refuse(batch.lists[depth] == BAD_LIST, depth, Reason.BAD_ITEMS, fault)
    offsets = np.arange(len(voids) + 1)
    for lengths in batch.lengths[event_depth:]:
        offsets = offsets_of(lengths)[offsets]
    fault = f"holds more than max_basket_items, {options.max_basket_items:,}"
    refuse(np.diff(offsets) > options.max_basket_items, event_depth, Reason.TOO_MANY_ITEMS, fault)

    fault = "holds something other than text or a number"
    refuse((items == BAD_ITEM) & counted, line_depth, Reason.BAD_ITEMS, fault)
    if "NaN" in names:
        events = batch.events_of((items == names.index("NaN")) & counted, line_depth)
        batch.refuse_nan(events, Reason.BAD_ITEMS, parser.item)
    if max(map(len, names), default=0) > options.max_name_length:
        long = [number for number, name in enumerate(names) if len(name) > options.max_name_length]
        fault = f"is over max_name_length, {options.max_name_length:,} characters"
        refuse(np.isin(items, long) & counted, line_depth, Reason.NAME_TOO_LONG, fault)
    if names:
        batch.present.add(parser.item.option)

    bought, quantities = (items >= 0) & counted, None
    if parser.quantity:
        given = batch.spread(batch.quantities, parser.quantity.depth, line_depth)
        given = given if signed else np.abs(given)
        refuse(np.isinf(given) & bought, line_depth, Reason.BAD_FIELD, "is not a number", parser.quantity)
        bought &= ~(given <= 0)  # a line without one is a purchase
        quantities = given[bought]
        if not np.isnan(given).all():
            batch.present.add(parser.quantity.option)
    lines = ItemLists(offsets, items, names)
    return lines if bought.all() else lines.only(bought), quantities


def _tidied(items: Ints, names: list[str]) -> tuple[Ints, list[str]]:
    if (tidied := tidy(names)) == names:
        return items, names
    numbers = ItemNumbers()
    return np.append(numbers.of(tidied), np.array([BAD_ITEM, NO_ITEM], np.int32))[items], numbers.names
