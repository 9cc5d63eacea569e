"""Reads the rules and windows topics, and hands out whole windows only.

A transaction can arrive in pieces, and its two topics in either order. So a window is handed out once
both its line and its rule marked `last` are here. Compaction removes old marks, so the first load does
not count on them: it reads to offsets that lie between transactions.
"""

import time
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from contextlib import closing
from operator import attrgetter
from typing import Any

from kafka import TopicPartition

from basketstream.broker import BrokerError, UnreachableError, clients
from basketstream.broker.errors import explained
from basketstream.broker.internals.fetching import Record, fetch_whole_batches, unpack
from basketstream.broker.internals.record_format import RecordColumns, unpack_headers
from basketstream.broker.published import by_model, by_window, decoded, foreign
from basketstream.broker.reading import has_reached, positions, stable_ends
from basketstream.broker.topics import Topics, describe, partitions_of
from basketstream.options.connection import ConnectionOptions
from basketstream.outputs.rule_records import RuleLog, RuleRecords
from basketstream.serving.contract import WindowLine
from basketstream.serving.model_views import HISTORY, Window

CHECK_EVERY = 2.0  # seconds between asking the broker where the topics end
MAX_BEHIND = 3600.0  # far below the day for which compaction spares new records and tombstones
NO_PROGRESS = 30.0

Offsets = dict[TopicPartition, int]


class LostPlaceError(UnreachableError):
    """What was read no longer leads to the topic's present state. Loading afresh mends it."""


