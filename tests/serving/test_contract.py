"""What docs/topics.md promises, held against the daemon by a client that shares no code with it."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import confluent_kafka
import jsonschema

from basketstream.serving.contract import schemas
from tests.daemon.harness import Shop, trade

DOCS = Path(__file__).parents[2] / "docs"


def records(broker, topic):
    settings = {"bootstrap.servers": broker.bootstrap, "group.id": "unused", "enable.partition.eof": True}
    consumer = confluent_kafka.Consumer(settings | {"enable.auto.commit": False, "fetch.wait.max.ms": 10})
    consumer.assign([confluent_kafka.TopicPartition(topic, 0, confluent_kafka.OFFSET_BEGINNING)])
    while not (record := consumer.poll(60)).error():
        yield record
    consumer.close()


def test_the_published_schemas_are_those_of_the_models():
    assert {file.name: file.read_text("utf-8") for file in (DOCS / "schemas").iterdir()} == schemas()


def test_the_daemons_records_fit_the_schemas_and_the_example_follows_them(broker):
    shop = Shop(broker, window="60s", slide="20s", min_count=4, negative_interest=0.15, max_consequent=0)
    events = trade(600, 240)
    shop.send(events[:300])
    shop.run_to_end()
    loaded = shop.windows()

    command = [sys.executable, DOCS / "consumer.py", broker.bootstrap, shop.topics.rules]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
        deadline = threading.Timer(120, example.kill)
        deadline.start()
        try:
            assert example.stdout.readline() == f"all: {loaded[-1]['rules']} rules\n"
            shop.send(events[300:])
            shop.run_to_end()
            later = [
                line
                for line in shop.windows()[len(loaded) :]
                if line["added"] + line["updated"] + line["removed"]
            ]
            assert len(later) > 3
            assert [example.stdout.readline() for _ in later] == [
                f"all: {line['rules']} rules\n" for line in later
            ]
        finally:
            deadline.cancel()
            example.kill()

    # The schemas allow further fields, for the future; today's records must have none.
    strict = {
        name: jsonschema.Draft202012Validator(json.loads(text) | {"additionalProperties": False})
        for name, text in schemas().items()
    }
    kinds = set()
    for record in records(broker, shop.topics.rules):
        strict["rule-key.json"].validate(json.loads(record.key()))
        if value := record.value() and json.loads(record.value()):
            strict["rule.json"].validate(value)
            assert int(dict(record.headers())["window"]) == value["window"]
        kinds.add(value and ("negative" if value["negative"] else value["type"]))
    assert kinds == {"added", "updated", "negative", None}
    lists = [record for record in records(broker, shop.topics.related) if record.value()]
    assert lists
    for record in lists:
        strict["related-key.json"].validate(json.loads(record.key()))
        strict["related.json"].validate(json.loads(record.value()))
    for record in records(broker, shop.topics.windows):
        strict["window.json"].validate(json.loads(record.value()))
        assert record.key() == b"all"
