"""One shard's reading of the input: fetch, decode, and hand on in event-time order."""

import time
from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from kafka import KafkaConsumer, TopicPartition

from basketstream.broker.errors import UnreachableError
from basketstream.broker.topics import Topics
from basketstream.daemon.arrivals import Arrivals
from basketstream.daemon.checkpoint import RETRY, Position, number_of
from basketstream.daemon.lookout import Lookout, Sighting
from basketstream.daemon.merge import Merge
from basketstream.daemon.watchdog import wall_time
from basketstream.events.reading import Reading
from basketstream.items import Ints
from basketstream.options.daemon import RunOptions
from basketstream.options.windows import micros
from basketstream.windows.clock import NEVER, Clock

CONSUMER_SETTINGS = {
    # A poll takes all that was fetched, so that the next fetch asks for every partition that is not paused.
    "max_poll_records": 10**9,
    "max_partition_fetch_bytes": 2**20,
    "fetch_max_bytes": 8 * 2**20,
    "fetch_max_wait_ms": 100,  # a partition that is resumed waits for the fetch in flight
}
_WAITING_BYTES = 16 * 2**20  # over all partitions, besides one fetch of each
_BEHIND = 1000  # records
_STALLED_AFTER = 90  # seconds: longer than an upstream transaction stays open by default


class Source:
    def __init__(
        self,
        consumer: KafkaConsumer,
        positions: dict[int, Position],
        read: Callable[[list[Any], bool], Reading],
        lookout: Lookout,
        options: RunOptions,
    ) -> None:
        self._consumer = consumer
        self._read = read
        self._lookout = lookout
        self._options = options
        self._clock = Clock(micros(options.grace), micros(options.idle))
        self._merge = Merge()
        self._sources: dict[int, TopicPartition] = {}
        self._fetched: dict[int, int] = {}  # the offset of the next record to fetch
        self._awaited: dict[int, Sighting] = {}  # the oldest sighting whose end is still to be reached
        self._backlog = (lookout.first if options.until_end else lookout.latest).ends
        self._progressed = time.monotonic()
        self.behind = False  # more is ready to be fetched at once
        self._follow(positions)

    @property
    def ended(self) -> bool:
        return self._options.until_end and self.drained

    @property
    def drained(self) -> bool:
        """Whether all that the input held at the start has been fetched."""
        return all(self._fetched[number] >= self._end(number) for number in self._sources)

    def poll(self) -> tuple[Arrivals, Ints] | None:
        """The next records in order, and for each of their events the clock at which it arrives."""
        fetched = {} if self.ended else self._consumer.poll(timeout_ms=100)
        for source, records in fetched.items():
            self._receive(number_of(source, self._options), records)
        self._note_progress()
        unfetched = sum(
            max((self._consumer.highwater(source) or 0) - self._fetched[number], 0)
            for number, source in self._sources.items()
        )
        self.behind = bool(fetched) and unfetched > _BEHIND

        frontier = self._clock.frontier()
        # Live records have no order to keep, and the sooner they go, the fewer are late.
        live = not unfetched and any(self._fetched[number] > self._end(number) for number in self._sources)
        arrivals = self._merge.release(None if live else frontier)
        self._pace()
        if arrivals is None:
            return None
        marks = np.minimum(arrivals.marks, frontier[0]) if frontier else arrivals.marks
        return arrivals, np.repeat(marks - micros(self._options.grace), np.diff(arrivals.starts))

    def time(self, open_until: int | None) -> int | None:
        moment = self._clock.time(open_until)
        return moment if moment > NEVER else None

    def positions(self) -> dict[int, Position]:
        """Where to go on from, once all that `poll` has returned is stored."""
        return {
            number: Position(offset=offset, mark=self._merge.marks[number], heard=self._clock.heard(number))
            for number, offset in zip(self._sources, self.offsets().values(), strict=True)
        }

    def offsets(self) -> dict[TopicPartition, int]:
        waiting = {number: self._merge.first_waiting(number) for number in self._sources}
        return {
            self._sources[number]: self._fetched[number] if offset is None else offset
            for number, offset in waiting.items()
        }

    def _follow(self, positions: dict[int, Position]) -> None:
        retry = TopicPartition(Topics(self._options.name).retry, 0)
        for number, position in positions.items():
            self._sources[number] = retry if number == RETRY else TopicPartition(self._options.input, number)
            self._fetched[number], self._merge.marks[number] = position.offset, position.mark
            heard = position.heard or (0 if number == RETRY else wall_time())
            self._clock.watch(number, heard, position.mark, wait=number != RETRY)
        self._consumer.assign(list(self._sources.values()))
        for number, source in self._sources.items():
            self._consumer.seek(source, self._fetched[number])

    def _end(self, number: int) -> int:
        return self._backlog.get(self._sources[number], 0)

    def _receive(self, number: int, records: list[Any]) -> None:
        if self._options.until_end:
            records = records[: bisect_left(records, self._end(number), key=attrgetter("offset"))]
        if not records:
            return
        reading, now = self._read(records, number == RETRY), wall_time()
        sent = reading.record_times
        assert sent is not None
        limits = np.where(sent > 0, np.minimum(sent, now), now) + micros(self._options.max_skew)
        arrivals = Arrivals.of(records, reading, limits, partial(self._clock.stamp, number, now=now))
        nbytes = sum(map(attrgetter("serialized_value_size"), records)) + 300 * len(records)
        self._merge.add(number, arrivals, nbytes)

    def _note_progress(self) -> None:
        """Tell the clock how far each partition is known to have been read."""
        sighting = self._lookout.latest
        self._clock.listen_anew(sighting.contact_since)
        if len(sighting.ends) > len(self._sources) and not self._options.until_end:
            numbers = {number_of(source, self._options) for source in sighting.ends}
            self._follow({number: Position(offset=0) for number in numbers - self._sources.keys()})

        paused, before = self._consumer.paused(), dict(self._fetched)
        for number, source in self._sources.items():
            position = self._fetched[number]
            if position != self._consumer.highwater(source):  # markers move it too, without a record
                position = self._consumer.position(source, timeout_ms=0) or position
            if self._options.until_end and position >= self._end(number):
                position = max(self._end(number), self._fetched[number])
                self._clock.end(number)
            self._fetched[number] = position
            for seen in (self._awaited.setdefault(number, sighting), sighting):
                if position >= seen.ends.get(source, position + 1):
                    self._clock.read_until(number, seen.time)
                    self._awaited.pop(number, None)

        if self._fetched != before or all(self._sources[number] in paused for number in self._awaited):
            self._progressed = time.monotonic()
        elif time.monotonic() - self._progressed > _STALLED_AFTER:
            raise UnreachableError(f"no record came for {_STALLED_AFTER} s, although the input has more")

    def _pace(self) -> None:
        """Stop fetching a partition that is far ahead. The one that holds the clock has nothing waiting."""
        share = _WAITING_BYTES / len(self._sources)
        for number, source in self._sources.items():
            ended = self._options.until_end and self._fetched[number] >= self._end(number)
            full = ended or self._merge.waiting_bytes(number) > share
            (self._consumer.pause if full else self._consumer.resume)(source)
