"""Resent, corrected and voided receipts. A window reads "2 ab cd": two baskets, and the pairs in them."""

import numpy as np
import pytest
from hypothesis import given

from basketstream.columns.items import ItemLists
from basketstream.events.batch import Events
from basketstream.options.windows import ReceiptOptions
from basketstream.windows.receipts import standing_baskets
from tests.windows.reference import Event
from tests.windows.streams import columns, contents, expected, process, random_case, randoms, seeded

HOUR, DAY = 3600, 86_400
HOURLY = {"window": "7d", "slide": "1h"}


def sale(items, hour, id="1", **fields):
    return Event(items, int(hour * HOUR), id, **fields)


def void(hour, id="1", **fields):
    return sale("", hour, id, void=True, **fields)


CASES = {
    "a resend counts once": ([sale("ab", 0), sale("ab", 0)], ["1 ab"]),
    "a later resend closes no window": ([sale("ab", 0), sale("bab", 2)], ["1 ab"]),
    "without an id each event is a basket": ([sale("ab", 0, None), sale("ab", 0, None)], ["2 ab"]),
    "stores number their own receipts": ([sale("ab", 0, store="x"), sale("cd", 0, store="y")], ["2 ab cd"]),
    "store and id do not run together": (
        [sale("ab", 0, "23", store="1"), sale("cd", 0, "3", store="12")],
        ["2 ab cd"],
    ),
    "a correction waits for its own slide": ([sale("cd", 2), sale("ab", 0)], ["1 ab", "1 cd"]),
    "id_span is inclusive": ([sale("ab", 0), sale("cd", 12)], ["1 ab", "1 cd"]),
    "further apart the number is reused": ([sale("ab", 0), sale("cd", 12.01)], ["1 ab", "2 ab cd"]),
    "the span runs from the first event": (
        [sale("ab", 0), sale("cd", 10), sale("ef", 20)],
        ["1 ab", "1 cd", "2 cd ef"],
    ),
    "the version outranks the time": ([sale("ab", 0, version=2), sale("cd", 1, version=1)], ["1 ab"]),
    "on a tie the last read wins": ([sale("cd", 0), sale("ab", 0)], ["1 ab"]),
    "on a tie a void wins": ([void(0), sale("ab", 0), sale("cd", 0, "2")], ["1 cd"]),
    "a void reaches past id_span": ([sale("ab", 0), void(100)], ["1 ab", "0"]),
    "a void takes only the nearest, however often it is sent": (
        [sale("ab", 0), sale("cd", 24), void(30), void(30), void(31)],
        ["1 ab", "2 ab cd", "1 ab"],
    ),
    "a void leaves the number free for tomorrow": (
        [sale("ab", 9), void(23), sale("cd", 33)],
        ["1 ab", "0", "1 cd"],
    ),
    "a greater version undoes a void": ([sale("ab", 0), void(1), sale("cd", 2)], ["1 ab", "0", "1 cd"]),
    "a correction may leave no purchase": ([sale("ab", 0), sale("", 1)], ["1 ab", "0"]),
    "a return on a later day changes nothing": ([sale("ab", 0), sale("", 30)], ["1 ab"]),
    "a return does not catch a void": ([sale("ab", 0), sale("", 30), void(31)], ["1 ab", "0"]),
    "a sale after an empty version is a new basket": ([sale("", 0), sale("ab", 1)], ["1 ab"]),
}


@pytest.mark.parametrize(("events", "windows"), CASES.values(), ids=CASES)
def test_receipts(events, windows):
    assert contents(events, **HOURLY) == windows


def test_a_corrected_basket_leaves_with_its_first_slide():
    events = [sale("ab", 0), sale("cd", 1), sale("ef", 2, "2")]
    assert contents(events, window="2h", slide="1h") == ["1 ab", "1 cd", "1 ef"]


