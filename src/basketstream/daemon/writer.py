"""A shard's transactions. Opening a writer fences the shard's last owner and aborts what it left open.

After any failure the client cannot be trusted with another transaction: it may commit the next one with
records missing, or with the failed one's offsets. So the caller closes the writer and restores.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError

from basketstream.broker import clients
from basketstream.daemon.send import Outgoing, send_all
from basketstream.daemon.watchdog import within
from basketstream.options.connection import ConnectionOptions

_SLOWEST_SENDING = 10_000  # records a second
_LONGEST_TRANSACTION = 900  # seconds; brokers refuse more by default


class Writer:
    def __init__(self, options: ConnectionOptions, shard: int, largest: int = 0) -> None:
        """`largest` is the most records that a transaction has been seen to need."""
        self._group = options.name
        timeout = min(60 + largest // _SLOWEST_SENDING, _LONGEST_TRANSACTION)
        self._producer = clients.producer(
            options, transactional_id=f"{options.name}.shard-{shard}", transaction_timeout_ms=timeout * 1000
        )
        try:
            within(30, "fence the shard's last owner", self._producer.init_transactions)
        except BaseException:
            self.close()
            raise

    def commit(self, records: Sequence[Outgoing], offsets: dict[TopicPartition, int]) -> None:
        """All or nothing. The offsets are only for Kafka's tools to show."""
        seconds = 20 + len(records) / _SLOWEST_SENDING
        try:
            within(seconds, "commit a transaction", partial(self._commit, records, offsets))
        except KafkaError as error:  # it often says only that an earlier request failed
            raise self._producer._transaction_manager.last_error or error from None

    def close(self) -> None:
        # `close` alone flushes first, and leaves the I/O thread running if that times out.
        self._producer._sender.force_close()
        with suppress(KafkaError):
            self._producer.close(timeout=1)

    def _commit(self, records: Sequence[Outgoing], offsets: dict[TopicPartition, int]) -> None:
        producer = self._producer
        producer.begin_transaction()
        send_all(producer, records)
        if offsets:
            committed = {source: OffsetAndMetadata(offset, "", -1) for source, offset in offsets.items()}
            producer.send_offsets_to_transaction(committed, self._group)
        producer.commit_transaction()
