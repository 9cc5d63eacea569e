"""A thread that keeps asking where the input ends.

Its answers tell a silent partition from one with a backlog, give the lag, bring new partitions, and show
whether the brokers are there at all. No shard has to wait for them.
"""

import threading
import time
from dataclasses import dataclass

from kafka import KafkaAdminClient, TopicPartition

from basketstream.broker import clients
from basketstream.broker.reading import log_ends
from basketstream.broker.topics import Topics, describe, partitions_of
from basketstream.daemon.logs import log
from basketstream.daemon.watchdog import discard, wall_time, within
from basketstream.options.daemon import RunOptions

_CONTACT_LOST_AFTER = 3_000_000  # microseconds without an answer


@dataclass(frozen=True)
class Sighting:
    time: int  # the wall time just before asking
    ends: dict[TopicPartition, int]
    input_id: str
    contact_since: int  # since when the answers have come without a break; 0 if there never was one


def sources_of(admin: KafkaAdminClient, options: RunOptions) -> list[TopicPartition]:
    """The partitions that bring events."""
    return [TopicPartition(Topics(options.name).retry, 0), *partitions_of(admin, options.input)]


def input_id(admin: KafkaAdminClient, options: RunOptions) -> str:
    """It changes when the topic is deleted and created again."""
    return str(describe(admin, options.input).get("topic_id"))


class Lookout(threading.Thread):
    def __init__(self, admin: KafkaAdminClient, options: RunOptions, stopping: threading.Event) -> None:
        super().__init__(name="lookout", daemon=True)
        self._admin: KafkaAdminClient | None = admin
        self._options = options
        self._stopping = stopping
        self.first = self.latest = Sighting(wall_time(), *self._look(), contact_since=0)
        self._answered = time.monotonic()

    @property
    def silent_for(self) -> float:
        return time.monotonic() - self._answered

    def run(self) -> None:
        pause = min(max(self._options.idle.total_seconds() / 4, 0.05), 0.5)
        failing = False
        while not self._stopping.wait(1 if failing else pause):
            asked = wall_time()
            try:
                seen = within(10, "find the end of the input", self._look)
            except Exception as error:
                if not failing:
                    log.warning("lost contact with Kafka", error=str(error))
                failing, broken, self._admin = True, self._admin, None
                discard(broken)
                continue
            if failing:
                log.info("contact with Kafka is back")
            unbroken = not failing and wall_time() - self.latest.time < _CONTACT_LOST_AFTER
            self.latest = Sighting(asked, *seen, self.latest.contact_since if unbroken else wall_time())
            self._answered, failing = time.monotonic(), False
        discard(self._admin)

    def _look(self) -> tuple[dict[TopicPartition, int], str]:
        admin = self._admin = self._admin or clients.admin(self._options)
        return log_ends(admin, sources_of(admin, self._options)), input_id(admin, self._options)
