"""Kafka clients with safe settings. Each is connected when it is returned, or a BrokerError says why not.

A caller's keywords override the defaults here, and the user's `client` settings override both.
"""

import logging
from functools import partial
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaConfigurationError

from basketstream.broker.internals.connections import network_client
from basketstream.broker.internals.fetching import pass_empty_control_batches
from basketstream.errors import OptionError
from basketstream.options.connection import ConnectionOptions
from basketstream.spelling import did_you_mean

# At DEBUG the client logs whole requests, with their records and SASL passwords.
if not logging.getLogger("kafka").level:
    logging.getLogger("kafka").setLevel(logging.WARNING)

_SHARED = {
    "bootstrap_timeout_ms": 5_000,
    "reconnect_backoff_max_ms": 1_000,
    "allow_auto_create_topics": False,
    "metrics_enabled": False,
}
_CONSUMER = {
    "isolation_level": "read_committed",
    "enable_auto_commit": False,
    "auto_offset_reset": "none",  # raise where records are gone, rather than skip them
    "max_poll_records": 20_000,
    "max_partition_fetch_bytes": 4 * 2**20,
    "fetch_max_bytes": 4 * 2**20,  # a fetch must arrive within the request's timeout, on a slow link too
}
_PRODUCER = {
    "enable_idempotence": True,
    "acks": "all",
    "batch_size": 512 * 2**10,
    "linger_ms": 5,
    "retry_backoff_ms": 5,  # a transaction that closely follows another is retried at least once
    "request_timeout_ms": 15_000,
    "delivery_timeout_ms": 30_000,
    "max_block_ms": 30_000,
}
_KNOWN = KafkaAdminClient.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG


def admin(options: ConnectionOptions, **settings: Any) -> KafkaAdminClient:
    return _connect(KafkaAdminClient, options, {"request_timeout_ms": 15_000} | settings)


def consumer(options: ConnectionOptions, **settings: Any) -> KafkaConsumer:
    """Reads committed records only, commits nothing by itself, and must be told where to start."""
    connected = _connect(KafkaConsumer, options, _CONSUMER | settings)
    pass_empty_control_batches(connected)
    return connected


def producer(options: ConnectionOptions, **settings: Any) -> KafkaProducer:
    """Idempotent. A failed send shows only in its future: `flush` and a commit both pass over it."""
    codec = None if options.compression == "none" else options.compression
    return _connect(KafkaProducer, options, _PRODUCER | {"compression_type": codec} | settings)


def _connect(kind: Any, options: ConnectionOptions, settings: dict[str, Any]) -> Any:
    for key, value in options.client.items():
        _check(key, value)
    shared, passed = (
        {key: value for key, value in group.items() if key in kind.DEFAULT_CONFIG and key != "proxy_url"}
        for group in (_SHARED | {"client_id": options.name}, options.client)
    )
    try:
        return kind(
            **shared | settings | passed,
            bootstrap_servers=options.bootstrap.split(","),
            kafka_client=partial(network_client, options),
        )
    except (KafkaConfigurationError, ValueError) as error:
        if isinstance(error, OptionError) or not passed:
            raise
        raise OptionError(f"client: {error}") from None


def _check(key: str, value: Any) -> None:
    if key not in _KNOWN:
        raise OptionError(f"client: kafka-python has no setting {key}{did_you_mean(key, _KNOWN)}")
    default = _KNOWN[key]
    if isinstance(default, int | float) and not (isinstance(value, int) and value >= 0):
        kind = "true or false" if isinstance(default, bool) else "a whole number"
        raise OptionError(f"client: {key} must be {kind}")
    if not isinstance(default, int | float | str | None) or key == "api_version":
        raise OptionError(f"client: {key} cannot be changed")
