"""What a shard's thread shares with the rest: its health, its figures, and the order to stop."""

import threading
import time
from dataclasses import dataclass, field

from kafka import TopicPartition


class StoppedError(Exception):
    """The shard was told to stop."""


@dataclass
class Status:
    stopping: threading.Event = field(default_factory=threading.Event)
    working: bool = False  # restored, and reading the input
    finished: bool = False  # with `until_end`
    beat: float = field(default_factory=time.monotonic)  # when its thread last showed life
    trouble_since: float | None = None  # since when it has been unable to get on
    offsets: dict[TopicPartition, int] = field(default_factory=dict)  # committed
    published_at: float | None = None
    largest_transaction: int = 0  # in records
    gauges: dict[str, float] = field(default_factory=dict)

    def trouble(self) -> None:
        self.trouble_since = self.trouble_since or time.monotonic()

    def check(self) -> None:
        """Show life, and leave if told to stop."""
        self.beat = time.monotonic()
        if self.stopping.is_set():
            raise StoppedError

    def wait(self, seconds: float) -> None:
        self.stopping.wait(seconds)
        self.check()
