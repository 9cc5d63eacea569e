"""Sending records, with every acknowledgement checked."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from basketstream.broker import BrokerError, clients
from basketstream.broker.errors import explained
from basketstream.events.dead import Header
from basketstream.options.connection import ConnectionOptions

_UNCHECKED = 10_000  # most sends in flight


class Message(NamedTuple):
    value: bytes | None
    key: bytes | None = None
    headers: list[Header] | None = None
    partition: int = 0


def send(
    options: ConnectionOptions,
    topic: str,
    messages: Iterable[Message],
    rate: float | None = None,
    report: Callable[[int], None] = lambda sent: None,
) -> int:
    """Send in order, and return how many. Stops at the first that Kafka does not take."""
    sent, begun = 0, set()
    futures: list[Any] = []
    unchecked = min(_UNCHECKED, rate or _UNCHECKED)
    # The broker judges a record's size after compression, so the client should not judge it before.
    producer = clients.producer(options, max_request_size=2**26)

    def settle() -> None:
        nonlocal sent
        producer.flush()  # it returns as usual after a failure
        failures = [future.exception for future in futures if future.failed()]
        sent += len(futures) - len(failures)
        futures.clear()
        if failures:
            raise failures[0]
        report(sent)

    try:
        with explained(f"send to {topic}"):
            started = time.monotonic()
            for number, (value, key, headers, partition) in enumerate(messages):
                if rate and (ahead := started + number / rate - time.monotonic()) > 0.002:
                    time.sleep(ahead)
                futures.append(producer.send(topic, value, key, headers, partition))
                # A running daemon does not wait for an idle partition. So each gets its first record
                # before any gets a large batch, which would make the others' events late.
                if len(futures) >= unchecked or partition not in begun:
                    begun.add(partition)
                    settle()
            settle()
    except BrokerError as error:
        raise type(error)(f"{error}; records sent: {sent:,}") from None
    finally:
        producer.close(timeout=0)
    return sent
