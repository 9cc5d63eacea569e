"""The records that wait for a shard's next transaction."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise

from basketstream.broker.internals.fetching import Record
from basketstream.broker.internals.producing import Outgoing
from basketstream.broker.topics import Topics
from basketstream.events.dead_letters import dead_letter, rebuild_note
from basketstream.outputs import feed, news, related
from basketstream.outputs.update import Update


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

    def __iter__(self) -> Iterator[Outgoing]:
        yield from self._encoded
        for update in self._updates:
            yield from self._marked(self.topics.rules, update.window, feed.records(update))
            yield from self._marked(self.topics.related, update.window, related.records(update))

    def _marked(
        self, topic: str, window: int, records: Iterable[tuple[bytes, bytes | None]]
    ) -> Iterator[Outgoing]:
        """One window's records, each with its number, and the last marked as such."""
        headers, shard, new = [("window", b"%d" % window)], self._shard, tuple.__new__
        for (key, value), following in pairwise(chain(records, [None])):  # type: ignore[misc]
            yield new(
                Outgoing, (topic, shard, key, value, headers if following else [*headers, ("last", b"1")])
            )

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
