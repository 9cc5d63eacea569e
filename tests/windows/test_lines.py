"""Deleted lines and refunds, against a table that is kept beside the stream."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from tests.windows.reference import Event
from tests.windows.streams import SECOND, columns, process, randoms, seeded

HOUR = 3600


def send(shop, hour, *changes):
    """Each change is its sign, its receipt, its time and its lines. The process restarts afterwards."""
    sales = [
        Event("".join(line[0] for line in lines) * (sign > 0), time, id) for sign, id, time, lines in changes
    ]
    lines = np.array([json.dumps(lines) for *_, lines in changes], object)
    removals = np.array([sign < 0 for sign, *_ in changes])
    shop.pipeline.push(replace(columns(sales), lines=lines, removals=removals))
    shop.commit()
    shop.restart()
    shop.publish(shop.pipeline.advance(hour * HOUR * SECOND))
    shop.commit()
    shop.restart()
    return shop.contents()[-1] if shop.updates else "0"


def summary(baskets):
    baskets = list(filter(None, baskets))
    pairs = {first + second for basket in baskets for first in basket for second in basket if first < second}
    return " ".join([str(len(baskets)), *sorted(pairs)])


@seeded(25)
@given(randoms)
def test_baskets_follow_their_table_through_resends_and_restarts(rng):
    shop, table, sent = process(window="1d", slide="1h", lines=True), {}, []
    for hour in range(1, 7):
        changes = sent[rng.randint(0, len(sent)) :] if rng.random() < 0.3 else []  # the connector restarted
        for _ in range(rng.randint(1, 6)):
            receipt, line = key = rng.choice("12"), rng.randint(1, 3)
            before, table[key] = table.get(key), rng.choice(["a", "a", "b", "c", None])
            images = [(-1, before), (1, table[key])]
            new = [(sign, receipt, line, [[item, line, 1]]) for sign, item in images if item]
            changes, sent = changes + new, sent + new
        if changes:
            baskets = [{item for (of, _), item in table.items() if of == id and item} for id in "12"]
            assert send(shop, hour, *changes) == summary(baskets)


def test_lines_without_ids_are_counted():
    shop, milk = process(window="1d", slide="1h", lines=True), ("1", 0, [["a", 0, 1]])
    assert send(shop, 1, (1, *milk), (1, *milk), (1, "1", 0, [["b", 0, 1]])) == "1 ab"
    assert [send(shop, hour, (-1, *milk)) for hour in (2, 3)] == ["1 ab", "1"]


def test_a_line_is_deleted_from_a_basket_that_was_stored_without_its_lines():
    shop = process(window="1d", slide="1h", lines=True)
    shop.send([Event(item, 0, "1") for item in "abc"], clock=HOUR)
    assert send(shop, 2, (-1, "1", 0, [["c", 3, 1]])) == "1 ab"


SALE = (1, "1", 0, [["a", 0, 0.3], ["b", 0, 1], ["c", 0, 1]])


def refund(hour, **quantities):
    return -1, "1", hour * HOUR, [[item, 0, quantity] for item, quantity in quantities.items()]


@pytest.mark.parametrize(
    ("changes", "basket"),
    [
        ([SALE, refund(30, c=1)], "1 ab"),
        ([SALE, refund(30, a=0.2), refund(30, a=0.2)], "1 ab ac bc"),
        ([SALE, refund(30, a=0.2), refund(31, a=0.1)], "1 bc"),
        ([SALE, refund(30, c=1), SALE], "1 ab"),
        ([refund(30, c=1), SALE], "1 ab"),
        ([SALE, refund(30, a=1, b=1, c=1), SALE], "0"),
    ],
    ids=["an item", "a part, resent", "two parts", "then the sale again", "before the sale", "everything"],
)
def test_an_item_leaves_once_all_of_it_is_refunded(changes, basket):
    shop = process(window="7d", slide="1h")
    assert [send(shop, hour, change) for hour, change in enumerate(changes, 40)][-1] == basket


def test_a_unique_id_is_one_receipt_in_any_store_and_at_any_distance():
    shop = process(window="7d", slide="1h", unique_ids=True)
    shop.send([Event("ab", 0, "1", "north"), Event("cd", 100 * HOUR, "1")], clock=101 * HOUR)
    assert shop.contents() == ["1 ab", "1 cd"]
