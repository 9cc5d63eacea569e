"""One shard's events: fetched, decoded, and handed on in event-time order."""

from functools import partial

import numpy as np
from kafka import KafkaConsumer, TopicPartition

from basketstream.broker.errors import MissingTopicError
from basketstream.broker.topics import Topics
from basketstream.columns.items import Ints
from basketstream.daemon.arrivals import Arrivals
from basketstream.daemon.checkpoint import RETRY, Checkpoint, Position, number_of
from basketstream.daemon.decoding import Decoding
from basketstream.daemon.fetch import Fetch
from basketstream.daemon.helper import Decoded
from basketstream.daemon.holdup import Holdup
from basketstream.daemon.lookout import Lookout, Sighting
from basketstream.daemon.merge import Merge
from basketstream.daemon.partitions import Partitions
from basketstream.daemon.watchdog import wall_time
from basketstream.events.dead import is_to_be_read
from basketstream.options.daemon import RunOptions
from basketstream.options.windows import micros
from basketstream.windows.clock import NEVER, Clock

_WAITING_BYTES = 64 * 2**20  # over all partitions, besides two fetches of each
_BEHIND = 1000  # records


class Source:
    def __init__(
        self,
        consumer: KafkaConsumer,
        checkpoint: Checkpoint,
        decoding: Decoding,
        lookout: Lookout,
        options: RunOptions,
    ) -> None:
        self._backlog = (lookout.first if options.until_end else lookout.latest).ends
        self._partitions = Partitions(consumer, self._backlog if options.until_end else None)
        self._decoding = decoding
        self._lookout = lookout
        self._options = options
        self._clock = Clock(micros(options.grace), micros(options.idle))
        self._merge = Merge()
        self._holdup = Holdup(options)
        self._newest = max(position.mark for position in checkpoint.positions.values())
        self._sources: dict[int, TopicPartition] = {}
        self._received: dict[int, int] = {}  # the offset up to which records have reached the merge
        self._awaited: dict[int, Sighting] = {}  # the oldest sighting whose end is still to be reached
        self._ahead: list[Fetch] = []  # fetched, and being decoded meanwhile
        self._input_id, self._rebuild = checkpoint.input_id, checkpoint.rebuild
        self._follow(checkpoint.positions)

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

    def poll(self) -> tuple[Arrivals, Ints] | None:
        """The next records in order, and for each of their events the clock at which it arrives."""
        fetches = self._ahead or self._fetch()
        self._ahead = self._fetch() if fetches and self._partitions.unfetched > _BEHIND else []
        decoded = self._decoding.decode(fetches, self._ahead, self._partitions.unfetched)
        for fetch, result in zip(fetches, decoded, strict=True):
            self._receive(fetch, result)
        self._note_progress()

        frontier = self._clock.frontier()
        self._note_holdup(frontier)
        # Live records have no order to keep, and the sooner they go, the fewer are late.
        live = any(self._received[number] > self._end(number) for number in self._sources)
        caught_up = not self._ahead and not self._partitions.unfetched
        arrivals = self._merge.release(None if live and caught_up else frontier)
        if arrivals is None:
            return None
        marks = np.minimum(arrivals.marks, frontier[0]) if frontier else arrivals.marks
        return arrivals, np.repeat(marks - micros(self._options.grace), np.diff(arrivals.starts))

    def time(self, open_until: int | None) -> int | None:
        moment = self._clock.time(open_until)
        return moment if moment > NEVER else None

    def offsets(self) -> dict[TopicPartition, int]:
        """Where to go on from, once all that `poll` has returned is stored."""
        waiting = {number: self._merge.first_waiting(number) for number in self._sources}
        return {
            self._sources[number]: self._received[number] if offset is None else offset
            for number, offset in waiting.items()
        }

    def positions(self) -> dict[int, Position]:
        return {
            number: Position(offset=offset, mark=self._merge.marks[number], heard=self._clock.heard(number))
            for number, offset in zip(self._sources, self.offsets().values(), strict=True)
        }

    def _follow(self, positions: dict[int, Position]) -> None:
        retry = TopicPartition(Topics(self._options.name).retry, 0)
        for number, position in positions.items():
            self._sources[number] = retry if number == RETRY else TopicPartition(self._options.input, number)
            self._received[number], self._merge.marks[number] = position.offset, position.mark
            heard = position.heard or (0 if number == RETRY else wall_time())
            self._clock.watch(number, heard, position.mark, wait=number != RETRY)
        self._partitions.follow({self._sources[number]: at.offset for number, at in positions.items()})

    def _end(self, number: int) -> int:
        return self._backlog.get(self._sources[number], 0)

    def _fetch(self) -> list[Fetch]:
        """Leave out the partitions that are far ahead. The one that holds the clock has nothing waiting."""
        share = _WAITING_BYTES / len(self._sources)
        full = {
            source for number, source in self._sources.items() if self._merge.waiting_bytes(number) > share
        }
        fetches = self._partitions.fetch(full, self._lookout.latest.ends)
        for fetch in fetches:
            if self._rebuild and fetch.source == self._sources[RETRY]:
                fetch.records = [record for record in fetch.records if is_to_be_read(record, self._rebuild)]
        return fetches

    def _receive(self, fetch: Fetch, decoded: Decoded) -> None:
        (offsets, reading), number, now = decoded, number_of(fetch.source, self._options), wall_time()
        self._received[number] = fetch.wanted.stop
        if len(offsets):
            arrivals = Arrivals.of(fetch, offsets, reading, partial(self._clock.stamp, number, now=now))
            self._newest = max(self._newest, int(arrivals.marks[-1]))
            self._merge.add(number, arrivals, 4 * sum(map(len, fetch.batches)) + 400 * len(offsets))

    def _note_holdup(self, frontier: tuple[int, int] | None) -> None:
        if frontier is None:
            self._holdup.clear()
            return
        mark, number = frontier
        if mark > NEVER and self._received[number] >= self._lookout.latest.ends.get(self._sources[number], 0):
            self._holdup.note(number, mark, self._newest, self._clock.heard(number))

    def _note_progress(self) -> None:
        """Tell the clock how far each partition is known to have been read."""
        sighting = self._lookout.latest
        if sighting.input_id != self._input_id:  # the old offsets may well exist in the new topic
            raise MissingTopicError(f"the topic {self._options.input} is not the one that was being read")
        self._clock.listen_anew(sighting.contact_since)
        if len(sighting.ends) > len(self._sources) and not self._options.until_end:
            numbers = {number_of(source, self._options) for source in sighting.ends}
            self._follow({number: Position(offset=0) for number in numbers - self._sources.keys()})
        for number, source in self._sources.items():
            if self._options.until_end and self._received[number] >= self._end(number):
                self._clock.end(number)
            self._clock.note_backlog(number, self._received[number] < sighting.ends.get(source, 0))
            for seen in (self._awaited.setdefault(number, sighting), sighting):
                if source in seen.ends and self._received[number] >= seen.ends[source]:
                    self._clock.read_until(number, seen.time)
                    self._awaited.pop(number, None)
