"""What `run` would publish, as far as a sample of the input can tell."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from basketstream.columns.items import ItemLists, Vocabulary
from basketstream.columns.log import BasketLog
from basketstream.errors import OverBudgetError
from basketstream.events.batch import Events
from basketstream.models.model import Model
from basketstream.models.snapshot import Snapshot
from basketstream.options.mining import FeedOptions
from basketstream.options.windows import STREAM_MIN_COUNT, StreamOptions, micros
from basketstream.sources import read_categories
from basketstream.sources.cells import renamed
from basketstream.windows.history import fullest_window
from basketstream.windows.receipts import standing_baskets

_FEWEST_BASKETS = 20
_FLOOD = 2  # times max_rules
_WAY_OUT = "Give neither min_count nor min_support, and each model chooses its rules by their evidence"


def forecast(sample: Events, options: StreamOptions) -> Iterator[str]:
    """Notes and warnings. All baskets are taken as one model's."""
    baskets, mining = fullest_window(sample, options), options.mining
    if len(baskets) < _FEWEST_BASKETS:
        yield "note: the sample has too few baskets in one window to tell which rules to expect"
        return
    window = max(_baskets_in_a_window(sample, options), len(baskets))
    if window == len(baskets):
        yield f"note: the sample holds a whole window, of {window:,} baskets"
    else:
        share, size = min(100 * len(baskets) / window, 99), f"{window:,}"
        size = f"about {size} at their pace" if options.by_time else size
        yield (
            f"note: the sample's {len(baskets):,} baskets are {share:.2g}% of a window, which holds {size}. "
            "A larger --sample tells more"
        )
    if options.level:
        categories, ignored = read_categories(options), set(options.ignore)
        baskets = renamed(
            baskets, ["" if item in ignored else categories.get(item, item) for item in baskets.names]
        )
    yield _by_evidence(baskets, window, mining) if mining.by_evidence else _given(baskets, window, mining)
    if options.segment_by:
        yield "note: that is for all baskets together; each segment's model has only its own"


def _baskets_in_a_window(sample: Events, options: StreamOptions) -> int:
    window = options.spans[0]
    if not isinstance(window, timedelta):
        return window
    times = standing_baskets(sample, options).times
    assert times is not None
    first, last = np.quantile(times, [0.05, 0.95])  # a few wrong dates must not set the pace
    return int(0.9 * len(times) * micros(window) / max(last - first, 1e6))


def _by_evidence(baskets: ItemLists, window: int, options: FeedOptions) -> str:
    model = Model(options, log := BasketLog(vocabulary := Vocabulary()))
    model.add(log.append(vocabulary.adopt(baskets)))
    changes = model.close()
    said = f"note: the sample gives solid evidence for {changes.rules:,} rules"
    if left_out := changes.in_force.left_out:
        said += f", leaving out {left_out:,} baskets of over {changes.in_force.max_basket:,} items"
    if window > len(baskets):
        said += f". Expect more from a full window, up to max_rules ({options.max_rules:,})"
    return said


def _given(baskets: ItemLists, window: int, options: FeedOptions) -> str:
    """The count is scaled down to the sample, but not so far that chance alone would make rules."""
    needed = options.least_count(window)
    scaled = -(-needed * len(baskets) // window)
    count = max(scaled, min(needed, STREAM_MIN_COUNT))
    if options.max_basket:
        baskets = baskets.take(np.flatnonzero(baskets.as_sets().lengths <= options.max_basket))
    tried = f"a rule needs {needed:,} baskets of a window, and at a count of {count:,} the sample"
    try:
        rules = len(
            Snapshot(baskets, options.model_copy(update={"min_count": count, "min_support": None})).rules()
        )
    except OverBudgetError:
        return f"warning: {tried} does not fit memory_budget. Expect a flood, at raised counts. {_WAY_OUT}"
    if rules > _FLOOD * options.max_rules:
        return f"warning: {tried} gives {rules:,} rules. Expect a flood. {_WAY_OUT}"
    if count > scaled:
        return (
            f"note: {tried} gives {rules:,} rules. It is too small to show rarer ones, so a full window may "
            "give far more"
        )
    if not rules:
        return f"warning: {tried} gives no rule. Expect few or none. {_WAY_OUT}"
    return f"note: {tried} gives {rules:,} rules. Expect roughly as many"
