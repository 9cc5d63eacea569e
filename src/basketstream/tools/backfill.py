"""History from files, sent through the retry topic, with what the input topic also holds counted once.

The daemon reads the retry topic beside its input in event-time order, so history needs no path of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from hashlib import blake2b

import numpy as np
from kafka import KafkaAdminClient, TopicPartition

from basketstream import sources
from basketstream.broker import clients
from basketstream.broker.internals.fetching import fetch_whole_batches, unpack_all
from basketstream.broker.reading import read_to_end
from basketstream.broker.topics import Topics, input_partitions
from basketstream.columns.items import Ints
from basketstream.daemon.provisioning import ensure_retry_topic
from basketstream.errors import InputError
from basketstream.events.batch import Events
from basketstream.events.fields import lowest_versions
from basketstream.events.intake import Intake
from basketstream.events.times import SECOND, spell_times
from basketstream.events.writer import PLAIN, plain_events, segment_key
from basketstream.notes import notes
from basketstream.options.sending import BackfillOptions, HistoryOptions
from basketstream.tools.sending import Message, send
from basketstream.windows.receipts import standing_baskets


def history(file: str, options: HistoryOptions, since: int, until: int | None) -> Events:
    """A file's events, each with an id and a version, so that a second load changes nothing."""
    events = sources.read(file, options, options.segment_by, timed=True)
    if events.times is None:
        raise InputError(f"{file}: history needs times; name their column in time_field")
    if events.removals is not None:  # a plain event cannot say them
        events = standing_baskets(events, options)
    wanted = _times(events) >= since
    events = events.take(np.flatnonzero(wanted if until is None else wanted & (_times(events) < until)))
    ids = _or_none(events, events.ids)
    if None in ids:
        seen: Counter[object] = Counter()
        for row, sale in enumerate(zip(_contents(events), _or_none(events, events.stores), strict=True)):
            if ids[row] is None:
                seen[sale] += 1
                ids[row] = blake2b(repr((sale, seen[sale])).encode(), digest_size=12).hexdigest()
    versions = lowest_versions(_times(events)) if events.versions is None else events.versions
    return replace(events, ids=np.array(ids, np.object_), versions=versions)


def load(files: Sequence[Events], options: BackfillOptions, cut: bool, report: Callable[[int], None]) -> int:
    """Send the history, and return how many events. `cut`: the user has said where it ends."""
    events = Events.concat(files)
    if not len(events):
        raise InputError("the files hold no baskets from that time")
    events = events.take(np.argsort(_times(events), kind="stable"))
    topics = Topics(options.name)
    with closing(clients.admin(options)) as admin:
        overlap = Overlap(events, options.receipt_span)
        for live in _input_until(overlap.end, admin, options):
            overlap.compare(live)
        events = overlap.history_alone(options.input, cut)
        ensure_retry_topic(admin, topics)
    values = plain_events(events, segment_key(options, options.segment_by))
    return send(options, topics.retry, (Message(value, None, [PLAIN]) for value in values), report=report)


class Overlap:
    """Finds the input's events in the history.

    One with the same store and id needs nothing more: the daemon takes it for a resend. One that has only
    the same second and the same items is taken out of the history.
    """

    def __init__(self, history: Events, id_span: int) -> None:
        self._history, self._id_span = history, id_span
        self._start, self.end = int(_times(history)[0]), int(_times(history)[-1]) + SECOND
        self._by_id: dict[object, list[int]] = defaultdict(list)
        self._by_content: dict[object, set[object]] = defaultdict(set)
        self._keys = list(_keys(history))
        for key, time, content in zip(self._keys, _times(history).tolist(), _contents(history), strict=True):
            self._by_id[key].append(time)
            self._by_content[content].add(key)
        self._resent: set[object] = set()
        self._doubled: set[tuple[object, object]] = set()
        self._matched: set[object] = set()  # the input's receipts that a double was found for
        self._found = 0
        self._missed: list[int] = []

    def compare(self, live: Events) -> None:
        times = _times(live)
        live = live.take(
            np.flatnonzero((times >= self._start) & (times < self.end) & (live.baskets.lengths > 0))
        )
        for key, time, content in zip(_keys(live), _times(live).tolist(), _contents(live), strict=True):
            if any(abs(time - other) <= self._id_span for other in self._by_id.get(key, ())):
                self._resent.add(key)
            elif (key, content[0]) in self._matched:
                continue  # a resend within the input
            elif doubles := self._by_content.get(content):
                double = min(doubles, key=repr)
                doubles.remove(double)
                self._doubled.add((double, content))
                if key[1] is not None:
                    self._matched.add((key, content[0]))
            else:
                self._missed.append(time)
                continue
            self._found += 1

    def history_alone(self, topic: str, cut: bool) -> Events:
        missed = len(self._missed)
        if missed > self._found and not cut:
            first = spell_times(np.array([min(self._missed)]))[0]
            raise InputError(
                f"{topic} holds {missed + self._found:,} events from the files' time, and the files lack "
                f"{missed:,} of them, going by store and id or by time and items. They could count twice. "
                f"Read the files with the topic's ids and time zone, or end them with --until {first}"
            )
        if shared := len(self._resent) + len(self._doubled):
            notes.info(f"{shared:,} baskets are also in {topic}, and count once.")
        if not self._doubled:
            return self._history
        sales = zip(self._keys, _contents(self._history), strict=True)
        return self._history.take(np.flatnonzero([sale not in self._doubled for sale in sales]))


def _input_until(end: int, admin: KafkaAdminClient, options: BackfillOptions) -> Iterator[Events]:
    """The input's oldest events. A partition is left once a batch of it lies wholly after `end`."""
    intake = Intake(options, options.segment_by)
    partitions = input_partitions(admin, options.input)
    with closing(clients.consumer(options)) as consumer:
        fetch_whole_batches(consumer)
        for records in filter(None, map(unpack_all, read_to_end(admin, consumer, partitions))):
            reading = intake.read(records)
            if len(reading.refused) > options.max_refused * len(records) > 20:
                raise InputError(f"cannot compare with {options.input}: {reading.refused[0].detail}")
            yield reading.events
            if len(reading.events) >= 100 and _times(reading.events).min() >= end:
                consumer.seek_to_end(TopicPartition(options.input, records[0].partition))


def _times(events: Events) -> Ints:
    assert events.times is not None
    return events.times


def _or_none(events: Events, column: np.ndarray | None) -> list[str | None]:
    return [None] * len(events) if column is None else list(column)


def _keys(events: Events) -> Iterator[tuple[str | None, str | None]]:
    return zip(_or_none(events, events.stores), _or_none(events, events.ids), strict=True)


def _contents(events: Events) -> Iterator[tuple[int, tuple[str, ...]]]:
    """What tells a sale where ids do not: its second, and its items."""
    baskets = (tuple(sorted(set(items))) for items in events.baskets.to_tuples())
    return zip((_times(events) // SECOND).tolist(), baskets, strict=True)
