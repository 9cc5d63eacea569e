"""One instance of the daemon: it stays in the group, and runs a thread for each shard that it is given."""

import gc
import threading
import time
from contextlib import ExitStack

from basketstream.broker import clients
from basketstream.broker.topics import Topics
from basketstream.daemon import outbox
from basketstream.daemon.end_offsets import EndOffsetPoller
from basketstream.daemon.endpoints import listening
from basketstream.daemon.logs import log
from basketstream.daemon.membership import Member
from basketstream.daemon.metrics import Metrics
from basketstream.daemon.provisioning import prepare_topics
from basketstream.daemon.shard import Instance, Shard
from basketstream.daemon.status import ShardStatus
from basketstream.daemon.watchdog import as_fatal, discard, is_transient
from basketstream.models.model import warm_up
from basketstream.news import screening
from basketstream.options.daemon import RunOptions

# All in seconds.
_UNREADY_AFTER = 3  # without an answer from Kafka
_UNHEALTHY_AFTER = 30  # of trouble
_STUCK_AFTER = 300  # in one call to Kafka, far beyond the client's own timeouts
_LAST_COMMIT = 5


class Supervisor:
    def __init__(self, options: RunOptions) -> None:
        self.stopping = threading.Event()
        self.joined = False  # until then there is nothing to clean up
        self._options = options
        self._poller: EndOffsetPoller | None = None
        self._member: Member | None = None
        self._shards: dict[int, Shard] = {}
        self._owned: frozenset[int] | None = None
        self._in_group_at = time.monotonic()
        self.metrics = Metrics(
            self._statuses, lambda: self._poller.latest if self._poller else None, self.unhealthy
        )

    def run(self) -> None:
        """Until `stopping` is set, or every shard has finished. Raises what starting over cannot mend."""
        options = self._options
        with ExitStack() as stack:
            if options.listen:
                checks = {"/healthz": self.unhealthy, "/readyz": self.unready}
                stack.enter_context(listening(options.listen, self.metrics.registry, checks))
            stack.callback(self.stopping.set)
            admin = clients.admin(options)
            try:
                shards = prepare_topics(admin, options)
                self._poller = EndOffsetPoller(admin, options, self.stopping)
            except BaseException:
                discard(admin)
                raise
            self._poller.start()
            log.info("loading the mining kernels; the first start ever compiles them")
            warm_up(options.mining)  # before joining, so that a standby takes over at full speed
            outbox.warm_up()
            screening.warm_up()
            gc.freeze()  # or each full collection would walk the libraries, and hold up a window
            instance = Instance(options, shards, self._poller, self.metrics, self._member_id)
            log.info("joining", name=options.name, input=options.input, shards=shards)
            self.joined, self._in_group_at = True, time.monotonic()
            stack.callback(self._leave)
            while not self.stopping.is_set() and not self._finished():
                self._stay_in_group()
                self._tend(instance)

    def unhealthy(self) -> list[str]:
        """What has been wrong for so long that someone should look."""
        return self._problems(_UNHEALTHY_AFTER) if self.joined else []

    def unready(self) -> list[str]:
        """Why this instance is neither working nor standing by."""
        if self._owned is None:
            return ["starting"]
        waiting = [f"shard {shard} is restoring" for shard, s in self._statuses().items() if not s.working]
        return self._problems(_UNREADY_AFTER) + waiting

    def _problems(self, after: float) -> list[str]:
        assert self._poller
        now = time.monotonic()
        waits = {
            "Kafka has not answered": self._poller.silent_for,
            "not in the group": now - self._in_group_at,
        }
        for shard, status in self._statuses().items():
            waits[f"shard {shard} has been unable to go on"] = now - (status.trouble_since or now)
            if status.hung_for > _STUCK_AFTER / 2:
                waits[f"shard {shard} has shown no life"] = status.hung_for
        return [f"{what} for {seconds:.0f} s" for what, seconds in waits.items() if seconds > after]

    def _statuses(self) -> dict[int, ShardStatus]:
        return {number: shard.status for number, shard in self._shards.copy().items()}

    def _member_id(self) -> str:
        member = self._member
        return member.id if member else ""

    def _finished(self) -> bool:
        return bool(self._shards) and all(status.finished for status in self._statuses().values())

    def _stay_in_group(self) -> None:
        try:
            self._member = self._member or Member(self._options)
            self._member.poll()
            if self._member.id:
                self._in_group_at = time.monotonic()
        except Exception as error:
            if not is_transient(error):
                group = Topics(self._options.name).shards_group
                raise as_fatal(error, f"join the group {group}") from error
            log.warning("joining the group anew", error=str(error))
            member, self._member = self._member, None
            if member:
                member.close()
            self.stopping.wait(0.5)

    def _tend(self, instance: Instance) -> None:
        owned = self._member.shards if self._member else None
        if owned is not None and owned != self._owned:
            log.info("assigned" if owned else "standing by", shards=sorted(owned))
        wanted = (self._owned or frozenset()) if owned is None else owned
        for number, shard in self._shards.copy().items():
            if shard.failure:
                raise shard.failure
            if stuck := shard.status.hung_for > _STUCK_AFTER:
                log.error("giving up a shard's thread, which is stuck", shard=number)
            if stuck or number not in wanted:
                self._shards.pop(number).status.stopping.set()
        for number in wanted - self._shards.keys():
            self._shards[number] = Shard(number, instance)
            self._shards[number].start()
        self._owned = self._owned if owned is None else owned

    def _leave(self) -> None:
        """Commit what has been read, then leave the group, so that a standby need not wait for a timeout."""
        for status in self._statuses().values():
            status.stopping.set()
        deadline = time.monotonic() + _LAST_COMMIT
        for shard in self._shards.values():
            shard.join(max(deadline - time.monotonic(), 0))
        if self._member:
            self._member.close()
