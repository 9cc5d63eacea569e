"""A shard at work: events in, windows out, and one transaction for all that has changed since the last."""

import time
from collections import Counter
from collections.abc import Iterator

from kafka import KafkaConsumer

from basketstream.broker.topics import Topics
from basketstream.changes.update import Update
from basketstream.daemon.checkpoint import KEY
from basketstream.daemon.decoding import Decoding
from basketstream.daemon.logs import log
from basketstream.daemon.lookout import Lookout
from basketstream.daemon.metrics import Metrics
from basketstream.daemon.outbox import Outbox
from basketstream.daemon.restore import Restored
from basketstream.daemon.source import Source
from basketstream.daemon.status import Status
from basketstream.daemon.writer import Writer
from basketstream.options.daemon import RunOptions
from basketstream.windows.slides import CUT_SHORT

_COMMIT_RECORDS = 50_000  # while catching up, windows share a transaction up to this size


class Work:
    def __init__(
        self,
        shard: int,
        restored: Restored,
        consumer: KafkaConsumer,
        writer: Writer,
        lookout: Lookout,
        metrics: Metrics,
        status: Status,
        options: RunOptions,
    ) -> None:
        self._shard = shard
        self._checkpoint, self._pipeline, self._state = restored
        self._writer = writer
        self._metrics = metrics
        self._status = status
        self._topics = Topics(options.name)
        self._interval = options.commit_interval.total_seconds()
        self._until_end = options.until_end
        self._decoding = Decoding(options, self._checkpoint.trial, status)
        self._guard = self._decoding.guard
        self._source = Source(consumer, self._checkpoint, self._decoding, lookout, options)
        self._outbox = Outbox(self._topics, shard)
        self._clock = self._checkpoint.clock
        self._tally = Counter(self._pipeline.tally)  # as last committed
        self._stale: set[str] = set()
        self._cut_short = 0
        self._slide_time = metrics.slide_time.labels(shard)
        self._show()

    def run(self) -> None:
        """Until told to stop, or to the end with `until_end`."""
        source, pipeline, stopping = self._source, self._pipeline, self._status.stopping
        self._publish(pipeline.advance(self._clock))  # the last owner may have stopped between two windows
        while not stopping.is_set():
            self._status.beat = time.monotonic()
            self._take_events()
            if source.input_drained:
                self._guard.at_end()
            if (now := source.time(pipeline.open_until)) is not None:
                self._clock = now if self._clock is None else max(now, self._clock)
            self._publish(pipeline.advance(self._clock))
            if self._until_end and source.drained:
                self._publish(pipeline.finish())
                break
            if self._is_due() or (self._outbox.windows and not source.behind):
                self._commit()
            if self._status.trouble_since and source.drained and source.offsets() == self._status.offsets:
                self._status.trouble_since = None  # there is nothing left to fail at
        self._commit()
        self._status.finished = not stopping.is_set()

    def close(self) -> None:
        self._decoding.close()

    def _take_events(self) -> None:
        if not (polled := self._source.poll()):
            return
        arrivals, clocks = polled
        late = self._pipeline.push(arrivals.events, clocks)
        if self._shard == 0:  # every shard reads every event, and one speaks for them
            self._outbox.skipped += arrivals.skipped()
            for refusal in arrivals.refused(late):
                self._outbox.add_dead_letter(*refusal, self._checkpoint.rebuild)

    def _publish(self, updates: Iterator[Update]) -> None:
        started = time.monotonic()
        for update in updates:
            self._slide_time.observe(time.monotonic() - started)
            self._outbox.add_window(update)
            self._note_budget(update)
            if self._is_due(patience=2):  # sooner would store slides that are about to close twice
                self._commit()
            if self._status.stopping.is_set():
                return
            started = self._status.beat = time.monotonic()

    def _note_budget(self, update: Update) -> None:
        if update.stale and update.model not in self._stale:
            self._stale.add(update.model)
            log.warning(
                "over memory_budget; the last good rules stand", model=update.model, window=update.window
            )
        elif not update.stale and update.model in self._stale:
            self._stale.remove(update.model)
            log.info("within memory_budget again", model=update.model, window=update.window)

    def _is_due(self, patience: int = 1) -> bool:
        return self._outbox.age > patience * self._interval or len(self._outbox.records) > _COMMIT_RECORDS

    def _commit(self) -> None:
        outbox, offsets, status = self._outbox, self._source.offsets(), self._status
        if self._guard.undecided:
            return
        outbox.add_state(self._state.changes())
        if outbox.records or offsets != status.offsets:
            self._checkpoint = self._checkpoint.model_copy(
                update={
                    "positions": self._source.positions(),
                    "clock": self._clock,
                    "trial": self._guard.trial,
                    "published_at": time.time() if outbox.windows else self._checkpoint.published_at,
                }
            )
            outbox.add_state({KEY: self._checkpoint.model_dump_json().encode()})
            status.largest_transaction = max(status.largest_transaction, len(outbox.records))
            log.debug("committing", shard=self._shard, records=len(outbox.records))
            with self._metrics.commit_time.labels(self._shard).time():
                self._writer.commit(outbox.records, offsets if self._shard == 0 else {})
            status.trouble_since = None
            self._count(outbox)
            self._show()
        self._outbox = Outbox(self._topics, self._shard)

    def _count(self, outbox: Outbox) -> None:
        metrics, shard, tally = self._metrics, self._shard, Counter(self._pipeline.tally)
        outcomes = tally - self._tally + Counter(skipped=outbox.skipped, dead_letter=outbox.dead.total())
        self._tally = tally
        del outcomes["late"]  # they are among the dead letters
        for counter, counts in (
            (metrics.events, outcomes),
            (metrics.dead_letters, outbox.dead),
            (metrics.changes, outbox.changes),
        ):
            for label, count in counts.items():
                counter.labels(shard, label).inc(count)
        metrics.windows.labels(shard).inc(outbox.windows)
        if outbox.dead:
            log.warning("events refused", shard=shard, topic=self._topics.dead, reasons=outbox.dead)
        report = log.info if outbox.windows else log.debug
        report("committed", shard=shard, windows=outbox.windows, **outbox.changes, events=outcomes)

    def _show(self) -> None:
        pipeline, status = self._pipeline, self._status
        if pipeline.unmodelled and not status.gauges.get("unmodelled_segments"):
            log.warning("some segments have no model; raise max_models", segments=pipeline.unmodelled)
        if pipeline.slides.cut_short > self._cut_short:
            self._cut_short = pipeline.slides.cut_short
            log.warning(CUT_SHORT, shard=self._shard)
        status.offsets, status.published_at = self._source.offsets(), self._checkpoint.published_at
        status.gauges = {
            "baskets": pipeline.baskets,
            "waiting_events": pipeline.waiting,
            "rules": sum(model.rule_count for model in pipeline.models.values()),
            "models": len(pipeline.models),
            "stale_models": len(self._stale),
            "unmodelled_segments": pipeline.unmodelled,
            "model_bytes": pipeline.nbytes,
        } | ({} if self._clock is None else {"clock_seconds": self._clock / 1e6})
