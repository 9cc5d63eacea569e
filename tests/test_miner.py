import doctest
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

import basketstream as bs
from basketstream import miner as module
from basketstream.models.model import Model
from tests import oracle

NINE = datetime(2026, 6, 1, 9, tzinfo=UTC)
TEA = ["tea", "milk"]


def test_the_example_in_the_docstring_runs():
    assert doctest.testmod(module) == (0, 2)


def test_the_rules_are_those_of_the_last_closed_window_whatever_the_batches():
    rng = np.random.default_rng(1)
    baskets = [rng.choice(list("abcdef"), 3).tolist() for _ in range(205)]
    miner = bs.Miner(window=50, slide=10, min_count=4)
    assert len(miner.rules) == 0
    closed = [update for start in range(0, 205, 17) for update in miner.push(baskets[start : start + 17])]
    assert [update.window for update in closed] == list(range(1, 21))
    assert oracle.table(miner.rules) == oracle.rules(baskets[150:200], min_count=4)
    assert miner.outcomes == {"counted": 200, "waiting": 5}


@pytest.mark.parametrize(
    "baskets",
    [
        [[7, "tea"], {"7", "tea"}],
        (basket for basket in [("7", "tea"), ("tea", 7.0, "tea")]),
        [["7", "tea", ""], ["7", None, "tea", float("nan")]],
        np.array([["7", "tea"], ["tea", "7"]]),
        pd.Series([["7", "tea"], ["tea", "7"]]),
        pl.Series([["7", "tea"], ["tea", "7"]]),
        [{"items": [7, "tea"]}, {"items": ["tea", "7"]}],
        pl.DataFrame({"order_id": [1, 1, 2, 2], "item": ["7", "tea", "tea", "7"]}),
    ],
)
def test_baskets_in_any_usual_form_give_the_same_rules(baskets):
    miner = bs.Miner(window=2, min_count=1)
    assert len(miner.push(baskets)) == 1
    assert oracle.table(miner.rules) == oracle.rules([["7", "tea"]] * 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((TEA,), "basket 0 must be a list of items, not 'tea'"),
        (([TEA] * 2000 + ["jam"],), "basket 2000 must be a list of items"),
        (("tea",), "a list of baskets, not one str"),
        (({"items": TEA},), "not one dict"),
        (([TEA, [1.5]],), "text or a whole number"),
        (([TEA, [TEA]],), "basket 1 must hold text"),
        (([{"items": TEA}, {"id": 1}],), "items"),
        (([TEA, TEA], [NINE]), "2 baskets but 1 times"),
        (([TEA, TEA], [NINE, "soon"]), "time 1: 'soon' is not a time"),
        (([TEA], NINE), "one time for each basket"),
    ],
)
def test_bad_input_is_refused_whole(arguments, message):
    miner = bs.Miner(window=10)
    with pytest.raises(bs.InputError, match=message):
        miner.push(*arguments)
    assert not miner.outcomes


@pytest.mark.parametrize(
    "times",
    [
        [NINE],
        [NINE.astimezone(timezone(timedelta(hours=-5)))],
        ["2026-06-01T09:00:00Z"],
        [NINE.timestamp()],
        np.array(["2026-06-01T09:00"], "datetime64[ns]"),
        pd.Series([NINE]),
        pl.Series([NINE]),
    ],
)
def test_times_in_any_usual_form_give_the_same_window(times):
    miner = bs.Miner(window="1m")
    assert miner.push([TEA], times) == []
    assert [update.start for update in miner.finish()] == [NINE]


def test_the_clock_is_the_newest_time_less_grace():
    miner = bs.Miner(window="1h", grace="1m", min_count=1)
    assert miner.push([TEA, TEA], [NINE, NINE + timedelta(minutes=60)]) == []
    assert [update.baskets for update in miner.push([TEA], [NINE + timedelta(minutes=61)])] == [1]
    with pytest.warns(UserWarning, match="1 baskets were older than the window"):
        miner.push([TEA], [NINE])
    assert [update.baskets for update in miner.advance(NINE + timedelta(hours=2))] == [2]
    assert miner.push([]) == []


