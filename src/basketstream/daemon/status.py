"""What a shard's thread shares with the rest: its health, its figures, and the order to stop."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from kafka import TopicPartition


class StoppedError(Exception):
    """The shard was told to stop."""


@dataclass
class ShardStatus:
    stopping: threading.Event = field(default_factory=threading.Event)
    working: bool = False  # restored, and reading the input
    finished: bool = False  # with `until_end`
    waiting_since: float | None = None  # since when its thread has been in a call that may hang
    trouble_since: float | None = None  # since when it has been unable to get on
    offsets: dict[TopicPartition, int] = field(default_factory=dict)  # committed
    published_at: float | None = None
    gauges: dict[str, float] = field(default_factory=dict)

    def trouble(self) -> None:
        self.trouble_since = self.trouble_since or time.monotonic()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """For calls that may hang. Mining stays outside: it takes as long as it takes."""
        self.waiting_since = time.monotonic()
        try:
            yield
        finally:
            self.waiting_since = None

    @property
    def hung_for(self) -> float:
        return time.monotonic() - since if (since := self.waiting_since) else 0

    def check(self) -> None:
        """Show life, and leave if told to stop."""
        self.waiting_since = self.waiting_since and time.monotonic()
        if self.stopping.is_set():
            raise StoppedError

    def wait(self, seconds: float) -> None:
        self.stopping.wait(seconds)
        self.check()
