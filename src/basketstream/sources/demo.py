"""A made-up grocery, the same on every run, in which a promotion starts and ends."""

from datetime import UTC, datetime, timedelta
from random import Random

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.events.batch import Events
from basketstream.options.windows import micros

OPENING = datetime(2026, 6, 1, tzinfo=UTC)
DAYS = 12
PROMOTION = range(4, 7)  # days after the opening
STORY = "A grocery, 1 to 12 June. From 5 to 7 June, strawberries come with cream at half price."

_BASKETS_A_DAY = 900
_STORES = ("harbour", "market", "station")
_OPEN_HOURS = (8, 21)

# Each habit: the share of shoppers who have it, and the chance of each item for those who do.
_Habit = tuple[float, dict[str, float]]
_HABITS: list[_Habit] = [
    (0.14, {"pasta": 0.9, "tomato sauce": 0.8}),
    (0.11, {"cereal": 1, "milk": 0.8}),
    (0.08, {"tortilla chips": 1, "salsa": 0.4, "beer": 0.3}),
    (0.08, {"bread": 1, "butter": 0.4, "jam": 0.3}),
    (0.06, {"coffee": 0.9, "biscuits": 0.3}),
]
_PROMOTED: _Habit = (0.18, {"strawberries": 1, "cream": 0.85, "meringues": 0.12})
_STAPLES = {
    "milk": 0.2, "bread": 0.2, "bananas": 0.18, "eggs": 0.15, "apples": 0.12, "cheese": 0.11, "yogurt": 0.1,
    "chicken": 0.09, "potatoes": 0.09, "onions": 0.08, "tomatoes": 0.08, "beer": 0.07, "orange juice": 0.07,
    "chocolate": 0.07, "butter": 0.06, "rice": 0.05, "tea": 0.05, "wine": 0.05, "strawberries": 0.04,
    "biscuits": 0.04, "cream": 0.03, "coffee": 0.03, "pasta": 0.02, "tomato sauce": 0.02, "salsa": 0.01,
    "jam": 0.01, "meringues": 0.005,
}  # fmt: skip


def demo_events(seed: int = 0) -> Events:
    """Every sale in time order, with its id and store. The store is also its segment."""
    chance = Random(seed).random  # the one method whose sequence Python promises to keep
    baskets, times, stores = [], [], []
    opens, closes = _OPEN_HOURS
    for day in range(DAYS):
        habits = [(1, _STAPLES), *_HABITS, *([_PROMOTED] if day in PROMOTION else [])]
        for hour in sorted(opens + (closes - opens) * chance() for _ in range(_BASKETS_A_DAY)):
            basket: list[str] = []
            while not basket:
                for share, items in habits:
                    if chance() < share:
                        basket += [item for item, odds in items.items() if chance() < odds]
            baskets.append(sorted(set(basket)))
            moment = OPENING + timedelta(days=day, seconds=int(hour * 3600))
            times.append(micros(moment - datetime.fromtimestamp(0, UTC)))
            stores.append(_STORES[int(chance() * len(_STORES))])
    ids = np.array([f"r-{number}" for number in range(1, len(baskets) + 1)], object)
    places = np.array(stores, object)
    return Events(ItemLists.of(baskets), np.array(times, np.int64), ids, places, segments=places)
