"""Records to events, a batch at a time. How a record reads never depends on the others."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from basketstream.columns.items import Ints, ItemLists
from basketstream.events.batch import Events
from basketstream.events.fields import NO_TIME, ids_of, names_of, or_record_times, times_of, versions_of
from basketstream.events.parsed import BAD_LIST, ParsedRecords
from basketstream.events.parser import Parser, Value
from basketstream.events.purchases import purchases
from basketstream.events.reading import Reading
from basketstream.events.removals import HAS_NEW_ROW, encode_lines, refuse_incomplete_rows, removal_mapping
from basketstream.options.mapping import MappingOptions


class EventReader:
    """Reads Kafka values and the lines of a .jsonl file alike.

    `lines` lets an event hold a single item. It follows the option of that name, where `options` has it.
    """

    def __init__(self, options: MappingOptions, segment_by: str | None = None, lines: bool = False) -> None:
        lines = lines or getattr(options, "lines", False)
        removals, removal_filter = removal_mapping(options, lines) or (None, [])
        if options.debezium:
            options = options.model_copy(update={"filter": (HAS_NEW_ROW, *options.filter)})
        self._sales = Parser(options, segment_by, lines, removal_filter)
        self._removals = Parser(removals, None, lines) if removals else None

    @property
    def key_paths(self) -> set[tuple[str, ...]]:
        """The keys that lead to each value that is read."""
        fields = self._sales.fields + (self._removals.fields if self._removals else [])
        return {keys for field in fields for keys in field.path.keys}

    def read(self, values: Sequence[Value], record_times: Sequence[int] | Ints | None = None) -> Reading:
        """`record_times`, in microseconds, serve the events that have no time of their own."""
        sent = None if record_times is None else np.asarray(record_times, np.int64)
        batch = ParsedRecords(self._sales, values)
        reading = self._read(batch, sent)
        if self._removals:
            removing = batch.passing(self._sales.removal_filter, batch.event_depth)
            if records := set(batch.records[removing].tolist()):
                chosen = [value if record in records else None for record, value in enumerate(values)]
                removals = self._read(ParsedRecords(self._removals, chosen), sent)
                reading = replace(removals, absent=reading.absent).joined(reading)
        events = replace(reading.events, baskets=_with_used_names_only(reading.events.baskets))
        if sent is None and events.times is not None and (events.times == NO_TIME).all():
            events = replace(events, times=None)
        return replace(reading, events=events)

    def _read(self, batch: ParsedRecords, record_times: Ints | None) -> Reading:
        parser, options = batch.parser, batch.options
        removes = parser is self._removals
        refunds = removes and not options.debezium
        entries = batch.lists[batch.event_depth]
        unlisted = (entries <= 0) & (entries != BAD_LIST)  # the events without a line
        voids = unlisted if refunds else batch.meeting(parser.void, batch.event_depth)
        if refunds and options.refund_item_field:  # money alone was returned
            batch.wanted &= ~unlisted
        ids, times = ids_of(batch, voids), times_of(batch)
        if removes and options.debezium:
            refuse_incomplete_rows(batch, ids, times)
        baskets, quantities = purchases(batch, voids, signed=not refunds)
        lines = encode_lines(batch, baskets, quantities, times) if self._removals else None
        if record_times is not None:
            times = or_record_times(batch, times, record_times)
        stores = names_of(batch, parser.store)
        segments = stores if parser.segment is parser.store else names_of(batch, parser.segment)
        versions = versions_of(batch, times, voids)
        events = Events(
            baskets, times, ids, stores, segments, versions, voids if voids.any() else None, lines
        )
        if removes:
            batch.wanted &= (voids | (baskets.lengths > 0)) & (ids is not None and ids.astype(np.bool_))
            nothing = baskets.only(np.zeros(len(baskets.items), np.bool_))
            events = replace(events, baskets=nothing, removals=~voids)

        skipped = np.ones(len(batch.objects), np.bool_)
        skipped[list(batch.refused)] = False
        kept = np.flatnonzero(batch.wanted & skipped[batch.records])
        skipped[batch.records[kept]] = False
        filtered = skipped & batch.objects
        itemless = filtered.copy()
        itemless[batch.records[~unlisted]] = False
        named = [*parser.ids, *parser.times, parser.item, parser.quantity, parser.version, parser.line_id]
        expected = {field.option for field in named if field and field.expected}
        if parser.segment and segments is None:
            expected.add("segment_by")
        return Reading(
            events if len(kept) == len(events) else events.take(kept),
            batch.records[kept],
            sorted(batch.refused.values()),
            np.flatnonzero(skipped),
            absent=frozenset(expected - batch.present),
            filtered=np.flatnonzero(filtered),
            itemless=np.flatnonzero(itemless),
        )


def _with_used_names_only(lists: ItemLists) -> ItemLists:
    """The names in refused records, which may be huge, must not reach the window."""
    used = np.zeros(len(lists.names), np.bool_)
    used[lists.items] = True
    if used.all():
        return lists
    names = list(compress(lists.names, used.tolist()))
    return ItemLists(lists.offsets, (np.cumsum(used, dtype=np.int32) - 1)[lists.items], names)
