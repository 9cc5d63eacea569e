"""A thread that keeps asking where the input ends.

Its answers tell a silent partition from one with a backlog, give the lag, bring new partitions, and show
whether the brokers are there at all.
"""

import threading
import time
from dataclasses import dataclass

from kafka import KafkaAdminClient, TopicPartition

from basketstream.broker import clients
from basketstream.broker.reading import log_ends
from basketstream.broker.topics import Topics, describe, topic_id
from basketstream.daemon.logs import log
from basketstream.daemon.watchdog import discard, within
from basketstream.events.future import wall_time
from basketstream.options.daemon import RunOptions

# In microseconds.
_CONTACT_LOST_AFTER = 3_000_000  # without an answer
_PRODUCERS_TIMEOUT = 60_000_000  # how long common clients wait for a frozen leader before they try another


@dataclass(frozen=True)
class EndOffsets:
    time: int  # the wall time just before asking
    offsets: dict[TopicPartition, int]
    leaders: dict[int, int]  # the broker of each partition of the input
    input_id: str
    reachable_since: int  # since when producers can have reached every partition; it may lie ahead
    took: int = 0  # from asking to the answer


def sources_of(admin: KafkaAdminClient, options: RunOptions) -> list[TopicPartition]:
    """The partitions that bring events."""
    return _with_retries(options, len(describe(admin, options.input)["partitions"]))


def _with_retries(options: RunOptions, partitions: int) -> list[TopicPartition]:
    inputs = (TopicPartition(options.input, number) for number in range(partitions))
    return [TopicPartition(Topics(options.name).retry, 0), *inputs]


class EndOffsetPoller(threading.Thread):
    def __init__(self, admin: KafkaAdminClient, options: RunOptions, stopping: threading.Event) -> None:
        super().__init__(name="end offsets", daemon=True)
        self._admin: KafkaAdminClient | None = admin
        self._options = options
        self._stopping = stopping
        self._wanted = threading.Event()
        self._answered = threading.Condition()
        self.first = self.latest = self._ask(None)
        self._answered_at = time.monotonic()

    @property
    def silent_for(self) -> float:
        return time.monotonic() - self._answered_at

    def refresh(self) -> None:
        """Ask now, and wait a moment for the answer."""
        asked = wall_time()
        with self._answered:
            self._wanted.set()
            self._answered.wait_for(lambda: self.latest.time >= asked, timeout=0.05)

    def run(self) -> None:
        pause = min(max(self._options.idle.total_seconds() / 4, 0.05), 0.5)
        failing = False
        while not self._stopping.is_set():
            self._wanted.wait(pause)
            self._wanted.clear()
            try:
                answer = within(10, "find the end of the input", lambda: self._ask(self.latest))
            except Exception as error:
                if not failing:
                    log.warning("lost contact with Kafka", error=str(error))
                failing, broken, self._admin = True, self._admin, None
                discard(broken)
                self._stopping.wait(0.5)
                continue
            if failing:
                log.info("contact with Kafka is back")
            with self._answered:
                self.latest, self._answered_at, failing = answer, time.monotonic(), False
                self._answered.notify_all()
        discard(self._admin)

    def _ask(self, last: EndOffsets | None) -> EndOffsets:
        asked = wall_time()
        admin = self._admin = self._admin or clients.admin(self._options)
        topic = describe(admin, self._options.input)
        leaders = {partition["partition_index"]: partition["leader_id"] for partition in topic["partitions"]}
        offsets = log_ends(admin, _with_retries(self._options, len(leaders)))
        now = wall_time()
        since = now if last is None else reachable_since(last, leaders, now)
        return EndOffsets(asked, offsets, leaders, topic_id(topic), since, now - asked)


def reachable_since(last: EndOffsets, leaders: dict[int, int], now: int) -> int:
    # Answers that are all slow are no loss of contact. This span holds the last answer's time and this one's.
    if now - last.time < _CONTACT_LOST_AFTER + 2 * last.took:
        return last.reachable_since
    failed_over = not last.leaders.items() <= leaders.items()
    return max(now, last.reachable_since, last.time + _PRODUCERS_TIMEOUT if failed_over else now)