def test_events_bring_their_receipts_and_segments():
    miner = bs.Miner(window="1d", min_count=1, segment_by="store", all_model=False)
    sales = [{"id": n, "timestamp": NINE, "store": store, "items": TEA} for n, store in enumerate("xxy")]
    miner.push([*sales, sales[0], sales[2] | {"void": True}])
    miner.finish()
    assert {name: [rule.count for rule in rules] for name, rules in miner.models.items()} == {
        "store=x": [2, 2]
    }


def test_a_wrong_call_says_what_to_do():
    with pytest.raises(bs.OptionError, match="windw: unknown option"):
        bs.Miner(windw=10)
    with pytest.raises(bs.InputError, match="give their times, or a window that is a number"):
        bs.Miner().push([TEA])
    with pytest.raises(bs.InputError, match="segment_by needs events"):
        bs.Miner(window=10, segment_by="store").push([TEA])


def test_a_resend_after_the_end_pushes_nothing_out():
    sales = [{"id": day, "timestamp": f"2026-06-0{day}T10:00:00Z", "items": ["a", "b"]} for day in (1, 2)]
    miner = bs.Miner(window="2d", slide="1d", min_count=1)
    miner.push(sales)
    (last,) = miner.finish()

    assert miner.push(sales[1:]) + miner.finish() == []
    (voided,) = miner.push([sales[1] | {"void": True}]) + miner.finish()
    assert (voided.end, voided.baskets) == (last.end, 1)


@pytest.mark.parametrize("collection", [list, tuple, set, frozenset, np.array, pl.Series])
def test_an_events_items_may_be_any_collection(collection):
    miner = bs.Miner(window="1d", min_count=1)
    miner.push([{"id": np.int64(7), "timestamp": datetime(2026, 6, 1, 10), "items": collection(["a", "b"])}])
    miner.finish()
    assert [rule.antecedent + rule.consequent for rule in miner.rules] == [("a", "b"), ("b", "a")]


def test_an_event_that_is_not_text_is_named():
    with pytest.raises(bs.InputError, match="event 2 "):
        bs.Miner(window=2).push([{"items": ["a"]}, {"items": ["\ud800"]}])


def test_a_void_at_the_end_keeps_its_slide_when_a_later_one_is_open():
    miner = bs.Miner(window="100s", slide="10s", grace="15s", min_count=1)
    first, second, third = ({"id": n, "timestamp": 1_700_000_000 + n, "items": ["a"]} for n in (1, 2, 21))
    miner.push([first, second])
    miner.advance(1_700_000_010)
    updates = miner.push([first | {"void": True}, third]) + miner.finish()
    assert [(update.end.second, update.baskets) for update in updates] == [(40, 1), (50, 2)]


def test_it_works_in_a_thread_that_outlives_the_main_one():
    program = """
import threading, basketstream as bs
def consume():
    threading.main_thread().join()
    print(len(miner.push(events)))
miner, events = bs.Miner(window=2, segment_by="store"), [{"store": "s", "items": ["a", "b"]}] * 2
miner.push(events)
threading.Thread(target=consume).start()
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "2\n"


def test_one_models_failure_loses_no_other_models_changes(monkeypatch):
    failures, close = [MemoryError()], Model.close

    def close_or_fail(model, *given):
        if len(model) == 1 and failures:
            raise failures.pop()
        return close(model, *given)

    monkeypatch.setattr(Model, "close", close_or_fail)
    miner = bs.Miner(window=3, min_count=1, segment_by="store")
    with pytest.raises(MemoryError):
        miner.push([{"store": store, "items": ["a", "b"]} for store in "sst"])
    assert [len(update.added) for update in miner.finish()] == [2, 2, 2]


def test_a_basket_from_the_future_is_refused_and_a_fast_one_moves_the_clock_no_further_than_now():
    miner, now = bs.Miner(window="1m", slide="5s", min_count=1), time.time()
    with pytest.warns(UserWarning, match="1 baskets were dated over max_skew ahead"):
        miner.push([["tea"], ["jam"]], times=[now + 35 * 365 * 86_400, now + 240])
    miner.push([["milk"]], times=[now])
    miner.finish()
    assert miner.outcomes == {"future": 1, "counted": 2}
