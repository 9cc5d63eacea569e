"""Reads the rules and windows topics, and hands out whole windows only.

A transaction can arrive in pieces, and its two topics in either order. So a window is handed out once
both its line and its rule marked `last` are here. Compaction removes old marks, so the first load does
not count on them: it reads to offsets that lie between transactions.
"""

import time
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any

from kafka import TopicPartition
from pydantic_core import from_json

from basketstream.broker import BrokerError, UnreachableError, clients
from basketstream.broker.errors import explained
from basketstream.broker.reading import has_reached, positions, stable_ends
from basketstream.broker.topics import Topics, describe, partitions_of
from basketstream.options.connection import ConnectionOptions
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
        # For each model: lines that wait for their rules, rules that wait for their line, and rules
        # that wait for the rest of their window.
        self._lines: dict[str, deque[Window]] = defaultdict(deque)
        self._whole: dict[str, deque[tuple[int, dict[bytes, bytes | None]]]] = defaultdict(deque)
        self._partial: dict[str, dict[bytes, bytes | None]] = defaultdict(dict)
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
            tables: dict[str, dict[bytes, bytes | None]] = defaultdict(dict)
            newest: dict[str, Any] = {}
            history: dict[str, deque[Window]] = defaultdict(lambda: deque(maxlen=HISTORY))
            for partition, model, record in self._read_until(cut | late):
                if record.offset < cut.get(partition, 0):
                    tables[model].pop(record.key, None)  # keeps the table in the order of its changes
                    tables[model][record.key] = record.value
                    newest[model] = record
                elif record.offset < early.get(partition, 0):
                    history[model].append(_window(record))
                else:
                    self._take(model, record)
        for model, record in newest.items():
            waiting = self._lines[model]
            if (loaded := _number(record)) in (numbers := [window.line.window for window in waiting]):
                history[model].extend(waiting.popleft() for _ in range(numbers.index(loaded) + 1))
            if history[model]:
                history[model][-1] = history[model][-1]._replace(changes=tables[model])
            elif any(tables[model].values()):
                raise BrokerError(f"{self._topics.windows} has no line for the rules of the model {model!r}")
        self._checked_at, self._ends = self.current_at, cut | late
        return [*(window for windows in history.values() for window in windows), *self._paired()]

    def poll(self) -> list[Window]:
        """The windows that have become whole, after a short wait for any."""
        with explained(f"read {self._topics.rules}"):
            for _, model, record in self._records():
                self._take(model, record)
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

    def _read_until(self, ends: Offsets) -> Iterator[tuple[TopicPartition, str, Any]]:
        self._heard_at = time.time()
        while not self._has_reached(ends):
            yield from self._records(50)
            if time.time() - self._heard_at > NO_PROGRESS:
                raise UnreachableError(f"could not read {self._topics.rules}: the broker sends nothing")

    def _records(self, wait_ms: int = 200) -> Iterator[tuple[TopicPartition, str, Any]]:
        before, polled = positions(self._consumer), self._consumer.poll(timeout_ms=wait_ms)
        if positions(self._consumer) != before:
            self._heard_at = time.time()
        for partition, records in polled.items():
            holds_rules = partition.topic == self._topics.rules
            for record in records:
                try:
                    model = from_json(record.key)["model"] if holds_rules else record.key.decode()
                except (ValueError, TypeError, KeyError, AttributeError):
                    raise _foreign(record) from None
                if (holds_rules or record.value) and (self._models is None or model in self._models):
                    yield partition, model, record

    def _take(self, model: str, record: Any) -> None:
        if record.topic == self._topics.windows:
            self._lines[model].append(_window(record))
            return
        self._partial[model][record.key] = record.value
        if any(name == "last" for name, _ in record.headers):
            self._whole[model].append((_number(record), self._partial.pop(model)))

    def _paired(self) -> Iterator[Window]:
        for model, waiting in self._lines.items():
            while waiting:
                line = waiting[0].line
                changes: dict[bytes, bytes | None] = {}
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


def _window(record: Any) -> Window:
    try:
        return Window(WindowLine.model_validate_json(record.value), record.value, {}, record.timestamp / 1000)
    except ValueError:
        raise _foreign(record) from None


def _number(record: Any) -> int:
    try:
        return int(dict(record.headers)["window"])
    except (KeyError, ValueError):
        raise _foreign(record) from None


def _foreign(record: Any) -> BrokerError:
    place = f"offset {record.offset} of {record.topic}, partition {record.partition}"
    return BrokerError(f"the record at {place}, was not written by basketstream; check name")
