"""Follow the rules with confluent-kafka: python consumer.py HOST:PORT NAME.rules"""

import json
import sys
from collections import defaultdict

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

bootstrap, topic = sys.argv[1:]
consumer = Consumer(
    {
        "bootstrap.servers": bootstrap,
        "group.id": "unused",  # the client wants one; nothing is committed to it
        "enable.auto.commit": False,
        "isolation.level": "read_committed",
        "enable.partition.eof": True,
    }
)
loading = set(consumer.list_topics(topic, timeout=10).topics[topic].partitions)
if not loading:
    sys.exit(f"{topic} does not exist")
consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in loading])

tables = defaultdict(dict)  # model -> key -> rule
pending = defaultdict(lambda: defaultdict(dict))  # partition -> model -> key -> rule, or None to remove it

while True:
    if (record := consumer.poll(1)) is None:
        continue
    partition, error = record.partition(), record.error()
    if error and error.code() != KafkaError._PARTITION_EOF:
        raise KafkaException(error)
    if error:  # the committed end, which lies between windows
        whole = partition in loading
        loading.discard(partition)
    else:
        model = json.loads(record.key())["model"]
        pending[partition][model][record.key()] = record.value() and json.loads(record.value())
        whole = partition not in loading and "last" in dict(record.headers())
    if whole:
        for model, changes in pending.pop(partition, {}).items():
            tables[model] = {key: rule for key, rule in (tables[model] | changes).items() if rule}
            print(f"{model}: {len(tables[model])} rules", flush=True)