class Follower:
    """Call `load` once, then `poll` again and again. After any error, start over with a new one."""

    def __init__(self, options: ConnectionOptions, models: Collection[str] | None = None) -> None:
        self._topics, self._models = Topics(options.name), models
        self._admin = clients.admin(options, request_timeout_ms=10_000)
        try:
            self._consumer = clients.consumer(options)
        except BaseException:
            self._admin.close()
            raise
        fetch_whole_batches(self._consumer)
        # For each model: lines that wait for their rules, rules that wait for their line, and rules
        # that wait for the rest of their window.
        self._lines: dict[str, deque[Window]] = defaultdict(deque)
        self._whole: dict[str, deque[tuple[int, list[RuleRecords]]]] = defaultdict(deque)
        self._partial: dict[str, list[RuleRecords]] = defaultdict(list)
        self._waits_since: dict[str, float] = {}
        self.current_at = time.time()  # all that was committed before this moment has been read

    def close(self) -> None:
        with closing(self._admin):
            self._consumer.close()

    def load(self) -> list[Window]:
        """Each model's recent windows. All its rules come as the changes of one of them."""
        self._identity = self._identify()
        rules, lines = (partitions_of(self._admin, topic) for topic in self._names)
        self._partitions = [*rules, *lines]
        with explained(f"read {self._topics.rules}"):
            self._consumer.assign(self._partitions)
            self._consumer.seek_to_beginning()
            # The rules are cut after the first cut of the lines and before the second.
            early, cut, late = self._cut(lines), self._cut(rules), self._cut(lines)
            logs: dict[str, RuleLog] = defaultdict(RuleLog)
            newest: dict[str, int] = {}
            history: dict[str, deque[Window]] = defaultdict(lambda: deque(maxlen=HISTORY))
            for source, batches in self._read_until(ends := cut | late):
                settled = bisect_left(batches, (cut | early)[source], key=attrgetter("offset"))
                if source in cut:
                    for model, records in self._changes(source, batches[:settled]):
                        logs[model] = logs[model].appended([decoded(RuleRecords.decode, records, source)])
                        newest[model] = _number(source, records)
                else:
                    for window in self._windows(source, batches[:settled]):
                        history[window.line.model].append(window)
                self._take(source, batches[settled:])
        for model, loaded in newest.items():
            waiting = self._lines[model]
            if loaded in (numbers := [window.line.window for window in waiting]):
                history[model].extend(waiting.popleft() for _ in range(numbers.index(loaded) + 1))
            if history[model]:
                history[model][-1] = history[model][-1]._replace(changes=logs[model].parts)
            elif len(logs[model].present):
                raise BrokerError(f"{self._topics.windows} has no line for the rules of the model {model!r}")
        self._checked_at, self._ends = self.current_at, ends
        return [*(window for windows in history.values() for window in windows), *self._paired()]

    def poll(self) -> list[Window]:
        """The windows that have become whole, after a short wait for any."""
        with explained(f"read {self._topics.rules}"):
            for source, batches in self._batches():
                self._take(source, batches)
            if self._has_reached(self._ends):
                self.current_at = self._checked_at
                if time.time() - self._checked_at > CHECK_EVERY:
                    self._check()
            elif time.time() - self._heard_at > NO_PROGRESS:
                raise UnreachableError(f"could not read {self._topics.rules}: the broker sends nothing")
        if time.time() - self.current_at > MAX_BEHIND:
            raise LostPlaceError(f"{self._topics.rules} may have been compacted past this reader")
        return list(self._paired())

    @property
    def _names(self) -> tuple[str, str]:
        return self._topics.rules, self._topics.windows

    def _identify(self) -> list[tuple[Any, int]]:
        topics = (describe(self._admin, name) for name in self._names)
        return [(topic.get("topic_id"), len(topic["partitions"])) for topic in topics]

    def _check(self) -> None:
        self._checked_at = self._heard_at = time.time()
        if self._identify() != self._identity:
            raise LostPlaceError(f"{self._topics.rules} was created anew")
        self._ends = self._consumer.end_offsets(self._partitions, timeout_ms=10_000)

    def _cut(self, partitions: list[TopicPartition]) -> Offsets:
        return stable_ends(self._admin, self._consumer, partitions)

    def _has_reached(self, ends: Offsets) -> bool:
        return all(has_reached(self._consumer, partition, end) for partition, end in ends.items())

    def _read_until(self, ends: Offsets) -> Iterator[tuple[TopicPartition, list[Any]]]:
        self._heard_at = time.time()
        while not self._has_reached(ends):
            yield from self._batches(50)
            if time.time() - self._heard_at > NO_PROGRESS:
                raise UnreachableError(f"could not read {self._topics.rules}: the broker sends nothing")

    def _batches(self, wait_ms: int = 200) -> Iterator[tuple[TopicPartition, list[Any]]]:
        before, polled = positions(self._consumer), self._consumer.poll(timeout_ms=wait_ms)
        yield from polled.items()
        if positions(self._consumer) != before:
            self._heard_at = time.time()

    def _wants(self, model: str) -> bool:
        return self._models is None or model in self._models

    def _changes(self, source: TopicPartition, batches: list[Any]) -> Iterator[tuple[str, RecordColumns]]:
        for model, records in by_model(batch.value for batch in batches):
            if model is None:
                raise foreign(source, records.offsets[0])
            if self._wants(model):
                yield model, records

    def _windows(self, source: TopicPartition, batches: list[Any]) -> Iterator[Window]:
        for batch in batches:
            for record in unpack(batch.value, *source):
                if record.value and self._wants((record.key or b"all").decode(errors="replace")):
                    yield _window(source, record)

    def _take(self, source: TopicPartition, batches: list[Any]) -> None:
        if source.topic == self._topics.windows:
            for window in self._windows(source, batches):
                self._lines[window.line.model].append(window)
            return
        for model, records in self._changes(source, batches):
            for piece, ends_window in by_window(records):
                self._partial[model].append(decoded(RuleRecords.decode, piece, source))
                if ends_window:
                    self._whole[model].append((_number(source, piece), self._partial.pop(model)))

    def _paired(self) -> Iterator[Window]:
        for model, waiting in self._lines.items():
            while waiting:
                line = waiting[0].line
                changes: list[RuleRecords] = []
                if line.added or line.updated or line.removed:
                    if not self._whole[model]:
                        if self.current_at - self._waits_since.setdefault(model, time.time()) > NO_PROGRESS:
                            raise LostPlaceError(f"the rules of window {line.window} never came")
                        break
                    self._waits_since.pop(model, None)
                    number, changes = self._whole[model].popleft()
                    if number != line.window:
                        raise LostPlaceError(f"the line of window {line.window} met the rules of {number}")
                yield waiting.popleft()._replace(changes=changes)


def _window(source: TopicPartition, record: Record) -> Window:
    value = record.value or b""
    try:
        return Window(WindowLine.model_validate_json(value), value, (), record.timestamp / 1000)
    except ValueError:
        raise foreign(source, record.offset) from None


def _number(source: TopicPartition, records: RecordColumns) -> int:
    """The window of the last of them."""
    try:
        return int(dict(unpack_headers(records.packed_headers[-1])).get("window") or b"")
    except ValueError:
        raise foreign(source, records.offsets[-1]) from None
