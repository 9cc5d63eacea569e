"""Copy each item's list into Redis: python redis_sink.py HOST:PORT NAME.related redis://HOST:PORT"""

import json
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition
from redis import Redis

bootstrap, topic, address = sys.argv[1:]
redis = Redis.from_url(address, decode_responses=True)
consumer = Consumer(
    {
        "bootstrap.servers": bootstrap,
        "group.id": "unused",  # the client wants one; the offsets are kept in Redis
        "enable.auto.commit": False,
        "auto.offset.reset": "error",
        "isolation.level": "read_committed",
        "enable.partition.eof": True,
    }
)
loading = set(consumer.list_topics(topic, timeout=10).topics[topic].partitions)
if not loading:
    sys.exit(f"{topic} does not exist")
offsets = redis.hgetall("related-offsets")
consumer.assign([TopicPartition(topic, n, int(offsets.get(str(n), OFFSET_BEGINNING))) for n in loading])
redis.set("related-sink", "running")

while True:
    # One transaction, so that a cart never meets half a list, and the offsets match the lists.
    changes = redis.pipeline(transaction=True)
    was_loading = bool(loading)
    for record in consumer.consume(500, timeout=0.2):
        if error := record.error():
            if error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            loading.discard(record.partition())
            continue
        key = json.loads(record.key())
        if key["model"] == "all":
            changes.delete(name := f"related:{key['item']}")
            if record.value():
                related = json.loads(record.value())["related"]
                changes.zadd(name, {entry["item"]: entry["score"] for entry in related})
        changes.hset("related-offsets", record.partition(), record.offset() + 1)
    if not changes.exists("related-sink").execute()[-1]:
        redis.delete("related-offsets")
        sys.exit("Redis has lost its data; the next start loads everything")
    if was_loading and not loading:
        print("up to date", flush=True)
