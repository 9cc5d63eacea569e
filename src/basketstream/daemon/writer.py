"""A shard's transactions. Opening a writer fences the shard's last owner and aborts what it left open.

After any failure the client cannot be trusted with another transaction: it may commit the next one with
records missing, or with the failed one's offsets. So the caller closes the writer and restores.
"""

import time
from collections.abc import Sequence
from functools import partial

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import InvalidTransactionTimeoutError, KafkaError, KafkaTimeoutError

from basketstream.broker import BrokerError, UnreachableError, clients
from basketstream.broker.internals.producing import (
    Outgoing,
    add_partitions,
    close_at_once,
    first_failure,
    send_all,
)
from basketstream.daemon.outbox import Outbox
from basketstream.daemon.watchdog import within
from basketstream.options.connection import ConnectionOptions

# In seconds. A transaction's timeout is fixed before its size is known, so the writer takes the longest that
# the brokers allow. That delays no takeover, since a successor aborts the transaction at once.
_TRANSACTION_TIMEOUTS = (900, 600, 300, 120, 60, 30, 10)
_PATIENCE = 20  # for each step of a transaction
_BATCH_BYTES = 950_000  # large, to save round trips, but within the million bytes that our topics allow


class Writer:
    def __init__(self, options: ConnectionOptions, shard: int) -> None:
        self._group = options.name
        self._producer = _fencing_producer(options, f"{options.name}.shard-{shard}")

    def commit(self, records: Outbox | Sequence[Outgoing], offsets: dict[TopicPartition, int]) -> None:
        """All or nothing. The offsets are only for Kafka's tools to show."""
        producer, started = self._producer, time.monotonic()
        try:
            producer.begin_transaction()
            add_partitions(producer, records.partitions if isinstance(records, Outbox) else ())
            send_all(producer, records, _PATIENCE)
            within(_PATIENCE, "commit a transaction", partial(self._finish, offsets))
        except KafkaError as error:
            if time.monotonic() - started > (timeout := producer.config["transaction_timeout_ms"] / 1000):
                raise UnreachableError(
                    f"a transaction of {len(records):,} records took over {timeout:g} s; publish fewer "
                    "rules, or raise the brokers' transaction.max.timeout.ms and transaction_timeout_ms"
                ) from error
            raise first_failure(producer) or error from None

    def close(self) -> None:
        close_at_once(self._producer)

    def _finish(self, offsets: dict[TopicPartition, int]) -> None:
        if offsets:
            committed = {source: OffsetAndMetadata(offset, "", -1) for source, offset in offsets.items()}
            self._producer.send_offsets_to_transaction(committed, self._group)
        self._producer.commit_transaction()


def _fencing_producer(options: ConnectionOptions, name: str) -> KafkaProducer:
    for seconds in _TRANSACTION_TIMEOUTS:
        if producer := transactional_producer(options, name, 1000 * seconds):
            return producer
    refused = options.client.get("transaction_timeout_ms", 1000 * seconds)
    raise BrokerError(f"transaction_timeout_ms of {refused} is over the brokers' transaction.max.timeout.ms")


def transactional_producer(
    options: ConnectionOptions, name: str, timeout_ms: int, patience: float = 30
) -> KafkaProducer | None:
    """It has fenced any other of that name. None if the brokers allow no transaction to last so long."""
    producer = clients.producer(
        options, transactional_id=name, transaction_timeout_ms=timeout_ms, batch_size=_BATCH_BYTES
    )
    try:
        within(patience, "start transactions", producer.init_transactions)
        return producer
    except BaseException as error:
        close_at_once(producer)
        if isinstance(error, UnreachableError | KafkaTimeoutError):  # either side may give up first
            raise UnreachableError(
                "could not start transactions in time; exactly-once needs them, and they need as many live "
                "brokers as transaction.state.log.replication.factor"
            ) from None
        if InvalidTransactionTimeoutError.__name__ not in str(error):  # the client keeps it only as text
            raise
    return None
