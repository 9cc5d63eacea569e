"""The records that wait for a shard's next transaction."""

import time
from collections import Counter
from collections.abc import Mapping

from basketstream.broker.internals.fetching import Record
from basketstream.broker.internals.producing import Outgoing
from basketstream.broker.topics import Topics
from basketstream.events.dead_letters import dead_letter, rebuild_note
from basketstream.outputs import feed
from basketstream.outputs.update import Update


class Outbox:
    def __init__(self, topics: Topics, shard: int) -> None:
        self.topics = topics
        self._shard = shard
        self._opened = time.monotonic()
        self.records: list[Outgoing] = []
        self.windows = 0
        self.changes: Counter[str] = Counter()
        self.dead: Counter[str] = Counter()
        self.skipped = 0

    @property
    def age(self) -> float:
        return time.monotonic() - self._opened

    def add_window(self, update: Update) -> None:
        topic, shard = self.topics.rules, self._shard
        headers = [("window", b"%d" % update.window)]
        if changes := [Outgoing(topic, shard, key, value, headers) for key, value in feed.records(update)]:
            changes[-1] = changes[-1]._replace(headers=[*headers, ("last", b"1")])
        line = feed.window_line(update, popular=True).encode()
        self.records += [*changes, Outgoing(self.topics.windows, shard, update.model.encode(), line)]
        self.windows += 1
        self.changes.update(added=len(update.added), updated=len(update.updated), removed=len(update.removed))

    def add_dead_letter(self, record: Record, reason: str, detail: str, rebuild: str | None) -> None:
        key, value, headers = dead_letter(record, reason, detail, rebuild)
        self.records.append(Outgoing(self.topics.dead, 0, key, value, headers))
        self.dead[str(reason)] += 1

    def add_rebuild_note(self, rebuild: str) -> None:
        self.records.append(Outgoing(self.topics.retry, 0, *rebuild_note(rebuild)))

    def add_state(self, changes: Mapping[str, bytes | None]) -> None:
        topic = self.topics.state
        self.records += [Outgoing(topic, self._shard, key.encode(), value) for key, value in changes.items()]
