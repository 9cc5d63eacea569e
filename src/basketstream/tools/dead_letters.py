"""Listing dead letters, and sending them through again."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any

from basketstream.broker import MissingTopicError, clients
from basketstream.broker.reading import log_ends, read_to_end, stable_ends
from basketstream.broker.topics import Topics, partitions_of
from basketstream.events.dead_letters import REBUILD, RETRY_OF, headers_of, origin, retry_record
from basketstream.options.connection import ConnectionOptions
from basketstream.tools.sending import Message, send


def listed(options: ConnectionOptions, reasons: Collection[str]) -> Iterator[tuple[Any, bool]]:
    """Each dead letter with one of these reasons (with none: all), and whether it has been retried.

    Those from before the last rebuild are left out.
    The retry topic shows what has been retried, since a copy stays there longer than its dead letter does.
    """
    topics = Topics(options.name)
    retried, rebuild = set(), None
    for headers in map(headers_of, _records(options, topics.retry)):
        retried.add(headers.get(RETRY_OF))
        rebuild = headers.get(REBUILD, rebuild)
    for letter in _records(options, topics.dead):
        headers = headers_of(letter)
        if rebuild in (None, headers.get(REBUILD)) and (not reasons or headers.get("reason") in reasons):
            yield letter, origin(letter) in retried


def retry(options: ConnectionOptions, reasons: Collection[str]) -> Counter[str]:
    """Send each letter once. Returns how many were `sent`, `retried` before, or `truncated`."""
    outcomes: Counter[str] = Counter()

    def messages() -> Iterator[Message]:
        for letter, retried in listed(options, reasons):
            outcome = "retried" if retried else "truncated" if "truncated" in headers_of(letter) else "sent"
            outcomes[outcome] += 1
            if outcome == "sent":
                key, value, headers = retry_record(letter)
                yield Message(value, key, headers)

    send(options, Topics(options.name).retry, messages())
    return outcomes


def _records(options: ConnectionOptions, topic: str) -> Iterator[Any]:
    """Up to the present end and no further: a letter that fails again must wait for the next retry."""
    with closing(clients.admin(options)) as admin, closing(clients.consumer(options)) as consumer:
        try:
            partitions = partitions_of(admin, topic)
        except MissingTopicError as error:
            raise MissingTopicError(f"{error}: check name, and that `basketstream run` has started") from None
        # A transaction that a dead daemon has left open hides no letters, but may hide retried ones.
        is_dead = topic == Topics(options.name).dead
        ends = stable_ends(admin, consumer, partitions) if is_dead else log_ends(admin, partitions)
        for batch in read_to_end(admin, consumer, partitions, ends=ends):
            yield from (record for record in batch if record.offset < ends[topic, record.partition])
