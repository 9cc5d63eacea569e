"""A file's baskets as records of the input topic, such that `run` gives what `replay` gives."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import cycle, repeat
from zlib import crc32

import numpy as np

from basketstream.broker import MissingTopicError, clients
from basketstream.broker.topics import create, partitions_of
from basketstream.columns.items import Ints
from basketstream.errors import InputError
from basketstream.events.batch import Events
from basketstream.events.fields import NO_TIME
from basketstream.events.reader import EventReader
from basketstream.events.reading import Reason
from basketstream.events.writer import PLAIN, plain_events, segment_key
from basketstream.notes import notes
from basketstream.options.mapping import MappingOptions
from basketstream.options.sending import FeedFileOptions
from basketstream.sources.demo import demo_events
from basketstream.sources.jsonl import flat_table
from basketstream.sources.opening import open_cells
from basketstream.sources.reading import errors_name, read_source
from basketstream.tools.sending import Message
from basketstream.windows.receipts import standing_baskets

_THIS_MACHINE = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_MAPPED = [name for name in MappingOptions.model_fields if name.endswith("_field") or name == "filter"]


@dataclass(frozen=True, slots=True)
class Load:
    """What is to be sent, in the order read."""

    values: Sequence[bytes]
    ids: Sequence[str | None] | None
    times: Ints | None
    converted: bool = False  # to the plain shape, which the user's mapping would not read

    def messages(self, partitions: int, in_order: bool) -> Iterator[Message]:
        """By time, so that none is late, with a receipt's events in one partition.

        Without times, the order is all that the baskets have, and only one partition keeps it.
        """
        rows: Sequence[int] = range(len(self.values))
        if self.times is None or in_order:
            partitions = 1
        else:
            rows = np.argsort(self.times, kind="stable").tolist()
        headers = [PLAIN] if self.converted else None
        for row in rows:
            name = self.ids[row] if self.ids else None
            key = name.encode() if name else None
            yield Message(self.values[row], key, headers, (crc32(key) if key else row) % partitions)

    def endlessly(self, partitions: int) -> Iterator[Message]:
        headers = [PLAIN] if self.converted else None
        return map(Message, cycle(self.values), repeat(None), repeat(headers), cycle(range(partitions)))


def from_file(file: str, options: FeedFileOptions, live: bool) -> Load:
    """JSON events go as they are, for the daemon's mapping to read. Any other file becomes plain events."""
    with errors_name(file):
        cells = open_cells(file, options)
        if isinstance(cells, list) and not live and not flat_table(cells, options):
            return _from_lines(file, cells, options)
    events = read_source(file, options, options.segment_by, timed=True, cells=cells)
    if events.empty_counts and not events.baskets.lengths.all():
        notes.warning(f"{file}: its empty baskets count in `mine` and `replay`, but the daemon skips them")
    return _from_events(events, options, live)


def from_demo(options: FeedFileOptions, live: bool) -> Load:
    return _from_events(demo_events(), options, live)


def _from_events(events: Events, options: FeedFileOptions, live: bool) -> Load:
    if live:
        standing = standing_baskets(events, options)
        if standing.times is not None:
            standing = standing.take(np.argsort(standing.times, kind="stable"))
        events = Events(standing.baskets, stores=standing.stores, segments=standing.segments)
    key = segment_key(options, options.segment_by)
    converted = any(getattr(options, name) for name in _MAPPED) or not re.fullmatch(r"\w*", key or "")
    converted |= events.versions is not None
    if converted and events.versions is None:
        events = replace(events, versions=events.times)
    ids = None if events.ids is None else events.ids.tolist()
    return Load(plain_events(events, key), ids, events.times, converted)


def _from_lines(file: str, lines: Sequence[str], options: FeedFileOptions) -> Load:
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    values = [lines[number - 1].encode() for number in numbers]
    reading = EventReader(options).read(values)
    if refused := reading.refused:
        first = f"line {numbers[refused[0].record]}: {refused[0].detail}"
        if sum(refusal.reason == Reason.NOT_JSON for refusal in refused) == len(values):
            raise InputError(first)
        notes.warning(
            f"{file}: with these settings, {len(refused):,} of {len(values):,} events "
            f"will be dead letters ({first})"
        )
    events, ids = reading.events, np.full(len(values), None)
    if events.ids is not None:
        ids[reading.records] = events.ids
    if events.times is None:
        return Load(values, ids.tolist(), None)
    times = np.full(len(values), NO_TIME)
    times[reading.records] = events.times
    # A line without a time stays behind the line above it.
    timed = np.maximum.accumulate(np.where(times == NO_TIME, 0, np.arange(len(values))))
    return Load(values, ids.tolist(), times[timed])


def ensure_input(options: FeedFileOptions, demo: bool) -> int:
    """How many partitions the input has. On a shared cluster a missing topic is most likely a typo."""
    with closing(clients.admin(options)) as admin:
        try:
            return len(partitions_of(admin, options.input))
        except MissingTopicError as error:
            if not (options.partitions or demo or _is_local(options.bootstrap)):
                raise MissingTopicError(f"{error}; to create it, give --partitions") from None
        if create(admin, options.input, options.partitions or 1, {}):
            notes.info(f"Created the topic {options.input}.")
        return len(partitions_of(admin, options.input))


def _is_local(bootstrap: str) -> bool:
    return all(map(_THIS_MACHINE.fullmatch, bootstrap.split(",")))
