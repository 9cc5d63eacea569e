"""`serve` under eight clients that ask for suggestions, while windows arrive."""

import asyncio
import json
import multiprocessing
import re
import subprocess
import time
import urllib.request
from contextlib import closing, suppress
from itertools import cycle
from urllib.parse import urlencode

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.daemon.outbox import Outbox
from basketstream.daemon.writer import Writer
from basketstream.events.batch import Events
from basketstream.options.windows import StreamOptions
from basketstream.pipeline import Pipeline
from benchmarks.daemon import verdict
from benchmarks.datasets import journey_baskets
from tests.broker import Broker, free_port, wait_until
from tests.daemon.harness import command
from tests.serving.publishing import Publisher

WINDOW, SLIDE, MIN_COUNT = 100_000, 1_000, 8
CLIENTS, SECONDS, CART = 8, 15, 5  # a window arrives each second


def windows(baskets):
    """The full window, and then one for each second."""
    pipeline = Pipeline(StreamOptions(window=WINDOW, slide=SLIDE, min_count=MIN_COUNT, min_confidence=0.3))
    pipeline.rebuilding = True
    pipeline.push(Events(ItemLists.of(baskets[:WINDOW])))
    yield from pipeline.advance()
    yield from pipeline.end_rebuild()
    pipeline.push(Events(ItemLists.of(baskets[WINDOW : WINDOW + SECONDS * SLIDE])))
    yield from pipeline.advance()


def publish(writer, topics, update):
    (outbox := Outbox(topics, 0)).add_window(update)
    writer.commit(outbox, {})


def ask(port, carts):
    """The seconds that each request took. An HTTP library would take more CPU than the server does."""
    requests = cycle(
        f"GET /api/recommend?{urlencode({'item': cart}, True)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
        for cart in carts
    )
    seconds, end = [], time.perf_counter() + SECONDS

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (started := time.perf_counter()) < end:
            writer.write(next(requests))
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            seconds.append(time.perf_counter() - started)
            assert body.count(b'"score"') == 10, body
        writer.close()

    async def clients():
        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    asyncio.run(clients())
    return seconds


def get(port, path):
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}") as response:
        return response.read()


def cpu_seconds(port):
    return float(re.search(rb"\nprocess_cpu_seconds_total (\S+)", get(port, "metrics"))[1])


def main():
    baskets, port = journey_baskets(), free_port()
    first, *later = windows(baskets)
    carts = [basket[:CART] for basket in baskets[WINDOW:] if len(basket) >= CART][:5000]
    with (
        Broker() as broker,
        closing(Publisher(broker)) as publisher,
        closing(Writer(publisher.options, 0)) as writer,
        multiprocessing.get_context("spawn").Pool(1) as pool,
    ):
        broker.create_topic(publisher.topics.news)
        publish(writer, publisher.topics, first)
        options = {"bootstrap": broker.bootstrap, "name": publisher.name, "port": port}
        with subprocess.Popen(command("serve", options), stderr=subprocess.DEVNULL) as server:
            try:
                wait_until(lambda: get(port, "readyz"), 120)
                before, asking = pool.apply(cpu_seconds, [port]), pool.apply_async(ask, (port, carts))
                for update in later:
                    due = time.monotonic() + 1
                    publish(writer, publisher.topics, update)
                    time.sleep(max(due - time.monotonic(), 0))
                seconds, cpu = asking.get(), cpu_seconds(port) - before
                wait_until(lambda: json.loads(get(port, "api/status"))["models"][0]["window"] > len(later))
            finally:
                server.terminate()
    changes = np.mean([len(one.added) + len(one.updated) + len(one.removed) for one in later])
    rate, (median, tail) = len(seconds) / SECONDS, 1000 * np.percentile(seconds, [50, 99])
    print(f"{first.rules:,} rules, and each second a window of {changes:,.0f} changes")
    print(f"{1000 * cpu / len(seconds):.2f} ms of CPU a request; median {median:.1f} ms")
    claim = f"{rate:,.0f} requests a second (target 2,000), 99th percentile {tail:.0f} ms (target 30)"
    verdict(claim, rate >= 2000 and tail <= 30)


if __name__ == "__main__":
    main()
