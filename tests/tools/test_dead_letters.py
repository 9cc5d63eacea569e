import json
import random

from basketstream.events.intake import Intake
from tests.daemon.harness import START, Shop, event


def test_letters_are_listed_and_each_is_retried_once_with_its_first_time(broker, call):
    kept = broker.create_topic(settings={"retention.ms": "-1"})  # the records are dated years back
    shop = Shop(broker, input=kept, window="1h", min_count=1)
    long = {"items": ["a", "a long name"]}
    shop.send([event(0, "ab"), long, b"\xff\x1b[2J", b""], timestamp_ms=START * 1000 + 5)
    shop.run_to_end(max_name_length=5)

    _, rows, said = call(shop, "dead-letters")
    assert [(row["reason"], row["offset"]) for row in rows] == [
        ("name_too_long", 1),
        ("not_json", 2),
        ("not_json", 3),
    ]
    assert json.loads(rows[0]["event"]) == long and rows[0]["topic"] == shop.input
    assert "2 not_json, 1 name_too_long" in said

    assert "Sent 1 dead letters" in call(shop, "retry", "--reason", "name_too_long").said
    assert "Sent 2 dead letters" in call(shop, "retry").said
    assert "Sent 0 dead letters" in call(shop, "retry").said
    retried = Intake(shop.options()).read(shop.records(shop.topics.retry), own=True)
    assert retried.events.times.tolist() == [START * 10**6 + 5000]
    assert len(shop.records(shop.input)) == 4

    shop.run_to_end()
    rows = call(shop, "dead-letters", "--reason", "not_json", "--last", 3).rows
    again = (shop.topics.retry, False)
    assert [(row["topic"], row["retried"]) for row in rows] == [(shop.input, True), again, again]


def test_a_retried_letter_reaches_the_window(broker, call):
    shop = Shop(broker, window="1d", slide="1h", min_count=1)
    shop.send([event(0, "ab"), event(1, "abc")])
    shop.run_to_end(max_basket_items=2)
    call(shop, "retry")
    call(shop, "retry")
    shop.run_to_end()
    assert [line["baskets"] for line in shop.windows()] == [1, 2]


def test_an_oversized_letter_is_cut_flagged_and_not_retried(broker, call, tmp_path):
    shop = Shop(broker, input=broker.create_topic(settings={"max.message.bytes": "3000000"}))
    (file := tmp_path / "big.jsonl").write_text(
        json.dumps({"items": [random.Random(0).randbytes(2**20).hex()]})
    )
    assert call(shop, "feed", file).status == 0
    shop.run_to_end(window=1, min_count=1)
    assert [(row["reason"], row["truncated"]) for row in call(shop, "dead-letters").rows] == [
        ("too_large", True)
    ]
    assert "1 were cut short" in call(shop, "retry").said


def test_a_name_that_never_ran_and_an_unknown_reason_are_told(broker, call):
    shop = Shop(broker)
    for command in ("dead-letters", "retry"):
        assert call(shop, command).said.endswith("check name, and that `basketstream run` has started\n")
    assert call(shop, "retry", "--reason", "lat").status == 2


def test_a_letter_counts_once_through_rebuilds(broker, call):
    shop = Shop(broker, window="1d", slide="1h", min_count=1)
    shop.send([event(0, "ab"), event(1, "abc"), event(2, ["a", "a long name"])])
    strict = {"max_basket_items": 2, "max_name_length": 5}

    def rebuild():
        assert call(shop, "rebuild", "--since", "start").status == 0

    def baskets(**options):
        shop.run_to_end(**options)
        return shop.windows()[-1]["baskets"]

    assert baskets(**strict) == 1
    assert "Sent 1 " in call(shop, "retry", "--reason", "too_many_items").said
    assert baskets() == 2

    rebuild()  # both are read from the input now, so neither the copy nor the other letter may count
    assert "Sent 0 " in call(shop, "retry").said
    assert baskets() == 3

    rebuild()
    assert baskets(**strict) == 1
    assert [row["retried"] for row in call(shop, "dead-letters").rows] == [False, False]
    assert "Sent 2 " in call(shop, "retry").said
    assert baskets() == 3


def test_a_rebuild_under_a_name_that_never_ran_says_so(broker, call):
    shop = Shop(broker)
    assert "Nothing had run under the name" in call(shop, "rebuild", "--since", "1d").said
    assert "Nothing had run" not in call(shop, "rebuild", "--since", "1d").said
