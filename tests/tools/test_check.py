import json
from contextlib import closing

from basketstream.broker.internals.producing import Outgoing
from basketstream.daemon.writer import Writer
from tests.broker import wait_until
from tests.daemon.harness import Shop, event
from tests.events.vendors import CONFIG, DEBEZIUM, SHOPIFY, SQUARE_WEBHOOK

MAPPED = "--config", CONFIG / "shopify.toml"
ORDERS = [SHOPIFY | {"id": number, "processed_at": "2024-01-02T04:00:00-05:00"} for number in range(150)]


def test_it_shows_the_newest_events_and_writes_nothing(broker, call):
    shop = Shop(broker)
    shop.send([*ORDERS, ORDERS[0] | {"test": True}, b"oops", ORDERS[0] | {"processed_at": "2999-01-01"}])
    status, rows, said = call(shop, "check", *MAPPED, "--sample", 50, "--show", 4)
    assert status == 0 and "The newest 50 records: 47 basket" in said
    assert [row["outcome"] for row in rows] == ["basket", "skipped", "not_json", "future"]
    assert [rows[0][key] for key in ("id", "timestamp", "items")] == [
        "149",
        "2024-01-02T09:00:00Z",
        ["bread", "milk"],
    ]
    with closing(broker.admin()) as admin:
        assert shop.name not in repr([admin.list_topics(), admin.list_groups()])


def test_a_wrong_mapping_fails_the_check_and_stops_the_daemon_before_it_commits(broker, call):
    shop = Shop(broker, partitions=2)
    shop.send(ORDERS)
    run = "run", "--until-end", "--window", "1h", "--min-count", 1
    for command in (("check",), run):
        status, _, said = call(shop, *command)
        assert status == 1 and "item_field (items) is missing" in said
    assert not any(shop.group_offsets()) and shop.dead_reasons() == []

    assert call(shop, *run, *MAPPED).status == 0
    assert [line["baskets"] for line in shop.windows()] == [150]
    assert f"ok: {shop.topics.state} is fit" in call(shop, "check", *MAPPED).said


def test_events_without_items_fail_the_check_and_the_daemon_says_so(broker, call):
    shop, square = Shop(broker), ("--config", CONFIG / "square.toml")
    shop.send([SQUARE_WEBHOOK] * 500)
    for command, status in ((("check",), 1), (("run", "--until-end", "--min-count", 1), 0)):
        result = call(shop, *command, *square)
        assert result.status == status and "500 of 500 events hold no items at item_field" in result.said


def test_times_in_1970_fail_the_check_and_stop_the_daemon(broker, call):
    shop = Shop(broker)
    shop.send([{"timestamp": 19_000, "items": ["a"]}] * 20)
    for command in (("check",), ("run", "--until-end", "--min-count", 1)):
        status, _, said = call(shop, *command)
        assert status == 1 and "time_unit" in said
    assert call(shop, "check", "--time-unit", "days").status == 0


def test_a_deleted_line_is_shown_and_lines_without_ids_are_pointed_out(broker, call):
    shop, row = Shop(broker), DEBEZIUM["after"] | {"sold_at": 19_000}
    shop.send([{"op": "c", "after": row}, {"op": "d", "before": row}])
    status, rows, said = call(shop, "check", "--config", CONFIG / "debezium.toml")
    assert [(row["outcome"], row["items"]) for row in rows] == [("basket", ["milk"]), ("removal", ["milk"])]
    assert status == 0 and "see line_id_field" in said


def test_reused_receipt_numbers_are_pointed_out(broker, call):
    shop = Shop(broker)
    shop.send([event(0, "ab", id=1), event(0, "ab", id=1), event(60, "cd", id=1), event(86_400, "ef", id=1)])
    assert "1 events would replace another" in call(shop, "check").said


def test_a_missing_topic_fails_and_an_empty_one_says_so(broker, call):
    status, _, said = call(Shop(broker, input=broker.create_topic("till-sales")[:-1]), "check")
    assert status == 1 and "the topic till-sale does not exist; did you mean 'till-sales'?" in said
    status, _, said = call(Shop(broker), "check")
    assert status == 0 and "the mapping is untested" in said


def test_a_header_name_that_is_not_text_stops_neither_the_check_nor_a_backfill(broker, call, tmp_path):
    class Latin1(str):
        def encode(self, *_):
            return super().encode("latin-1")

    shop, sale = Shop(broker), event(0, "ab", id="1")
    with closing(Writer(shop.connection, 0)) as writer:
        writer.commit([Outgoing(shop.input, 0, None, json.dumps(sale).encode(), [(Latin1("é"), b"")])], {})
    status, rows, _ = wait_until(
        lambda: (result := call(shop, "check")) and "empty" not in result.said and result
    )
    assert status == 0 and [row["items"] for row in rows] == [["a", "b"]]
    (file := tmp_path / "old.jsonl").write_text(json.dumps(sale))
    assert "1 baskets are also in" in call(shop, "backfill", file).said


def test_a_name_that_reads_another_topic_is_pointed_out(broker, call):
    shop, second = Shop(broker), Shop(broker)
    shop.send([event(0, "ab")])
    assert call(shop, "run", "--until-end").status == 0
    assert "has been reading" not in call(shop, "check").said

    second.name = shop.name
    assert f"has been reading {shop.input}, so `run` will refuse {second.input}" in call(second, "check").said
    assert call(second, "rebuild", "--since", "start").status == 0
    assert "has been reading" not in call(second, "check").said
