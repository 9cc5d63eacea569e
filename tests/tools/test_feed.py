import json
import random
import time
from itertools import islice

import pytest

from basketstream.broker import MissingTopicError
from basketstream.options.sending import FeedFileOptions
from basketstream.tools import feed
from basketstream.tools.sending import Message, send
from tests.daemon.harness import Shop, event, trade


def published(shop):
    """The daemon's feed, as `replay` prints it."""
    lines = []
    for model, windows in shop.feed().items():
        for changes, line in windows:
            removed = {"type": "removed", "model": model, "window": line["window"]}
            lines += [json.loads(value) if value else json.loads(key) | removed for key, value, _ in changes]
            lines.append({key: value for key, value in line.items() if key not in ("popular", "related")})
    return lines


def by_model(lines):
    return sorted(lines, key=lambda line: line["model"])


def test_run_equals_replay_for_shuffled_till_lines_under_one_config(broker, call, tmp_path):
    sales = trade(400, 4 * 3600)
    random.Random(0).shuffle(sales)
    rows = [
        f"{sale['id']},{sale['timestamp']},{sale['store']},{'A' if sale['store'] < 's2' else 'B'},{item}"
        for sale in sales
        for item in sale["items"]
    ]
    (file := tmp_path / "lines.csv").write_text("\n".join(["bill,rung,outlet,area,what", *rows]))
    (config := tmp_path / "shop.toml").write_text(
        'id_field = "bill"\ntime_field = "rung"\nstore_field = "outlet"\nitem_field = "what"\n'
        'segment_by = "area"\nwindow = "2h"\nslide = "1h"\nmin_count = 4\n'
    )
    shop = Shop(broker, partitions=3)
    assert "Sent 400 events" in call(shop, "feed", file, "--config", config).said
    assert call(shop, "run", "--until-end", "--config", config).status == 0
    replayed = call("replay", file, "--config", config).rows
    assert len({line["model"] for line in replayed}) == 3
    assert by_model(published(shop)) == by_model(replayed)
    assert len({record.partition for record in shop.records(shop.input)}) == 3


def test_baskets_without_times_keep_their_order(broker, call, tmp_path):
    (file := tmp_path / "baskets.dat").write_text("".join(" ".join(s["items"]) + "\n" for s in trade(200, 1)))
    shop = Shop(broker, partitions=3)
    call(shop, "feed", file)
    shop.run_to_end(window=100, slide=50, min_count=4)
    assert published(shop) == call("replay", file, "--window", 100, "--slide", 50, "--min-count", 4).rows


def test_json_lines_go_as_they_are_in_time_order(broker, call, tmp_path):
    lines = [json.dumps(event(9, "a", card="x")), "oops", json.dumps(event(1, "b"))]
    (file := tmp_path / "events.jsonl").write_text("\r\n\r\n".join(lines), "utf-8-sig")
    shop = Shop(broker)
    assert "1 of 3 events will be dead letters (line 3:" in call(shop, "feed", file).said
    call(shop, "feed", file, "--in-order")
    assert [record.value.decode() for record in shop.records(shop.input)] == [lines[2], *lines[:2], *lines]


def test_a_record_that_kafka_refuses_fails_the_feed(broker, call, tmp_path):
    shop = Shop(broker, input=broker.create_topic(settings={"max.message.bytes": "1000"}))
    events = [{"items": ["a"]}, {"items": ["b"], "note": random.Random(0).randbytes(2000).hex()}]
    (file := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    status, _, said = call(shop, "feed", file)
    assert status == 1 and "MessageSizeTooLarge" in said and "records sent: 1" in said


def test_a_missing_topic_is_created_on_this_machine_or_when_asked(broker, monkeypatch):
    def partitions(**options):
        return feed.ensure_input(FeedFileOptions(bootstrap=broker.bootstrap, **options), demo=False)

    name = Shop(broker).name
    assert partitions(input=f"{name}-local") == 1
    monkeypatch.setattr(feed, "_is_local", lambda bootstrap: False)
    with pytest.raises(MissingTopicError, match="give --partitions"):
        partitions(input=name)
    assert partitions(input=name, partitions=2) == 2


def test_rate_paces_the_sends(broker, call, tmp_path):
    (file := tmp_path / "baskets.dat").write_text("a b\n" * 6)
    shop, started = Shop(broker), time.monotonic()
    call(shop, "feed", file, "--rate", 10)
    assert time.monotonic() - started >= 0.49
    assert len(shop.records(shop.input)) == 6


def test_the_live_demo_never_ends_and_repeats_no_id_or_time():
    load = feed.from_demo(FeedFileOptions(), live=True)
    messages = list(islice(load.endlessly(2), len(load.values) + 1))
    assert messages[0].value == messages[-1].value
    assert json.loads(messages[0].value).keys() == {"store", "items"}


def test_a_wrong_call_or_file_is_told(broker, call, tmp_path):
    (file := tmp_path / "events.jsonl").write_text("milk bread\n")
    shop = Shop(broker)
    assert call(shop, "feed").status == 2
    assert "line 1: the event is not one JSON object" in call(shop, "feed", file).said
    assert shop.records(shop.input) == []


def test_an_interrupt_with_sends_in_flight_stays_an_interrupt(broker):
    def messages():
        yield from [Message(b"{}")] * 3
        raise KeyboardInterrupt

    shop = Shop(broker)
    with pytest.raises(KeyboardInterrupt):
        send(shop.connection, shop.input, messages())
    assert len(shop.records(shop.input)) == 3