def test_a_correction_to_a_basket_that_has_left_is_not_a_new_basket():
    assert contents([sale("ab", 0.9), sale("cd", 1.1), sale("ef", 1.2, "2")], window="1h") == ["1 ab", "1 ef"]


@pytest.mark.parametrize("second", [void(40), sale("", 1)], ids=["void", "refund"])
@pytest.mark.parametrize("order", ["sale first", "sale last"])
def test_a_void_or_a_full_refund_is_remembered_across_restarts(order, second):
    shop, first = process(**HOURLY), sale("ab", 0)
    steps = [first, second, first] if order == "sale first" else [second, first, first]
    for hour, event in enumerate(steps, 41):
        shop.send([event, sale("yz", hour - 1, None)], clock=hour * HOUR)
        shop.restart()
    assert shop.contents()[-2:] == ["2 yz", "3 yz"]


def test_lines_gather_across_slide_ends_and_a_resent_line_changes_nothing():
    events = [sale("a", 0.9), sale("b", 0.9), sale("c", 1.1), sale("b", 2.5)]
    assert contents(events, lines=True, **HOURLY) == ["1 ab", "1 ab ac bc"]


def test_a_count_window_waits_for_the_last_lines_of_its_last_basket():
    events = [sale(item, 0, id) for id, items in enumerate(["ab", "cd", "ef"]) for item in items]
    events = [event._replace(id=str(event.id)) for event in events]
    assert contents(events, lines=True, window=2) == ["2 ab cd", "1 ef"]


def test_resends_do_not_fill_a_count_window():
    shop = process(window=2)
    shop.send([sale("ab", 0), sale("ab", 0)])
    assert shop.contents() == []
    shop.send([sale("cd", 0, "2")])
    assert shop.contents() == ["2 ab cd"]


def test_a_resend_at_the_end_of_a_file_pushes_nothing_out_of_a_count_window():
    assert contents([sale("ab", 0), sale("cd", 0, "2"), sale("ab", 0)], window=2) == ["2 ab cd"]
    assert contents([sale("ab", 0), sale("cd", 0, "2"), void(0)], window=2) == ["2 ab cd", "1 cd"]


def test_a_late_void_midway_between_two_receipts_takes_the_earlier():
    shop = process(**HOURLY)
    shop.send([sale("ab", 0), sale("cd", 24)], clock=25 * HOUR)
    shop.send([void(12)], clock=26 * HOUR)
    assert shop.contents()[-1] == "1 cd"


@seeded(100)
@given(randoms)
def test_a_whole_file_settles_to_the_baskets_of_one_endless_window(rng):
    shape, events, _ = random_case(rng)
    rules = {"id_span": shape["id_span"], "lines": shape["lines"]}
    endless = {"window": 10**10, "slide": 10**10, "offset": -1000, "by_time": True}
    windows = expected(endless | rules, events).windows
    settled = standing_baskets(
        columns(events), ReceiptOptions(id_span=f"{rules['id_span']}s", lines=rules["lines"])
    )
    found = sorted(sorted(set(basket)) for basket in settled.baskets.to_tuples())
    assert found == sorted(map(sorted, windows[0].baskets if windows else []))


def test_one_number_reused_for_ever_takes_linear_time():
    days = 50_000  # comparing each with all the others would not end within the suite's patience
    events = Events(ItemLists.of(["ab"] * days), np.arange(days) * DAY * 10**6, np.full(days, "1", object))
    assert len(standing_baskets(events, ReceiptOptions())) == days


def test_many_receipts_are_found_again_while_the_index_grows_and_turns_over():
    shop, size = process(window="3h", slide="1h", min_count=10**6), 3000
    for hour in range(8):
        new = [sale("ab", hour, f"{hour}-{n}") for n in range(size)]
        voids = [void(hour, f"{hour - 2}-{n}") for n in range(0, size, 3)] if hour >= 2 else []
        shop.send(new + voids, clock=(hour + 1) * HOUR)
    assert [update.baskets for update in shop.updates] == [size, 2 * size] + [3 * size - size // 3] * 6
