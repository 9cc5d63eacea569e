"""A shard at work: events in, windows out, and one transaction for all that has changed since the last."""

import time
from collections.abc import Iterator
from math import inf

from kafka import KafkaConsumer

from basketstream.broker.topics import Topics
from basketstream.daemon.checkpoint import KEY
from basketstream.daemon.decoding import Decoding
from basketstream.daemon.end_offsets import EndOffsetPoller
from basketstream.daemon.logs import log
from basketstream.daemon.metrics import Metrics
from basketstream.daemon.outbox import Outbox
from basketstream.daemon.report import Report
from basketstream.daemon.restore import Restored
from basketstream.daemon.source import Source
from basketstream.daemon.status import ShardStatus
from basketstream.daemon.writer import Writer
from basketstream.options.daemon import RunOptions
from basketstream.outputs.update import Update

_COMMIT_RECORDS = 50_000  # while catching up, windows share a transaction up to this size


class Work:
    def __init__(
        self,
        shard: int,
        restored: Restored,
        consumer: KafkaConsumer,
        writer: Writer,
        poller: EndOffsetPoller,
        metrics: Metrics,
        status: ShardStatus,
        options: RunOptions,
    ) -> None:
        self._shard = shard
        self._checkpoint, self._pipeline, self._state = restored
        self._writer = writer
        self._status = status
        self._interval = options.commit_interval.total_seconds()
        self._until_end = options.until_end
        self._decoding = Decoding(options, self._checkpoint.mapping_stats, status)
        self._source = Source(consumer, self._checkpoint, self._decoding, poller, options)
        self._outbox = Outbox(Topics(options.name), shard)
        # When to commit the group's offsets: inf while they are current. The last owner's may be behind.
        self._offsets_due = time.monotonic() + self._interval
        self._clock = self._checkpoint.clock
        self._report = Report(shard, self._pipeline, metrics, status)
        self._report.stands_at(self._checkpoint)
        status.offsets = self._source.offsets()

    def run(self) -> None:
        """Until told to stop, or to the end with `until_end`."""
        source, pipeline, stopping = self._source, self._pipeline, self._status.stopping
        if pipeline.rebuilding:
            log.info("rebuilding; the old rules stand until the new window has caught up", shard=self._shard)
        self._publish(pipeline.advance(self._clock))  # the last owner may have stopped between two windows
        while not stopping.is_set():
            self._take_events()
            if source.input_drained:
                self._decoding.check_mapping(at_end=True)
            if source.time is not None:
                self._clock = source.time if self._clock is None else max(source.time, self._clock)
            self._publish(pipeline.advance(self._clock))
            if self._until_end and source.drained:
                self._publish(pipeline.finish())
                self._end_rebuild()
                break
            if pipeline.rebuilding and source.has_caught_up():
                self._end_rebuild()
            if self._outbox.windows and not source.behind:
                self._commit(with_offsets=time.monotonic() > self._offsets_due)
            elif self._is_due():
                self._commit()
            if self._status.trouble_since and source.drained and source.offsets() == self._status.offsets:
                self._status.trouble_since = None  # there is nothing left to fail at
        self._commit()
        self._status.finished = not stopping.is_set()

    def close(self) -> None:
        self._decoding.close()

    def _take_events(self) -> None:
        with self._status.watched():
            polled = self._source.poll(self._pipeline.slides.open_until)
        if not polled:
            return
        arrivals, clocks = polled
        late = self._pipeline.push(arrivals.events, clocks)
        if self._shard == 0:  # every shard reads every event, and one speaks for them
            self._outbox.skipped += arrivals.skipped()
            for refusal in arrivals.refused(late):
                self._outbox.add_dead_letter(*refusal, self._checkpoint.rebuild)

    def _publish(self, updates: Iterator[Update], *, may_commit: bool = True) -> None:
        started = time.monotonic()
        for update in updates:
            self._report.closed(update, time.monotonic() - started)
            self._outbox.add_window(update)
            if may_commit:
                # A commit here stores open slides that must be stored again once they close, so wait longer.
                if self._is_due(intervals=2):
                    self._commit()
                if self._status.stopping.is_set():
                    return
            started = time.monotonic()

    def _end_rebuild(self) -> None:
        """Replace all the old rules in one transaction, however large, once a slide has brought events."""
        if self._pipeline.rebuilding and self._pipeline.slides.store.log.stop:
            log.info("caught up; replacing the old rules", shard=self._shard)
            self._publish(self._pipeline.end_rebuild(), may_commit=False)
            self._commit()

    def _is_due(self, intervals: int = 1) -> bool:
        return self._outbox.age > intervals * self._interval or len(self._outbox) > _COMMIT_RECORDS

    def _commit(self, *, with_offsets: bool = True) -> None:
        """Commit the outbox, the state and the checkpoint, which is what a restart goes on from.

        `with_offsets` adds the consumer group's offsets, which only show the lag. They take two more
        requests, so a live window leaves them to a later commit.
        """
        outbox, offsets, status = self._outbox, self._source.offsets(), self._status
        if self._decoding.mapping.undecided:
            return
        outbox.add_state(self._state.changes())
        has_progressed = bool(outbox) or offsets != status.offsets
        if has_progressed or self._offsets_due < inf:
            self._checkpoint = self._checkpoint.model_copy(
                update={
                    "positions": self._source.positions(),
                    "clock": self._clock,
                    "mapping_stats": self._decoding.mapping.stats,
                    "published_at": time.time() if outbox.windows else self._checkpoint.published_at,
                }
            )
            outbox.add_state({KEY: self._checkpoint.model_dump_json().encode()})
            log.debug("committing", shard=self._shard, records=len(outbox))
            started = time.monotonic()
            self._writer.commit(outbox, offsets if with_offsets and self._shard == 0 else {})
            self._offsets_due = inf if with_offsets else min(self._offsets_due, started + self._interval)
            if has_progressed:
                status.trouble_since = None
            self._report.committed(outbox, time.monotonic() - started)
            self._report.stands_at(self._checkpoint)
            status.offsets = offsets
        self._outbox = Outbox(outbox.topics, self._shard)
