"""The records that wait for a shard's next transaction."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, pairwise

import numpy as np
from kafka import TopicPartition

from basketstream.broker.internals.fetching import Record
from basketstream.broker.internals.packing import OpenBatch, pack_headers
from basketstream.broker.internals.producing import Outgoing, OutgoingColumns
from basketstream.broker.topics import Topics
from basketstream.columns.texts import Texts
from basketstream.events.dead_letters import dead_letter, rebuild_note
from basketstream.outputs import encoding, feed, news, related
from basketstream.outputs.update import Update

_LISTS_AT_ONCE = 256


class Outbox:
    """Iterating gives the records. A window's changes wait as columns, and are encoded as they are sent."""

    def __init__(self, topics: Topics, shard: int) -> None:
        self.topics = topics
        self._shard = shard
        self._opened = time.monotonic()
        self._encoded: list[Outgoing] = []
        self._updates: list[Update] = []
        self.changes: Counter[str] = Counter()
        self.dead: Counter[str] = Counter()
        self.skipped = 0

    @property
    def age(self) -> float:
        return time.monotonic() - self._opened

    @property
    def windows(self) -> int:
        return len(self._updates)

    def __len__(self) -> int:
        return len(self._encoded) + self.changes.total() + sum(len(one.related) for one in self._updates)

    @property
    def partitions(self) -> set[TopicPartition]:
        """The partitions that the records go to, found without encoding any."""
        used = {
            self.topics.rules: self.changes.total(),
            self.topics.related: any(update.related for update in self._updates),
        }
        return {TopicPartition(*record[:2]) for record in self._encoded} | {
            TopicPartition(topic, self._shard) for topic, is_used in used.items() if is_used
        }

    def __iter__(self) -> Iterator[Outgoing | OutgoingColumns]:
        yield from self._encoded
        for update in self._updates:
            yield from self._with_headers(self.topics.rules, update.window, encoding.records(update))
            yield from self._with_headers(
                self.topics.related, update.window, _as_columns(related.records(update))
            )

    def _with_headers(
        self, topic: str, window: int, columns: Iterable[tuple[Texts, Texts]]
    ) -> Iterator[OutgoingColumns]:
        """One window's records, each with a `window` header. The very last also has a `last` header."""
        number = ("window", b"%d" % window)
        headers = Texts.of([pack_headers([number]), pack_headers([number, ("last", b"1")])])
        for (keys, values), following in pairwise(chain(columns, [None])):  # type: ignore[misc]
            is_last = np.zeros(len(keys), np.int64)
            is_last[-1] = following is None
            yield OutgoingColumns(topic, self._shard, keys, values, headers.take(is_last))

    def add_window(self, update: Update) -> None:
        line = feed.window_line(update, popular=True).encode()
        self._encoded.append(Outgoing(self.topics.windows, self._shard, update.model.encode(), line))
        self._encoded += [Outgoing(self.topics.news, self._shard, *record) for record in news.records(update)]
        self._updates.append(update)
        self.changes.update(added=len(update.added), updated=len(update.updated), removed=len(update.removed))

    def add_dead_letter(self, record: Record, reason: str, detail: str, rebuild: str | None) -> None:
        key, value, headers = dead_letter(record, reason, detail, rebuild)
        self._encoded.append(Outgoing(self.topics.dead, 0, key, value, headers))
        self.dead[str(reason)] += 1

    def add_rebuild_note(self, rebuild: str) -> None:
        self._encoded.append(Outgoing(self.topics.retry, 0, *rebuild_note(rebuild)))

    def add_state(self, changes: Mapping[str, bytes | None]) -> None:
        topic = self.topics.state
        self._encoded += [Outgoing(topic, self._shard, key.encode(), value) for key, value in changes.items()]


def warm_up() -> None:
    """Compile, or load, the kernel that packs records."""
    OpenBatch(0).fill([Texts.of([b""])] * 3, 0)


def _as_columns(records: Iterator[tuple[bytes, bytes | None]]) -> Iterator[tuple[Texts, Texts]]:
    while some := list(islice(records, _LISTS_AT_ONCE)):
        keys, values = zip(*some, strict=True)
        yield Texts.of(keys), Texts.of(values)
