"""What is news, and what is not."""

from datetime import timedelta

import numpy as np
import pytest

import basketstream as bs
from basketstream.options.windows import StreamOptions
from tests.news.shop import STAPLES, Sales, day, headlines


def test_a_promotion_is_one_story_with_its_dates_and_its_end_is_no_fall():
    sales = Sales(36, 800).sell(["tea"], 0.03).sell(["cake"], 0.02).sell(["jam"], 0.01)
    sales.sell(["tea", "cake"], 0.1 * sales.between(22, 27))
    sales.holds["jam"] |= sales.holds["tea"] & sales.holds["cake"] & (sales.rng.random(len(sales.days)) < 0.3)
    first, last = news = sales.news()
    assert headlines(news) == ["rising cake tea", "ended cake tea"]
    assert (first.began, first.ended, last.began, last.ended) == (day(22), None, day(22), day(27))
    assert first.told < day(23) and last.told < day(30)
    assert (last.direction, last.first_window, last.lasting) == ("rising", first.window, False)


def test_items_promoted_apart_make_no_pairs():
    sales = Sales(26, 2000)
    for item in "tea", "cake":
        sales.sell([item], np.where(sales.between(22), 0.25, 0.05))
    assert sorted(headlines(sales.news())) == ["rising cake", "rising tea"]


def test_promotions_that_begin_together_within_a_slide_make_no_pairs():
    sales, offers = Sales(17, 8000), ["cake", "jam", "tea"]
    for item in offers:
        sales.sell([item], np.where(sales.between(15.6), 0.3, 0.05))
    assert sorted(headlines(sales.news(slide="1d"))) == [f"rising {item}" for item in offers]


def test_the_luckiest_partners_of_a_promoted_item_are_no_news():
    for seed in range(5):
        sales = Sales(22, 3000, seed)
        sales.sell(["tea"], np.where(sales.between(15), 0.1, 0.02))
        for number in range(300):
            sales.sell([f"good {number}"], 0.05)
        assert headlines(sales.news("21d", "7d")) == ["rising tea"]


@pytest.mark.parametrize("direction", ["rising", "falling"])
def test_a_pair_is_told_though_the_sales_of_its_items_stay_the_same(direction):
    sales = Sales(30, 800)
    together = sales.between(22) == (direction == "rising")
    sales.sell(["tea", "cake"], 0.04 * together).sell(["tea"], 0.04 * ~together).sell(
        ["cake"], 0.04 * ~together
    )
    assert headlines(sales.news()) == [f"{direction} cake tea"]


def test_a_rare_pair_of_new_products_is_told_within_three_days():
    sales = Sales(25, 800)
    (news,) = sales.sell(["tea", "cake"], 0.01 * sales.between(22)).news(slide="1h")
    assert news.items == ("cake", "tea") and (news.earlier_count, news.ratio) == (0, None)


def test_a_product_that_sells_out_in_its_promotion_and_comes_back():
    sales = Sales(30, 2000)
    sales.sell(["tea"], np.select([sales.between(20, 22), sales.between(22, 25)], [0.2, 0], 0.05))
    news = sales.news()
    assert headlines(news) == ["rising tea", "ended tea", "falling tea", "ended tea"]
    assert [(one.began, one.ended) for one in news[1::2]] == [(day(20), day(22)), (day(22), day(25))]
    assert news[2].told < day(23)


def test_a_change_that_lasts_becomes_the_usual_and_is_not_told_again():
    sales = Sales(40, 500)
    news = sales.sell(["tea"], np.where(sales.between(12), 0.2, 0.04)).news("14d")
    assert headlines(news) == ["rising tea", "ended tea"]
    assert news[1].lasting and day(24) < news[1].told <= day(26)


@pytest.mark.parametrize(
    "window, slide", [("1d", "1h"), ("3d", "1h"), ("7d", "2h"), ("10d", "1h"), ("14d", "1d"), (35_000, 500)]
)
def test_the_rhythm_of_the_day_and_the_week_is_no_news_and_hides_none(window, slide):
    sales = Sales(18, 5000)
    is_morning, is_weekend = (sales.days % 1 >= 1 / 4) & (sales.days % 1 < 1 / 2), sales.days % 7 >= 5
    sales.sell(["coffee", "roll"], np.where(is_morning, 0.2, 0.04)).sell(
        ["beer"], np.where(is_weekend, 0.15, 0.05)
    )
    sales.holds["staple 0"] &= ~sales.between(17)
    assert [one for one in headlines(sales.news(window, slide)) if one != "ended staple 0"] == [
        "falling staple 0"
    ]


def test_summer_time_is_no_news():
    sales = Sales(11, 5000)
    hours = (sales.days % 1) * 24 + sales.between(9)
    assert sales.sell(["roll"], np.where((hours >= 7) & (hours < 10), 0.5, 0.01)).news(slide="1h") == []


def test_larger_baskets_are_no_news():
    sales = Sales(26, 2000)
    for item, share in STAPLES.items():
        sales.sell([item], share * sales.between(22))
    assert sales.news() == []


@pytest.mark.parametrize("products, stories", [(200, 0), (30, 1)])
def test_a_bulk_order_on_many_receipts_is_no_burst(products, stories):
    sales = Sales(26, 800)
    sales.sell([f"part {number}" for number in range(products)], sales.between(22, 22.05))
    assert sum(news.type != "ended" for news in sales.news(max_basket=0)) == stories


def test_stories_stay_within_the_budget_and_the_strongest_come_first():
    sales = Sales(23, 800)
    for number in range(8):
        sales.sell([f"new {number}"], 0.1 * 1.3**number * sales.between(22))
    assert len(sales.news()) == 8
    assert headlines(sales.news(memory_budget="64KiB")) == [f"rising new {number}" for number in (7, 6, 5, 4)]


def test_a_miner_tells_news_in_a_count_window_unless_it_is_turned_off():
    baskets = [["tea", "milk"], ["bread"]] * 200 + [["tea", "milk"], ["bread", "jam"]] * 50
    (news,) = (news for update in bs.Miner(window=400, slide=50).push(baskets) for news in update.news)
    assert (news.type, news.window, news.began, news.told) == ("rising", 9, None, None)
    assert "jam" in news.items
    assert (news.recent_count, news.recent_baskets, news.earlier_count, news.earlier_baskets) == (
        25,
        50,
        0,
        350,
    )
    assert not any(update.news for update in bs.Miner(window=400, slide=50, recent=0).push(baskets))


def test_recent_is_a_span_or_a_share_of_up_to_half_the_window():
    slides = [StreamOptions.checked(recent=recent).recent_slides for recent in ("2d", timedelta(1), "0.5", 0)]
    assert slides == [48, 24, 336, 0]
    assert StreamOptions(window=1000, slide=100, recent="300").recent_slides == 3
    assert StreamOptions(window=1000).recent_slides == 0
    for recent, why in (
        ("15d", "half of window"),
        (0.6, "half of window"),
        (25, "a duration"),
        (-1, "above zero"),
    ):
        with pytest.raises(bs.OptionError, match=why):
            StreamOptions.checked(recent=recent)
