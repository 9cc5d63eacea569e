"""What `run` would make of the newest events. Nothing here writes, joins a group or commits."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from operator import attrgetter
from typing import Any

from kafka import TopicPartition

from basketstream.broker import UnreachableError, clients
from basketstream.broker.errors import explained
from basketstream.broker.internals.fetching import fetch_whole_batches, unpack_all
from basketstream.broker.reading import has_reached
from basketstream.events.batch import NO_LINE_ID
from basketstream.events.reading import Reading
from basketstream.events.times import spell_times
from basketstream.options.daemon import RunOptions
from basketstream.options.windows import micros, spell
from basketstream.windows.lines import decode

_PATIENCE = 30  # seconds


def newest(options: RunOptions, partitions: Sequence[TopicPartition], count: int) -> list[Any]:
    """The last `count` committed records, an equal share from each partition, oldest first."""
    share = -(-count // len(partitions))
    found: list[Any] = []
    with closing(clients.consumer(options)) as consumer, explained(f"read {options.input}"):
        fetch_whole_batches(consumer)
        starts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
        for partition in partitions:
            records: list[Any] = []
            start, back = ends[partition], share
            while len(records) < share and start > starts[partition]:  # markers take offsets too
                start, back = max(ends[partition] - back, starts[partition]), back * 4
                records = _read(consumer, partition, start, ends[partition])
            found += records[-share:]
    return sorted(found, key=attrgetter("timestamp"))[-count:]


def _read(consumer: Any, partition: TopicPartition, start: int, end: int) -> list[Any]:
    consumer.assign([partition])
    consumer.seek(partition, start)
    records, deadline = [], time.monotonic() + _PATIENCE
    while not has_reached(consumer, partition, end):
        if time.monotonic() > deadline:
            raise UnreachableError(f"could not read {partition.topic} within {_PATIENCE} s")
        records += unpack_all(consumer.poll(timeout_ms=100).get(partition, []))
    return [record for record in records if record.offset >= start]


def rows(records: Sequence[Any], reading: Reading, segmented: bool) -> list[dict[str, Any]]:
    """One row for each event, refused record and skipped record, in the order of the records."""
    events = reading.events
    assert events.times is not None
    names = {"id": events.ids, "store": events.stores} | ({"segment": events.segments} if segmented else {})
    blank = dict.fromkeys(["timestamp", *names, "items", "detail"])
    outcomes: list[tuple[int, dict[str, Any]]] = []
    moments = spell_times(events.times).to_list()
    for row, items in enumerate(events.baskets.to_tuples()):
        void = events.voids is not None and events.voids[row]
        found = {name: None if column is None else column[row] for name, column in names.items()}
        outcome = "void" if void else "basket" if items else "no purchase"
        if events.removals is not None and events.removals[row] and events.lines is not None:
            outcome, items = "removal", tuple(item for item, *_ in decode(events.lines[row]))
        shown = found | {"outcome": outcome, "timestamp": moments[row], "items": sorted(set(items))}
        outcomes.append((int(reading.records[row]), shown))
    outcomes += [(row, {"outcome": str(reason), "detail": detail}) for row, reason, detail in reading.refused]
    outcomes += [(row, {"outcome": "skipped"}) for row in reading.skipped.tolist()]
    return [
        {"partition": records[row].partition, "offset": records[row].offset, "outcome": None} | blank | shown
        for row, shown in sorted(outcomes, key=lambda outcome: outcome[0])
    ]


def doubts(reading: Reading, options: RunOptions) -> Iterator[str]:
    """What is allowed, and yet is often a mistake."""
    events = reading.events
    if not len(events) or events.times is None or reading.record_times is None:
        return
    if (events.times == reading.record_times[reading.records]).all():
        yield "no event has a time of its own, so Kafka's record times serve; see time_field"
    if events.ids is None:
        if options.lines:
            yield "no event has an id, so each line is a basket of its own; see id_field"
        else:
            yield "no event has an id, so a resent one counts twice"
    elif not (options.lines or options.unique_ids) and (
        clashes := _clashes(reading, micros(options.id_span))
    ):
        yield (
            f"{clashes:,} events would replace another with the same store and id within "
            f"{spell(options.id_span)}, and share no item with it. If tills reuse numbers, add the till to "
            "id_field or shorten id_span; if each event is a part of a receipt, set lines"
        )
    lines = () if events.lines is None else chain.from_iterable(map(decode, filter(None, events.lines)))
    if options.debezium and all(line_id == NO_LINE_ID for _, line_id, _ in lines):
        yield "no line has an id, so a resent line would have to be deleted twice; see line_id_field"
    if options.store_field and events.stores is None:
        yield f"no event has store_field ({options.store_field})"


def _clashes(reading: Reading, id_span: int) -> int:
    events = reading.events
    assert events.ids is not None and events.times is not None
    stores = [None] * len(events) if events.stores is None else events.stores
    last: dict[object, tuple[int, set[str]]] = {}
    clashes = 0
    baskets = events.baskets.to_tuples()
    for store, name, moment, items in zip(stores, events.ids, events.times, baskets, strict=True):
        if name and items:
            then, before = last.get((store, name), (moment, set(items)))
            clashes += bool(abs(moment - then) <= id_span and before.isdisjoint(items))
            last[store, name] = moment, set(items)
    return clashes
