"""Whether the news is true, how soon it comes, and what it costs.

python -m benchmarks.news [noise] [delays] [promotions] [cost]
"""

import sys
import time
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import polars as pl

import basketstream as bs
from basketstream.columns.items import ItemLists, offsets_of
from basketstream.events.batch import Events
from basketstream.options.windows import StreamOptions
from basketstream.pipeline import Pipeline
from benchmarks.datasets import journey_file, journey_receipts, public_file

HOUR = 3_600_000_000
DAY = 24 * HOUR


@cache
def journey():
    receipts = journey_receipts()
    return Events(ItemLists.of(receipts["items"].to_list()), receipts["timestamp"].dt.epoch().to_numpy())


@cache
def online_retail():
    if not (path := public_file("online-retail.parquet")):
        return None
    lines = pl.read_parquet(path).filter(pl.col("Quantity") > 0)
    invoices = lines.group_by("InvoiceNo").agg(pl.col("StockCode").unique(), pl.col("InvoiceDate").min())
    invoices = invoices.sort("InvoiceDate", "InvoiceNo")
    return Events(
        ItemLists.of(invoices["StockCode"].to_list()), invoices["InvoiceDate"].dt.epoch().to_numpy()
    )


def news_of(events, **options):
    """In the default window, of 28 days by the hour. Rules and lists have no effect on news, so are off."""
    updates = Pipeline(StreamOptions(max_length=1, related=0, **options)).replay(events)
    return [news for update in updates for news in update.news]


@cache
def real_news(data):
    return news_of(data())


def shuffled(events, seed=0):
    """Each basket gets another's time, so nothing really changes."""
    return replace(events, baskets=events.baskets.take(np.random.default_rng(seed).permutation(len(events))))


def with_items(events, rows, items):
    """These baskets also hold these items."""
    baskets, lengths = events.baskets, events.baskets.lengths.copy()
    lengths[rows] += len(items)
    added = np.insert(baskets.items, baskets.offsets[rows].repeat(len(items)), np.tile(items, len(rows)))
    return replace(events, baskets=ItemLists(offsets_of(lengths), added, baskets.names))


def noise():
    print("\n| a year, hourly | reports | shuffled | shuffled, with a bulk order |\n|---|--:|--:|--:|")
    for title, data in ("Complete Journey", journey), ("Online Retail", online_retail):
        if events := data():
            middle, still = len(events) // 2, shuffled(events)
            # Twenty receipts in a row, of the same 500 products.
            bulk = with_items(still, np.arange(middle, middle + 20), np.arange(500, dtype=np.int32))
            for note, options in ("", {}), (", with long baskets", {"max_basket": 0}):
                real = news_of(events, **options) if options else real_news(data)
                kinds = Counter(news.type for news in real).most_common()
                counts = f"{len(real):,} ({', '.join(f'{count} {kind}' for kind, count in kinds)})"
                others = " | ".join(str(len(news_of(other, **options))) for other in (still, bulk))
                print(f"| {title}{note} | {counts} | {others} |", flush=True)


