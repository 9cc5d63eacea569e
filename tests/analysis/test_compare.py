"""`compare` and `trend`, against a recount of each basket."""

import csv
import io
import json
import random
import xml.etree.ElementTree as ElementTree
from collections import Counter
from datetime import date, datetime, timedelta
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import basketstream as bs
from basketstream.analysis import compare as analysis
from basketstream.columns.change import PairCounts, discoveries, item_change, pair_change
from tests.cli.conftest import cli  # noqa: F401

MONDAY = datetime(2026, 6, 1)
PRICES = {"cream": 1.5, "strawberries": 4.0, "tea": 0.25, "jam": 20.0}
GOODS = [f"item {number}" for number in range(30)]


def receipts():
    """Three weeks. In the third, tea is on offer, jam is sold out, and cream goes with strawberries."""
    chance = random.Random(0)
    for number in range(21 * 200):
        time, store = MONDAY + number * timedelta(days=1) / 200, chance.choice("abc")
        late = time >= MONDAY + timedelta(days=14)
        odds = {
            "tea": 0.4 if late else 0.1,
            "jam": 0 if late else 0.08,
            "fish": 0.2 if store == "c" else 0.02,
        }
        items = {*chance.sample(GOODS, 3), *(item for item in odds if chance.random() < odds[item])}
        berries = chance.random() < 0.1
        cream = berries if late else chance.random() < 0.1
        yield time, store, sorted(items) + ["cream"] * cream + ["strawberries"] * berries


RECEIPTS = list(receipts())
LINES = pl.DataFrame(
    [
        {"receipt": number, "timestamp": time, "store": store, "item": item}
        for number, (time, store, items) in enumerate(RECEIPTS)
        for item in items
    ]
)
PRICED = LINES.with_columns(quantity=2, price=pl.col("item").replace_strict(PRICES, default=1.0))


def baskets(days=range(21), stores="abc"):
    return [items for time, store, items in RECEIPTS if (time - MONDAY).days in days and store in stores]


def recount(recent, earlier):
    found = {}
    counts = [
        Counter(subject for b in side for size in (1, 2) for subject in combinations(sorted(set(b)), size))
        for side in (recent, earlier)
    ]
    for size in 1, 2:
        subjects = [s for s, total in (counts[0] + counts[1]).items() if len(s) == size and total >= 5]
        now, before = (
            PairCounts(*np.array([[count[s], count[s[:1]], count[s[1:]]] for s in subjects]).T, len(side))
            for count, side in zip(counts, (recent, earlier), strict=True)
        )
        change = item_change(now[0], now[3], before[0], before[3]) if size == 1 else pair_change(now, before)
        change.p_value[~discoveries(change)] = 1
        for row in np.flatnonzero(discoveries(change)):
            numbers = now.both[row], len(recent), before.both[row], len(earlier), change.expected[row]
            found[subjects[row]] = pytest.approx(numbers)
    return found


def counted(comparison):
    return {
        one.items: (
            one.recent_count,
            one.recent_baskets,
            one.earlier_count,
            one.earlier_baskets,
            one.expected,
        )
        for one in comparison
    }


@pytest.mark.parametrize(
    ("options", "recent", "earlier"),
    [
        ({}, baskets(range(14, 21)), baskets(range(7, 14))),
        ({"period": timedelta(days=8)}, baskets(range(13, 21)), baskets(range(5, 13))),
        ({"against": "2w"}, baskets(range(14, 21)), baskets(range(14))),
        ({"period": "2026-06-15.."}, baskets(range(14, 21)), baskets(range(14))),
        (
            {"period": ["2026-06-16..2026-06-17", date(2026, 6, 20)]},
            baskets({15, 16, 19}),
            baskets(set(range(21)) - {15, 16, 19}),
        ),
        ({"against": "2026-06-10..2026-06-16"}, baskets(range(14, 21)), baskets(range(9, 14))),
        (
            {"period": "2026-06-15 00:00..2026-06-18T02:00+02:00"},
            baskets({14, 15, 16}),
            baskets({*range(14), *range(17, 21)}),
        ),
        ({"time_zone": "Pacific/Auckland"}, baskets(range(14, 21)), baskets(range(7, 14))),
        ({"segment": "store=c"}, baskets(stores="c"), baskets(stores="ab")),
        (
            {"segment": "store=a", "against": "store=c", "period": "7d"},
            baskets(range(14, 21), "a"),
            baskets(range(14, 21), "c"),
        ),
    ],
)
def test_it_finds_what_a_recount_finds(options, recent, earlier, monkeypatch):
    monkeypatch.setattr(analysis, "_PAIRS_AT_ONCE", 5_000)
    assert counted(bs.compare(LINES, **options)) == recount(recent, earlier) != {}


