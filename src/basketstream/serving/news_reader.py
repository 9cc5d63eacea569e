"""Reads the news topic when someone asks, so that a reader that only recommends pays nothing for it."""

import threading
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any

from kafka import TopicPartition

from basketstream.broker import clients
from basketstream.broker.published import foreign
from basketstream.broker.reading import read_to_end, stable_ends
from basketstream.broker.topics import Topics, describe, partitions_of
from basketstream.columns.news import News
from basketstream.options.connection import ConnectionOptions
from basketstream.outputs.news import decode
from basketstream.serving.stories import Stories

_PATIENCE = 10  # seconds


class NewsReader:
    def __init__(self, options: ConnectionOptions, models: Collection[str] | None) -> None:
        self._options, self._models, self._topic = options, models, Topics(options.name).news
        self._lock = threading.Lock()
        self._stories = Stories()
        self._topic_id: Any = None
        self._positions: dict[TopicPartition, int] = {}
        self._read_for: float | None = None

    def stories(self, published: float, may_be_old: bool) -> Stories:
        """With all that was told by the window of this time. A BrokerError says why they cannot be read."""
        with self._lock:
            if self._read_for is None or (published != self._read_for and not may_be_old):
                self._read_on()
                self._read_for = published
            return self._stories

    def _read_on(self) -> None:
        with (
            closing(clients.admin(self._options, request_timeout_ms=1000 * _PATIENCE)) as admin,
            closing(clients.consumer(self._options, fetch_max_wait_ms=20)) as consumer,
        ):
            topic_id = describe(admin, self._topic).get("topic_id")
            starts, self._positions = self._positions, {}  # after an error, it reads from the beginning
            stories = self._stories
            if not starts or topic_id != self._topic_id:
                starts, stories = {}, Stories()
            ends = stable_ends(admin, consumer, partitions_of(admin, self._topic))
            for records in read_to_end(admin, consumer, ends, _PATIENCE, ends, starts):
                stories.add(self._wanted(records))
        self._stories, self._topic_id, self._positions = stories, topic_id, ends

    def _wanted(self, records: list[Any]) -> Iterator[News]:
        for record in records:
            try:
                news = decode(record.value) if record.value else None
            except ValueError:
                raise foreign(TopicPartition(record.topic, record.partition), record.offset) from None
            if news and (self._models is None or news.model in self._models):
                yield news
