"""A daemon goes on from the topics that an earlier release wrote.

The fixture is what 0.1.0 committed to Kafka for the first 250 of `trade(400, 36000, stores=2, mess=True)`,
stopped in the middle of a slide. Never write it again: add one for each release that changes a format.
"""

import gzip
import json
from base64 import b64decode
from contextlib import closing
from pathlib import Path

from basketstream.broker import clients
from basketstream.broker.topics import describe, topic_id
from basketstream.daemon.provisioning import prepare_topics
from tests.daemon.harness import Shop

RELEASED = json.loads(gzip.decompress((Path(__file__).parent / "topics-0.1.0.json.gz").read_bytes()))
WINDOWS = 5  # that it wrote for each model


def write_released_topics(shop):
    with closing(shop.broker.admin()) as admin, closing(clients.producer(shop.connection)) as producer:
        prepare_topics(admin, shop.options())
        sends = []
        for topic, records in RELEASED["topics"].items():
            for key, value, headers in records:
                key, value = b64decode(key), value and b64decode(value)
                if key == b"checkpoint":  # Kafka gives every topic an id of its own
                    moved = {"input": shop.input, "input_id": topic_id(describe(admin, shop.input))}
                    value = json.dumps(json.loads(value) | moved).encode()
                headers = [(name, b64decode(text)) for name, text in headers]
                sends.append(producer.send(getattr(shop.topics, topic), value, key, headers, partition=0))
        for send in sends:
            send.get(timeout=120)


def test_the_feed_goes_on_from_the_topics_of_0_1_0_as_if_never_interrupted(broker):
    whole, upgraded = (Shop(broker, **RELEASED["options"]) for _ in range(2))
    for shop in whole, upgraded:
        shop.send(RELEASED["read"] + RELEASED["unread"])
    whole.run_to_end()

    write_released_topics(upgraded)
    broker.delete_records(upgraded.input, 0, before=len(RELEASED["read"]))  # only the state has these now
    upgraded.run_to_end()

    feed, expected = upgraded.feed(), whole.feed()
    assert feed.keys() == expected.keys() == {"all", "store=s0", "store=s1"}
    for model, windows in feed.items():
        assert windows[WINDOWS][1]["related"]  # all the first lists, so these differ from the other feed's
        for _, line in windows + expected[model]:
            del line["related"]
        assert windows[WINDOWS:] == expected[model][WINDOWS:] != []
        for (changes, line), (same_changes, new_line) in zip(windows, expected[model], strict=True):
            assert changes == same_changes and line.items() <= new_line.items()  # lines have gained fields