def test_of_two_sources_the_second_is_held_against_the_first():
    before, after = baskets(range(14)), [items * 2 for items in baskets(range(14, 21))]
    assert counted(bs.compare(before, after)) == recount(after, before)


def test_a_promotion_is_told_once_and_not_for_each_of_its_pairs():
    found = {one.items: one.type for one in bs.compare(LINES)}
    assert found == {("tea",): "rising", ("jam",): "falling", ("cream", "strawberries"): "rising"}
    assert {one.items for one in bs.compare(LINES, ignore=["tea", "cream"])} == {("jam",)}


def test_shuffled_baskets_and_a_bulk_order_tell_nothing():
    mixed = random.Random(1).sample(baskets(), len(RECEIPTS))
    bulk = [[f"rare {number}" for number in range(75)]] * 5
    assert len(bs.compare(mixed[100:], mixed[:100] + bulk)) == 0
    assert len(bs.compare(mixed[100:], mixed[:100] + bulk, max_basket=0)) >= 75


def test_the_echoes_of_a_promotion_let_in_no_false_pairs():
    chance, names = np.random.default_rng(1), [f"{number}-pack" for number in range(150)]
    usual = chance.uniform(0.02, 0.08, 150)
    before, after = (
        pl.DataFrame(chance.random((20_000, 150)) < odds, names)
        for odds in (usual, usual * np.repeat([3, 1], [1, 149]))
    )
    found = bs.compare(before, after)
    assert found.differences[0].items == ("0-pack",)
    assert len(found.pairs) == 0


@pytest.mark.parametrize("start, stop, direction", [(10, 14, "rising"), (0, 4, "falling")])
def test_offers_that_share_part_of_a_week_make_no_pairs(start, stop, direction):
    chance, offers = np.random.default_rng(0), ["cake", "jam", "tea"]
    days = chance.uniform(0, 14, 20_000)
    holds = chance.random((len(days), 3)) < np.where((start <= days) & (days < stop), 0.7, 0.12)[:, None]
    lines = [
        {"receipt": number, "timestamp": MONDAY + timedelta(day), "item": item}
        for number, day in enumerate(days)
        for item in ["milk", *np.compress(holds[number], offers).tolist()]
    ]
    found = {one.items: one.type for one in bs.compare(pl.DataFrame(lines))}
    assert found == {(item,): direction for item in offers}


def test_a_repeated_order_is_not_told_pair_by_pair():
    order = GOODS[:12]
    later = baskets(range(14, 21)) + [order] * 200
    assert len([items for items in recount(later, baskets(range(14))) if set(items) <= set(order)]) > 60
    assert [one.items for one in bs.compare(baskets(range(14)), later).pairs] == [("cream", "strawberries")]


def spending(comparison):
    return [(one.items, round(one.extra_money / one.excess, 2)) for one in comparison]


def test_money_ranks_in_place_of_baskets(tmp_path):
    assert bs.compare(LINES).differences[0].items == ("tea",)
    pair = "cream", "strawberries"
    twice = [(("jam",), 40), (pair, 11), (("tea",), 0.5)]
    wholesale = PRICED.with_columns(quantity=pl.when(pl.col("receipt") % 50 == 0).then(9000).otherwise(2))
    assert spending(bs.compare(wholesale)) == twice
    assert spending(bs.compare(LINES.with_columns(sales_value=2 * PRICED["price"]))) == twice
    assert spending(bs.compare(PRICED.rename({"price": "cost"}), price_field="cost")) == twice

    catalog = tmp_path / "products.csv"
    catalog.write_text("item,group,price\ncream,dairy,1.5\nstrawberries,fruit,4\ntea,drinks,0.25\njam,,20\n")
    assert spending(bs.compare(PRICED.drop("price"), catalog=catalog)) == twice
    once = [(("jam",), 20), (("dairy", "fruit"), 5.5), (("drinks",), 0.25)]
    sides = baskets(range(7, 14)), baskets(range(14, 21))
    assert spending(bs.compare(*sides, catalog=catalog, level="group")) == once
    assert spending(bs.compare(PRICED.drop("quantity"), catalog=catalog, level="group")) == once


def test_prices_as_people_write_them(caplog):
    spelled = PRICED.with_columns(pl.col("price").cast(pl.String).str.replace(".", ",", literal=True) + " €")
    assert spending(bs.compare(spelled.with_columns(quantity=pl.lit("2 pcs")))) == spending(
        bs.compare(PRICED)
    )
    spelled[2, "price"] = "ask"
    assert spending(bs.compare(spelled)) == spending(bs.compare(PRICED))
    assert "row 3: in column price, 'ask' is not a number" in caplog.text
    with pytest.raises(bs.InputError, match="column store holds no prices"):
        bs.compare(spelled, price_field="store")


