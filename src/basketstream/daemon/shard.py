"""A shard's thread, and the one recovery path: claim, fence, restore, work. On any doubt, start over."""

import gc
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from basketstream.broker import clients
from basketstream.daemon.end_offsets import EndOffsetPoller
from basketstream.daemon.logs import log
from basketstream.daemon.membership import owner_of
from basketstream.daemon.metrics import Metrics
from basketstream.daemon.partitions import CONSUMER_SETTINGS
from basketstream.daemon.restore import restore
from basketstream.daemon.status import ShardStatus, StoppedError
from basketstream.daemon.watchdog import as_fatal, discard, is_transient, within
from basketstream.daemon.work import Work
from basketstream.daemon.writer import Writer
from basketstream.errors import BasketstreamError
from basketstream.options.daemon import RunOptions


@dataclass(frozen=True)
class Instance:
    """What the shards of one process share."""

    options: RunOptions
    shards: int
    poller: EndOffsetPoller
    metrics: Metrics
    member_id: Callable[[], str]


class Shard(threading.Thread):
    def __init__(self, number: int, instance: Instance) -> None:
        super().__init__(name=f"shard-{number}", daemon=True)
        self.number = number
        self.status = ShardStatus()
        self.failure: BasketstreamError | None = None  # one that starting over cannot mend
        self._instance = instance

    def run(self) -> None:
        status = self.status
        while not (status.stopping.is_set() or status.finished or self.failure):
            try:
                self._own()
            except StoppedError:
                pass
            except Exception as error:
                self._fail(error)
            status.working = False
            gc.collect()  # the old window must go before the next one is loaded

    def _own(self) -> None:
        instance, options, status = self._instance, self._instance.options, self.status
        with ExitStack() as stack:
            stack.callback(discard, admin := clients.admin(options))
            # Fencing on an old belief would stop a successor, which would then fence back.
            owner = partial(owner_of, admin, options.name, self.number)
            while within(20, "find the shard's owner", owner) != instance.member_id():
                status.wait(0.2)
            started = time.monotonic()
            stack.callback((writer := Writer(options, self.number)).close)
            log.info("restoring", shard=self.number)
            stack.callback(discard, consumer := clients.consumer(options, **CONSUMER_SETTINGS))
            restored = restore(admin, consumer, options, self.number, instance.shards, status)
            work = Work(
                self.number,
                restored,
                consumer,
                writer,
                instance.poller,
                instance.metrics,
                status,
                options,
            )
            stack.callback(work.close)
            seconds = round(time.monotonic() - started, 3)
            log.info("restored", shard=self.number, baskets=restored.pipeline.baskets, seconds=seconds)
            status.working = True
            work.run()

    def _fail(self, error: Exception) -> None:
        self.status.working = False
        if is_transient(error):
            self.status.trouble()
            self._instance.metrics.recoveries.labels(self.number).inc()
            log.warning("starting over from Kafka", shard=self.number, error=str(error))
            self.status.stopping.wait(0.5)
        else:
            self.failure = as_fatal(error, f"go on with shard {self.number}")
