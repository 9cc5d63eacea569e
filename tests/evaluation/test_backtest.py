import json
import random

import pytest

import basketstream as bs
from basketstream import cli
from tests.daemon.harness import event

HOURLY = ["--window", "12h", "--slide", "1h", "-k", "1", "--min-count", "2", "--carts", "300"]


@pytest.fixture
def evaluate(tmp_path, capsys):
    def evaluate(events, *flags):
        (tmp_path / "history.jsonl").write_text("\n".join(map(json.dumps, events)))
        with pytest.raises(SystemExit) as ended:
            cli.main(["evaluate", str(tmp_path / "history.jsonl"), *flags])
        out, err = capsys.readouterr()
        return ended.value.code, {row["method"]: row for row in map(json.loads, out.splitlines())}, err

    return evaluate


def pairs(era_of_hour, hours=96):
    """Each basket is one of five pairs, and the pairs change with the era."""
    draw = random.Random(0)
    for minute in range(0, 60 * hours, 4):
        pair = f"{era_of_hour(minute // 60)}-{draw.randrange(5)}"
        yield event(60 * minute, [f"left {pair}", f"right {pair}"])


def test_says_that_freshness_helps_when_tastes_change(evaluate, tmp_path):
    status, rows, err = evaluate(pairs(lambda hour: hour // 8), *HOURLY, "--plot", str(tmp_path / "plot.png"))
    assert status == 0 and list(rows) == ["rules", "rules, nightly", "item-kNN", "popularity"]
    assert rows["rules"]["hit_rate_low"] > 0.6 > 0.2 > rows["rules, nightly"]["hit_rate"]
    assert "Freshness helps against rules refreshed nightly" in err and "beat popularity" in err
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_says_that_freshness_does_not_help_when_nothing_changes(evaluate):
    _, rows, err = evaluate(pairs(lambda hour: 0), *HOURLY)
    assert rows["rules"]["hit_rate"] == rows["rules, nightly"]["hit_rate"] == rows["rules"]["coverage"] == 1
    assert "Freshness does not measurably help" in err


def test_predicts_before_it_learns(evaluate):
    _, rows, _ = evaluate(pairs(lambda hour: hour), *HOURLY)
    assert {(row["hit_rate"], row["coverage"]) for row in rows.values()} == {(0, 0)}


def test_row_order_does_not_matter(evaluate):
    events = list(pairs(lambda hour: hour // 8, hours=50))
    assert evaluate(events, *HOURLY)[1] == evaluate(events[::-1], *HOURLY)[1] != {}


def test_baskets_without_times_need_no_options(evaluate):
    status, rows, err = evaluate({"items": one["items"]} for one in pairs(lambda hour: 0, hours=20))
    assert status == 0 and "window 150, slide 3" in err
    assert rows["rules"]["carts"] == 150 and "rules, every 30 baskets" in rows


@pytest.mark.parametrize(
    ("events", "flags", "status", "message"),
    [
        ([], [], 1, "only 0 baskets"),
        ([event(0, "ab")] * 50, [], 1, "give a longer history"),
        ([{"items": ["a", "b"]}] * 50, ["--window", "1d"], 1, "needs the time of each basket"),
        ([{"items": ["a"]}] * 500, [], 1, "baskets of two or more items"),
        ([], ["--window", "1d", "--slide", "7h"], 2, "whole number of slides"),
        ([], ["--plot", "plot.txt"], 2, "must end in .png"),
    ],
)
def test_what_cannot_be_tried_is_named(evaluate, events, flags, status, message):
    ended, _, err = evaluate(events, *flags)
    assert ended == status and message in err


def regulars(size=1200):
    """What goes with bread depends on the store, and what goes with tea on the customer."""
    draw = random.Random(0)
    for minute in range(size):
        store, customer = draw.randrange(4), draw.randrange(6)
        items = draw.choice([["bread", f"spread {store}"], ["tea", f"cake {customer}"]])
        yield event(240 * minute, items) | {"store": f"s{store}", "customer_id": f"c{customer}"}


def test_the_store_and_the_customer_each_help_where_they_matter():
    def hit_rates(**options):
        frame = bs.evaluate(list(regulars()), window="24h", slide="6h", k=1, **options)
        assert frame["listed"][0] == 0  # every product is among the best sellers
        return dict(frame.select("method", "hit_rate").iter_rows())

    chain, stores = hit_rates(), hit_rates(segment_by="store")
    assert stores["rules"] > chain["rules"] + 0.1
    assert stores["item-kNN"] == chain["item-kNN"]
    assert stores["rules with history"] > stores["rules"] + 0.1 > stores["favourites"]


@pytest.mark.parametrize(("era", "window"), [(lambda hour: hour // 40, "1d"), (lambda hour: 0, "7d")])
def test_tune_takes_a_short_window_if_tastes_change_and_a_long_one_if_pairs_are_rare(era, window):
    draw, events = random.Random(0), []
    for minute in range(0, 60 * 24 * 12, 8):
        pair = draw.randrange(5 if window == "1d" else 150)
        events.append(event(60 * minute, [f"left {pair}", f"right {pair} of {era(minute // 60)}"]))
    (best,) = bs.tune(events, k=1).filter("recommended").to_dicts()
    assert (best["window"], best["min_count"]) == (window, None)
