"""One shard's events: fetched, decoded, and handed on in event-time order."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from kafka import KafkaConsumer, TopicPartition

from basketstream.broker.errors import MissingTopicError
from basketstream.broker.topics import Topics
from basketstream.columns.items import Ints
from basketstream.daemon.arrivals import Arrivals
from basketstream.daemon.checkpoint import RETRY, Checkpoint, Position, number_of
from basketstream.daemon.decoding import Decoding
from basketstream.daemon.end_offsets import EndOffsetPoller
from basketstream.daemon.fetch import Fetch
from basketstream.daemon.helper import Decoded
from basketstream.daemon.merge import Merge
from basketstream.daemon.partitions import Partitions
from basketstream.events.dead_letters import is_to_be_read
from basketstream.events.future import wall_time
from basketstream.options.daemon import RunOptions
from basketstream.options.windows import micros
from basketstream.windows.clock import Clock, Newest

_WAITING_BYTES = 64 * 2**20  # over all partitions, besides two fetches of each
_BEHIND = 1000  # records


class Source:
    def __init__(
        self,
        consumer: KafkaConsumer,
        checkpoint: Checkpoint,
        decoding: Decoding,
        poller: EndOffsetPoller,
        options: RunOptions,
    ) -> None:
        self.time: int | None = None  # slides up to here may close, once the last poll's events are queued
        self._backlog = (poller.first if options.until_end else poller.latest).offsets
        self._partitions = Partitions(consumer, self._backlog if options.until_end else None)
        self._decoding = decoding
        self._poller = poller
        self._options = options
        self._clock = Clock(options)
        self._merge = Merge()
        self._sources: dict[int, TopicPartition] = {}
        self._received: dict[int, int] = {}  # the offset up to which records have reached the merge
        self._ahead: list[Fetch] = []  # fetched, and being decoded meanwhile
        self._backlog_time: int | None = None  # of its newest event, once all of it has been handed on
        self._input_id, self._rebuild = checkpoint.input_id, checkpoint.rebuild
        self._follow(checkpoint.positions)
        self._note_ends()

    @property
    def behind(self) -> bool:
        """Whether more is ready at once."""
        return bool(self._ahead)

    @property
    def drained(self) -> bool:
        """Whether all that the input held at the start has been received."""
        return all(self._received[number] >= self._end(number) for number in self._sources)

    @property
    def input_drained(self) -> bool:
        """The same, and no more of it is ready. The retry topic may still have a long history to give."""
        reached = all(
            self._received[number] >= self._end(number) for number in self._sources.keys() - {RETRY}
        )
        return reached and all(fetch.source == self._sources[RETRY] for fetch in self._ahead)

    def has_caught_up(self) -> bool:
        """Whether all that the input held at the start has been handed on, and the clock has reached it."""
        if self._backlog_time is None:
            if any(offset < self._backlog.get(source, 0) for source, offset in self.offsets().items()):
                return False
            self._backlog_time = self._clock.newest.time
        return self.time is not None and self.time + self._clock.grace >= self._backlog_time

    def poll(self, open_until: Callable[[int], int | None]) -> tuple[Arrivals, Ints] | None:
        """The next records in order, and for each of their events the clock at which it arrives.

        `open_until` gives the end of the last slide in which events from up to some time wait.
        """
        fetches = self._ahead or self._fetch()
        self._ahead = self._fetch() if fetches and self._partitions.unfetched > _BEHIND else []
        decoded = self._decoding.decode(fetches, self._ahead, self._partitions.unfetched)
        for fetch, result in zip(fetches, decoded, strict=True):
            self._receive(fetch, result)
        if not self._ahead and self._slide_awaits_end_offsets():
            self._poller.refresh()
        self._note_ends()

        watermark = self._clock.watermark(open_until(self._clock.newest.time))
        self.time = self._clock.time(watermark)
        live = any(self._received[number] > self._end(number) for number in self._sources)
        caught_up = self.drained and not self._ahead and not self._partitions.unfetched
        arrivals = self._merge.release(watermark, live=live and caught_up)
        return None if arrivals is None else (arrivals, arrivals.clocks(self._clock.grace))

    def offsets(self) -> dict[TopicPartition, int]:
        """Where to go on from, once all that `poll` has returned is stored."""
        waiting = {number: self._merge.first_waiting(number) for number in self._sources}
        return {
            self._sources[number]: self._received[number] if offset is None else offset
            for number, offset in waiting.items()
        }

    def positions(self) -> dict[int, Position]:
        positions = {}
        for number, offset in zip(self._sources, self.offsets().values(), strict=True):
            watermark, (newest, arrived) = self._merge.watermarks[number], self._clock.newest_in(number)
            positions[number] = Position(offset=offset, watermark=watermark, newest=newest, arrived=arrived)
        return positions

    def _follow(self, positions: dict[int, Position]) -> None:
        retry = TopicPartition(Topics(self._options.name).retry, 0)
        for number, position in positions.items():
            self._sources[number] = retry if number == RETRY else TopicPartition(self._options.input, number)
            self._received[number], self._merge.watermarks[number] = position.offset, position.watermark
            newest = Newest(max(position.newest, position.watermark), position.arrived)
            self._clock.watch(number, position.offset, position.watermark, newest, awaited=number != RETRY)
        self._partitions.follow({self._sources[number]: at.offset for number, at in positions.items()})

    def _end(self, number: int) -> int:
        return self._backlog.get(self._sources[number], 0)

    def _fetch(self) -> list[Fetch]:
        """Leave out the partitions that are far ahead. The one that holds the clock has nothing waiting."""
        share = _WAITING_BYTES / len(self._sources)
        full = {
            source for number, source in self._sources.items() if self._merge.waiting_bytes(number) > share
        }
        fetches = self._partitions.fetch(full, self._poller.latest.offsets)
        for fetch in fetches:
            if self._rebuild and fetch.source == self._sources[RETRY]:
                fetch.records = [record for record in fetch.records if is_to_be_read(record, self._rebuild)]
        return fetches

    def _receive(self, fetch: Fetch, decoded: Decoded) -> None:
        (offsets, reading), number = decoded, number_of(fetch.source, self._options)
        self._received[number] = fetch.wanted.stop
        stamp = partial(self._clock.stamp, number, next_offset=fetch.wanted.stop, now=wall_time())
        if len(arrivals := Arrivals.of(fetch, offsets, reading, stamp)):
            self._merge.add(number, arrivals, 4 * sum(map(len, fetch.batches)) + 400 * len(offsets))

    def _slide_awaits_end_offsets(self) -> bool:
        """Whether live events have passed a slide's end since the end offsets were last asked for."""
        slide = self._options.spans[1]
        if not isinstance(slide, timedelta):
            return False
        origin, length = micros(self._options.offset) + self._clock.grace, micros(slide)
        return (self._clock.newest.time - origin) // length > (self._poller.latest.time - origin) // length

    def _note_ends(self) -> None:
        latest, options = self._poller.latest, self._options
        if latest.input_id != self._input_id:  # the old offsets may well exist in the new topic
            raise MissingTopicError(f"the topic {options.input} is not the one that was being read")
        if len(latest.offsets) > len(self._sources) and not options.until_end:
            numbers = {number_of(source, options) for source in latest.offsets}
            self._follow({number: Position(offset=0) for number in numbers - self._sources.keys()})
        ends = {number: latest.offsets.get(source, 0) for number, source in self._sources.items()}
        self._clock.note_ends(ends, latest.time, latest.reachable_since)
        for number in self._sources:
            if options.until_end and self._received[number] >= self._end(number):
                self._clock.end(number)
