"""docs/web-shop.md, from the daemon through a real Redis to a ranked cart."""

import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from itertools import pairwise

import pytest
from redis import Redis

import basketstream as bs
from tests.broker import free_port, wait_until
from tests.daemon.harness import Shop, trade
from tests.test_docs import ROOT, blocks

PAGE = "docs/web-shop.md"


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        (deadline := threading.Timer(200, process.kill)).start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()


@pytest.fixture
def redis_address(tmp_path):
    if not shutil.which("redis-server"):
        in_ci = os.environ.get("CI", "").lower() in ("true", "1")
        (pytest.fail if in_ci else pytest.skip)("The web shop's test needs redis-server on PATH.")
    port = str(free_port())
    with running("redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", tmp_path) as server:
        assert any("Ready to accept" in line for line in server.stdout)
        yield f"redis://127.0.0.1:{port}"


def test_a_cart_from_redis_is_ranked_as_the_table_ranks_it(broker, redis_address):
    def on_our_servers(text):
        text = text.replace("redis://localhost:6379", redis_address).replace(
            "localhost:9092", broker.bootstrap
        )
        assert "localhost" not in text
        return text.replace("tutorial.related", shop.topics.related)

    shop = Shop(broker, window=200, slide=100, min_count=2)
    events = trade(600, 600)
    for event in events[100:110]:
        event["items"] = ["tea", "milk"]
    sink = on_our_servers(
        re.search(r"^python (docs/redis_sink.*)", (ROOT / PAGE).read_text(), re.M)[1]
    ).split()
    ((_, example),), page = blocks(PAGE, "python"), {}
    redis = Redis.from_url(redis_address, decode_responses=True)

    def ranks_as_the_table_does():
        with bs.RuleTable(shop.connection, rules=False) as table:
            items = sorted(table.models["all"].published_lists)
            assert len(items) > 5 and sorted(redis.keys("related:*")) == [f"related:{item}" for item in items]
            for cart in pairwise(items):
                expected = [one.item for one in table.recommend(cart) if one.score]
                assert page["recommend"](cart) == expected
            return items

    shop.send(events[:200])
    shop.run_to_end()
    with running(sys.executable, *sink) as process:
        assert process.stdout.readline() == "up to date\n"
        exec(on_our_servers(example), page)
        assert "tea" in ranks_as_the_table_does()

    shop.send(events[200:])
    shop.run_to_end()
    with running(sys.executable, *sink) as process:
        assert process.stdout.readline() == "up to date\n"
        assert "tea" not in ranks_as_the_table_does()
        redis.flushall()
        wait_until(lambda: process.poll() == 1)