def test_codes_get_the_names_of_the_file():
    names = pl.when(pl.col("receipt") % 9 == 0).then(pl.lit("damaged")).otherwise(pl.col("item") + "!")
    coded = LINES.with_columns(description=names).rename({"item": "sku"})
    found = bs.compare(coded, ignore=["jam!"])
    assert [(one.items, one.names) for one in found.items] == [(("tea",), ("tea!",))]
    assert list(found.with_item("cream")) == list(found.search("CREAM!")) == list(found.pairs) != []
    assert "<bdi>cream!</bdi><br><bdi>strawberries!</bdi>" in found._repr_html_()
    assert [bar.get_width() for bar in found.plot().axes[0].patches] == [one.excess for one in found]


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ([baskets()], {}, "the baskets have no times"),
        ([LINES], {"period": "last week"}, "'last week' is not a period"),
        ([LINES], {"period": "2026-06-31"}, "is not a period"),
        ([LINES], {"period": "2026-06-09..2026-06-02"}, "ends before it starts"),
        ([LINES], {"period": "4w"}, "no basket lies in 2026-04-27 to 2026-05-24; they reach from 2026-06-01"),
        ([LINES], {"segment": "c"}, "'c' is not a segment"),
        ([LINES], {"segment": "store=C"}, "no basket has the store 'C'; did you mean 'c'"),
        ([LINES], {"segment": ["store=a", "store=b", "store=c"]}, "no basket of the rest"),
        ([LINES], {"segment": "store=a", "against": "store=a"}, "against itself"),
        ([LINES, LINES], {"period": "7d"}, "two files are compared whole"),
        ([pl.concat([LINES, LINES[0].with_columns(timestamp=datetime(9999, 12, 31))])], {}, "to 9999-12"),
        ([[], baskets()], {}, "holds no baskets"),
    ],
)
def test_mistakes_are_named(sources, options, message):
    with pytest.raises(bs.BasketstreamError, match=message):
        bs.compare(*sources, **options)


def test_the_command_keeps_text_as_text(cli, tmp_path):  # noqa: F811
    file, name = tmp_path / "sales.csv", "=1+1\x1b[2J"
    PRICED.with_columns(pl.col("item").replace("tea", name)).write_csv(file)
    rows = cli("compare", file, "--plot", tmp_path / "plot.svg").rows
    assert [row["items"] for row in rows] == [["jam"], [name], ["cream", "strawberries"]]
    cells = csv.DictReader(io.StringIO(cli("compare", file, "--format", "csv").out))
    assert [json.loads(row["names"]) for row in cells] == [row["items"] for row in rows]
    table = cli("compare", file, "--format", "table").out
    assert "=1+1\\x1b[2J" in table
    assert "cream + strawberries" in table
    assert len(cli("compare", file, "--limit", 1).rows) == 2
    assert pl.read_csv(io.StringIO(cli("trend", file, name, "--format", "csv").out)).height == 21
    ElementTree.parse(tmp_path / "plot.svg")


def test_a_trend_has_the_counts_and_the_interval_of_each_period():
    trend = bs.trend(LINES, "strawberries", "cream", every="week")
    rows = trend.to_polars().to_dicts()
    assert [row["start"] for row in rows] == [date(2026, 6, day) for day in (1, 8, 15)]
    for week, row in enumerate(rows):
        every = baskets(range(7 * week, 7 * week + 7))
        x, y = (sum(item in basket for basket in every) for item in ("strawberries", "cream"))
        both = sum({"strawberries", "cream"} <= set(basket) for basket in every)
        expected = (
            both,
            x,
            y,
            len(every),
            both / x,
            *binomtest(both, x).proportion_ci(),
            both * len(every) / x / y,
        )
        assert list(row.values())[1:] == pytest.approx(expected)
    assert list(trend.plot().axes[0].lines[0].get_ydata()) == [row["confidence"] for row in rows]
    assert trend._repr_html_().count("<tr>") == 4


def test_a_trend_goes_by_local_days_and_shows_periods_without_the_item():
    zoned = LINES.with_columns(pl.col("timestamp").dt.replace_time_zone("UTC"))
    days = bs.trend(zoned, "jam", "tea", time_zone="America/New_York").to_polars()
    assert days.row(0, named=True).items() >= {"start": date(2026, 5, 31), "baskets": 34}.items()
    assert days.row(-1, named=True).items() >= {"confidence": None, "low": 0, "high": 1}.items()
