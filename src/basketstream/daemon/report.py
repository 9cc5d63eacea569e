"""What a working shard tells the outside: its metrics, and its lines in the log."""

from collections import Counter

from basketstream.daemon.checkpoint import Checkpoint
from basketstream.daemon.logs import log
from basketstream.daemon.metrics import Metrics
from basketstream.daemon.outbox import Outbox
from basketstream.daemon.status import ShardStatus
from basketstream.outputs.update import Update
from basketstream.pipeline import Pipeline
from basketstream.windows.slides import CUT_SHORT


class Report:
    def __init__(self, shard: int, pipeline: Pipeline, metrics: Metrics, status: ShardStatus) -> None:
        self._shard = shard
        self._pipeline = pipeline
        self._metrics = metrics
        self._status = status
        self._tally = Counter(pipeline.tally)  # as last committed
        self._over_budget = {name for name, last in pipeline.budget.uses.items() if last.over_budget}
        self._cut_short = 0
        self._slide_time = metrics.slide_time.labels(shard)
        metrics.start_at_zero(shard)

    def closed(self, update: Update, seconds: float) -> None:
        self._slide_time.observe(seconds)
        which = {"model": update.model, "window": update.window}
        if update.over_budget and update.model not in self._over_budget:
            self._over_budget.add(update.model)
            log.warning("over memory_budget; counts are raised", **which, min_counts=update.min_counts)
        elif not update.over_budget and update.model in self._over_budget:
            self._over_budget.remove(update.model)
            log.info("within memory_budget again", **which)

    def committed(self, outbox: Outbox, seconds: float) -> None:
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
        metrics.commit_time.labels(shard).observe(seconds)
        if outbox.dead:
            log.warning("events refused", shard=shard, topic=outbox.topics.dead, reasons=outbox.dead)
        write = log.info if outbox.windows else log.debug
        write("committed", shard=shard, windows=outbox.windows, **outbox.changes, events=outcomes)

    def stands_at(self, checkpoint: Checkpoint) -> None:
        """Set the gauges, after a restore or a commit."""
        pipeline, status = self._pipeline, self._status
        if pipeline.unmodelled and not status.gauges.get("unmodelled_segments"):
            log.warning("some segments have no model; raise max_models", segments=pipeline.unmodelled)
        if pipeline.slides.cut_short > self._cut_short:
            self._cut_short = pipeline.slides.cut_short
            log.warning(CUT_SHORT, shard=self._shard)
        status.published_at = checkpoint.published_at
        status.gauges = {
            "baskets": pipeline.baskets,
            "waiting_events": pipeline.waiting,
            "rules": sum(model.rule_count for model in pipeline.models.values()),
            "models": len(pipeline.models),
            "over_budget_models": len(self._over_budget),
            "unmodelled_segments": pipeline.unmodelled,
            "model_bytes": pipeline.nbytes,
        } | ({} if checkpoint.clock is None else {"clock_seconds": checkpoint.clock / 1e6})
