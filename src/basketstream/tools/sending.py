"""Sending records, with every acknowledgement checked."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from kafka.errors import KafkaError, KafkaTimeoutError

from basketstream.broker import BrokerError, UnreachableError, clients
from basketstream.broker.errors import explained
from basketstream.events.dead_letters import Header
from basketstream.options.connection import ConnectionOptions

_UNCHECKED = 10_000  # most sends in flight
_PATIENCE = 40  # seconds; longer than the producer tries to deliver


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
    sent, number = 0, -1
    futures: list[Any] = []
    unchecked = min(_UNCHECKED, rate or _UNCHECKED)
    # The broker judges a record's size after compression, so the client should not judge it before.
    producer = clients.producer(options, max_request_size=2**26)

    def flush() -> None:
        nonlocal sent
        # `flush` returns as usual after a failure, and can wait for ever while the broker is down.
        with suppress(KafkaTimeoutError):
            producer.flush(timeout=_PATIENCE)
        unsent = [future for future in futures if not future.succeeded()]
        sent += len(futures) - len(unsent)
        futures.clear()
        if unsent:
            silence = f"could not send to {topic}: Kafka did not answer within {_PATIENCE} s"
            raise unsent[0].exception or UnreachableError(silence)
        report(sent)

    try:
        with explained(f"send to {topic}"):
            started = time.monotonic()
            for number, (value, key, headers, partition) in enumerate(messages):
                if rate and (ahead := started + number / rate - time.monotonic()) > 0.002:
                    time.sleep(ahead)
                futures.append(producer.send(topic, value, key, headers, partition))
                if len(futures) >= unchecked or not number:  # a refusal of the first shows at once
                    flush()
            flush()
    except BrokerError as error:
        raise type(error)(f"{error}; records sent: {sent:,}" if number >= 0 else str(error)) from None
    finally:
        # `close` flushes first, and raises if that times out, as after an interrupt or with the broker down.
        with suppress(KafkaError):
            producer.close(timeout=2)
    return sent
