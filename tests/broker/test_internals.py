"""When this fails, read the client's change beside broker/internals, and run `make trials`."""

import hashlib
from importlib.util import find_spec
from pathlib import Path

import pytest

DIGESTS = {
    "kafka.cluster": "c1e3ca4c687c",
    "kafka.consumer.fetcher": "17bc64f83e26",
    "kafka.net.compat": "c41c168f95a0",
    "kafka.net.connection": "831507180112",
    "kafka.net.manager": "969beef5998b",
    "kafka.net.sasl.oauth": "c20c2f335d5e",
    "kafka.net.selector": "90a2a1540e94",
    "kafka.net.transport": "5ba9defd418f",
    "kafka.producer.kafka": "9d604797078b",
    "kafka.producer.producer_batch": "805b8935a50c",
    "kafka.producer.record_accumulator": "07a0bae1f373",
    "kafka.producer.sender": "09451fe77ed0",
    "kafka.producer.transaction_manager": "8400a614cfd5",
    "kafka.record.default_records": "573c45cda1ed",
    "kafka.record.memory_records": "df7212b9d7b1",
}


@pytest.mark.parametrize("module", DIGESTS)
def test_the_client_is_the_one_that_the_internals_were_written_against(module):
    assert hashlib.sha256(Path(find_spec(module).origin).read_bytes()).hexdigest()[:12] == DIGESTS[module]
