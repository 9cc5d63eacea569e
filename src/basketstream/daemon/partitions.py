"""A shard's consumer: it reads every partition of the input, from positions that the shard keeps itself."""

import time

from kafka import KafkaConsumer, TopicPartition

from basketstream.broker.errors import UnreachableError
from basketstream.broker.internals.fetching import fetch_whole_batches
from basketstream.daemon.fetch import Fetch

CONSUMER_SETTINGS = {
    # A poll takes all that was fetched, so that the next fetch asks for every partition that is not paused.
    "max_poll_records": 10**9,
    "max_partition_fetch_bytes": 2**20,
    "fetch_max_wait_ms": 100,  # a partition that is resumed waits for the fetch in flight
}
_STALLED_AFTER = 90  # seconds: longer than an upstream transaction stays open by default
_ENDLESS = 2**63 - 1


class Partitions:
    def __init__(self, consumer: KafkaConsumer, stops: dict[TopicPartition, int] | None) -> None:
        """With `stops`, nothing is read from those offsets on."""
        fetch_whole_batches(consumer)
        self._consumer = consumer
        self._stops = stops
        self._positions: dict[TopicPartition, int] = {}
        self._fruitless = 0.0  # seconds spent on polls since the last progress; mining in between is not

    def follow(self, offsets: dict[TopicPartition, int]) -> None:
        self._positions |= offsets
        self._consumer.assign(list(self._positions))
        for source, offset in self._positions.items():
            self._consumer.seek(source, offset)

    @property
    def unfetched(self) -> int:
        """How many more records the last fetches saw."""
        return sum(
            max(min(self._consumer.highwater(source) or 0, self._stop(source)) - position, 0)
            for source, position in self._positions.items()
        )

    def fetch(self, paused: set[TopicPartition], ends: dict[TopicPartition, int]) -> list[Fetch]:
        """What has come from the partitions that are not paused. `ends` is where they are known to end."""
        consumer, started = self._consumer, time.monotonic()
        wanted = [
            s for s, position in self._positions.items() if position < self._stop(s) and s not in paused
        ]
        consumer.pause(*self._positions.keys() - set(wanted))
        consumer.resume(*wanted)
        polled = consumer.poll(timeout_ms=100) if wanted else {}
        fetches = []
        for source in wanted:
            start = self._positions[source]
            if source not in polled and start == consumer.highwater(source):
                continue
            # Markers and aborted records move the position too.
            stop = min(consumer.position(source, timeout_ms=0) or start, self._stop(source))
            if stop > start:
                self._positions[source] = stop
                fetches.append(Fetch(source, [b.value for b in polled.get(source, ())], range(start, stop)))

        self._fruitless += time.monotonic() - started
        if fetches or all(self._positions[source] >= ends.get(source, 0) for source in wanted):
            self._fruitless = 0
        elif self._fruitless > _STALLED_AFTER:
            raise UnreachableError(f"no record came for {_STALLED_AFTER} s, although the input has more")
        return fetches

    def _stop(self, source: TopicPartition) -> int:
        return _ENDLESS if self._stops is None else self._stops.get(source, 0)
