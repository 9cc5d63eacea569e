"""Reading events in tests, with the results as plain values."""

import json
from types import SimpleNamespace

from basketstream.events.reader import EventReader
from basketstream.options.mapping import MappingOptions

NINE = 1_798_880_400_000_000  # 2027-01-02T09:00:00Z


def encoded(event):
    return event if event is None or isinstance(event, bytes) else json.dumps(event).encode()


def record(value, timestamp=1000, headers=()):
    """As much of a Kafka record as the intake looks at."""
    return SimpleNamespace(value=encoded(value), timestamp=timestamp, headers=list(headers))


def outcomes(reading, size):
    """For each record: its events as dicts, the reason it was refused, or "skipped"."""
    events, found = reading.events, [[] for _ in range(size)]
    columns = {"time": events.times, "id": events.ids, "store": events.stores}
    columns |= {"segment": events.segments, "version": events.versions, "void": events.voids}
    columns |= {"removal": events.removals}
    columns = {name: column.tolist() for name, column in columns.items() if column is not None}
    for row, items in enumerate(events.baskets.to_tuples()):
        fields = {name: column[row] for name, column in columns.items()}
        given = {name: value for name, value in fields.items() if value is not None and value is not False}
        found[reading.records[row]].append({"items": list(items), **given})
    for place, outcome in [(r.record, r.reason) for r in reading.refused] + [
        (s, "skipped") for s in reading.skipped
    ]:
        assert found[place] == [], "a record has two outcomes"
        found[place] = outcome
    assert [] not in found, "a record has no outcome"
    return found


def read(*events, segment_by=None, lines=False, **options):
    reader = EventReader(MappingOptions.checked(**options), segment_by, lines)
    return outcomes(reader.read(list(map(encoded, events))), len(events))


def read_one(event, **options):
    ((only,),) = read(event, **options)
    return only