def shop(a_day, days, rng):
    """Complete Journey's baskets, drawn at random, at its hours of the day.

    Of the 200 best sellers, a third sell a tenth as often after 11:00, and a third a third as often on
    weekdays.
    """
    source = journey()
    drawn = rng.choice(np.flatnonzero(source.baskets.lengths), a_day * days)
    hours = (rng.choice(source.times, len(drawn)) - 5 * HOUR) % DAY  # its times are five hours ahead
    times = np.sort(np.arange(days).repeat(a_day) * DAY + hours) + 4 * DAY  # from a Monday
    baskets, ranked = source.baskets.take(drawn), np.argsort(-np.bincount(source.baskets.items))
    sold_at, kept = times.repeat(baskets.lengths), np.ones(len(baskets.items))
    kept[np.isin(baskets.items, ranked[1:200:3]) & (sold_at % DAY >= 11 * HOUR)] = 1 / 10
    kept[np.isin(baskets.items, ranked[2:200:3]) & ((sold_at // DAY - 4) % 7 < 5)] = 1 / 3
    return Events(baskets.only(rng.random(len(kept)) < kept), times), ranked


def delays():
    print("\n| baskets a day | trials | hours to tell a pair: median, most | a sell-out | other reports |")
    print("|--:|--:|--:|--:|--:|")
    for a_day, days, trials in (800, 35, 30), (100_000, 12, 2):
        hours, others = {"rising": [], "falling": []}, 0
        for seed in range(trials):
            events, ranked = shop(a_day, days, rng := np.random.default_rng(seed))
            start = (4 + days - (6 if a_day < 10_000 else 2)) * DAY + int(rng.integers(9, 19)) * HOUR
            pair, gone = rng.choice(ranked[200:3000], 2, replace=False), rng.choice(ranked[:12:3])
            later = events.times >= start
            events = with_items(events, np.flatnonzero(later & (rng.random(len(events)) < 0.01)), pair)
            baskets = events.baskets
            baskets = baskets.only((baskets.items != gone) | ~later.repeat(baskets.lengths))
            news = news_of(replace(events, baskets=baskets))
            for kind, numbers in ("rising", pair), ("falling", [gone]):
                items = tuple(sorted(baskets.names[number] for number in numbers))
                told = [one.told.timestamp() * 1e6 for one in news if (one.type, one.items) == (kind, items)]
                hours[kind].append((told[0] - start) / HOUR if told else np.inf)
                others -= len(told[:1])
            others += len(news)
        figures = " | ".join(f"{np.median(some):.0f}, {max(some):.0f}" for some in hours.values())
        print(f"| {a_day:,} | {trials} | {figures} | {others} |", flush=True)


def promotions():
    """Promoted means in the mailer, or on display, in the week in which the news was told."""
    table = pl.scan_parquet(journey_file("promotions"))
    stores = table.select(pl.col("store_id").n_unique()).collect().item()
    features = table.filter((pl.col("mailer_location") != "0") | (pl.col("display_location") != "0"))
    features = features.group_by("product_id", "week").agg(stores=pl.len()).collect(engine="streaming")
    second_week = datetime(2017, 1, 2, 5, tzinfo=UTC)
    rising = {
        (int(item), (news.told - second_week) // timedelta(weeks=1) + 2)
        for news in real_news(journey)
        for item in news.items
        if news.type == "rising"
    }
    rising = pl.DataFrame(list(rising), ["product_id", "week"], orient="row")
    sold = pl.read_parquet(journey_file("transactions")).group_by("product_id", "week").len()
    others = sold.join(rising, ["product_id", "week"], how="anti")
    groups = {
        "Items told as rising, alone or in a pair": rising,
        "Other items that sold that week": others,
        "Other items in ten baskets or more that week": others.filter(pl.col("len") >= 10),
    }
    print("\n| in the week | item-weeks | promoted in most stores | in any |\n|---|--:|--:|--:|")
    for title, group in groups.items():
        featured = group.join(features, ["product_id", "week"], how="left")["stores"].fill_null(0)
        shares = " | ".join(f"{(featured > least).mean():.0%}" for least in (stores / 2, 0))
        print(f"| {title} | {len(group):,} | {shares} |")


def cost():
    """CPU time of slides with no thresholds and no lists, with news and without, taking turns."""
    print("\n| window, slide | ms a slide without news | with | ratio |\n|---|--:|--:|--:|")
    supermarket = Events(journey().baskets.take(np.flatnonzero(journey().baskets.lengths)))
    cases = [
        ("Complete Journey, 28d by 1h", journey().take(np.arange(30_000)), {}),
        ("Complete Journey, 50,000 by 1%", supermarket.take(np.arange(100_000)), {"window": 50_000}),
        ("Online Retail, 10,000 by 1%", online_retail(), {"window": 10_000}),
    ]
    bs.Miner(window=400, slide=100).push([["a", "b"]] * 800)
    for title, events, options in cases:
        if not events:
            continue
        options |= {"slide": options["window"] // 100} if options else {}
        pipelines = [Pipeline(StreamOptions(related=0, recent=recent, **options)) for recent in (0, 0.25)]
        feeds, seconds = [pipeline.replay(events) for pipeline in pipelines], [[], []]
        for feed, spent in zip(feeds * 10**5, seconds * 10**5, strict=True):
            started = time.process_time()
            if not next(feed, None):
                break
            spent.append(time.process_time() - started)
        without, with_news = (1000 * np.mean(spent[len(spent) // 2 + 1 :]) for spent in seconds)
        print(f"| {title} | {without:.2f} | {with_news:.2f} | {with_news / without:.2f} |", flush=True)


if __name__ == "__main__":
    for part in noise, delays, promotions, cost:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
