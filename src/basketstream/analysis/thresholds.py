"""Choosing a count when none is given: the lowest that keeps the result to a size that people can use."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from pydantic import ByteSize

from basketstream.columns.items import Ints, ItemLists
from basketstream.columns.rules import Rules
from basketstream.errors import OverBudgetError
from basketstream.models.snapshot import Snapshot
from basketstream.notes import notes
from basketstream.options.mining import MiningOptions

MOST_RESULTS = 10_000
LEAST_COUNT = 5  # what fewer baskets show is mostly chance
_TRIAL_BUDGET, _TRIAL_BYTES_AN_ITEM = 2**27, 64

# With these on, a lower count can take rules away, so they are left out of trials.
UNSTEADY: dict[str, Any] = {"compact": None, "max_p": None, "drop_redundant": False, "top_k": None}

SomeOptions = TypeVar("SomeOptions", bound=MiningOptions)


def trial(baskets: ItemLists, options: MiningOptions, **changes: Any) -> Snapshot:
    """Mine with some options changed, under a budget that makes an explosion end early."""
    budget = min(options.memory_budget, _TRIAL_BUDGET + _TRIAL_BYTES_AN_ITEM * len(baskets.items))
    return Snapshot(baskets, options.model_copy(update={**changes, "memory_budget": ByteSize(budget)}))


def with_threshold(baskets: ItemLists, options: SomeOptions, itemsets: str | None = None) -> SomeOptions:
    """The options, with a chosen `min_count` if they have no support threshold."""
    if options.min_support or options.min_count or not len(baskets):
        return options
    count = choose_count(baskets, options, itemsets)
    notes.warning(
        f"no min_support or min_count given: using min_count {count:,} (support {count / len(baskets):.3g})"
    )
    return options.model_copy(update={"min_count": count})


def choose_count(baskets: ItemLists, options: MiningOptions, itemsets: str | None = None) -> int:
    """The lowest count, down to five or so, that gives at most MOST_RESULTS rules or itemsets."""

    def strengths(count: int) -> Ints:
        mined = trial(baskets, options, min_count=count, min_support=None, **UNSTEADY)
        if itemsets:
            return mined.itemsets("frequent" if itemsets == "frequent" else "closed").count
        return strengths_of(mined.rules())

    floor = min(LEAST_COUNT, max(2, len(baskets) // 100), max(len(baskets), 1))
    count, found = descend(strengths, top_count(baskets), floor, MOST_RESULTS + 1)
    if len(found) <= MOST_RESULTS:
        return count
    cut = int(np.sort(found)[-MOST_RESULTS - 1])
    # Where a tie leaves nothing above the cut, too many results are of more use than none.
    return cut + 1 if found.max() > cut else cut


def strengths_of(rules: Rules) -> Ints:
    """For each rule, the highest `min_count` that it meets."""
    return np.where(rules.negative, np.minimum(rules.antecedent_count, rules.consequent_count), rules.count)


def top_count(baskets: ItemLists) -> int:
    """No itemset is in more baskets than this."""
    return min(int(np.bincount(baskets.items).max(initial=1)), max(len(baskets), 1))


def descend(strengths: Callable[[int], Ints], start: int, floor: int, enough: int) -> tuple[int, Ints]:
    """Lower the count until there are `enough` results, or to the floor, or to the edge of the budget.

    Gives that count and its results. If all that fit are empty, it gives the first count that does not fit.
    """
    fits, found, too_low = max(start, floor) + 1, np.empty(0, np.int64), 0
    while len(found) < enough and fits > floor and fits - too_low > max(1, too_low // 50):
        step = 4 if len(found) < enough // 100 else 2
        count = (fits + too_low) // 2 if too_low else max(fits // step, floor)
        try:
            fits, found = count, strengths(count)
        except OverBudgetError:
            too_low = count
    return (too_low if too_low and not len(found) else fits), found
