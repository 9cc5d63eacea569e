"""Which requests the brokers know. The client's own `api_versions` raises at one that it does not know."""

from kafka import KafkaAdminClient

_OF_TRANSACTIONS = {
    22: "InitProducerId",
    24: "AddPartitionsToTxn",
    25: "AddOffsetsToTxn",
    26: "EndTxn",
    28: "TxnOffsetCommit",
}


def missing_transaction_requests(admin: KafkaAdminClient) -> list[str]:
    known = admin._manager.broker_version_data.api_versions
    return [name for key, name in _OF_TRANSACTIONS.items() if key not in known]
