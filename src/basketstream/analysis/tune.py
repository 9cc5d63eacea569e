"""What a range of thresholds would give, and which to take."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from basketstream.analysis.thresholds import LEAST_COUNT, top_count
from basketstream.columns.items import ItemLists, Vocabulary
from basketstream.columns.log import BasketLog
from basketstream.columns.rules import Rules
from basketstream.models.model import Model
from basketstream.options.mining import FeedOptions, MiningOptions

SAMPLE = 8192  # baskets, for coverage: within about a percentage point
NEAR_THE_BEST = 0.95
MOST_RECOMMENDED = 100_000  # rules
_MOST_TRIED = 300_000
_CONFIDENCES = (0.02, 0.1, 0.3, 0.5, 0.8)
_RULES_AT_ONCE = 4096


@dataclass(frozen=True)
class Outcome:
    min_count: int
    min_support: float
    min_confidence: float
    rules: int
    coverage: float  # the share of baskets to which some rule would add an item
    items: int  # that some rule recommends
    memory: int  # bytes of the daemon's model, with its baskets


def over_counts(baskets: ItemLists, options: MiningOptions) -> Iterator[Outcome]:
    """At counts of 1, 2 and 5 times a power of ten, and the given one, downwards until rules explode."""
    top = top_count(baskets)
    counts = {step * 10**power for power in range(10) for step in (1, 2, 5)} - ({1} if top > 1 else set())
    given = {options.least_count(len(baskets))} if options.min_count or options.min_support else set()
    for count in sorted({count for count in counts if count <= top} | given, reverse=True):
        outcome = _try(baskets, options, count, options.min_confidence)
        if outcome is None:
            return
        if outcome.rules or count in given:
            yield outcome
        if outcome.rules > _MOST_TRIED:
            return


def over_confidences(baskets: ItemLists, options: MiningOptions, count: int) -> Iterator[Outcome]:
    others = (confidence for confidence in _CONFIDENCES if confidence != options.min_confidence)
    return filter(None, (_try(baskets, options, count, confidence) for confidence in others))


def recommended(outcomes: list[Outcome], options: MiningOptions) -> Outcome | None:
    """The highest count that comes near the best coverage and the most items recommended.

    It leaves half the budget free for a busier window, and avoids counts so low that chance makes rules.
    """
    some = [outcome for outcome in outcomes if outcome.rules]
    roomy = [o for o in some if o.rules <= MOST_RECOMMENDED and 2 * o.memory <= options.memory_budget]
    sound = [outcome for outcome in roomy if outcome.min_count >= LEAST_COUNT] or roomy or some[:1]
    best_coverage = max((outcome.coverage for outcome in sound), default=0)
    near = [outcome for outcome in sound if outcome.coverage >= NEAR_THE_BEST * best_coverage]
    most_items = max((outcome.items for outcome in near), default=0)
    return next((outcome for outcome in near if 2 * outcome.items >= most_items), None)


def _try(baskets: ItemLists, options: MiningOptions, count: int, confidence: float) -> Outcome | None:
    """None if it is over the budget."""
    log = BasketLog(Vocabulary())
    baskets = log.vocabulary.adopt(baskets)
    model = Model(FeedOptions.of(options, min_count=count, min_support=None, min_confidence=confidence), log)
    model.add(log.append(baskets))
    if model.close().in_force.over_budget:
        return None
    rules = model.rules
    positive = rules.take(np.flatnonzero(~rules.negative))
    items = len(np.unique(positive.consequents.items))
    share = count / len(baskets)
    return Outcome(count, share, confidence, len(rules), coverage(positive, baskets), items, model.nbytes)


def coverage(rules: Rules, baskets: ItemLists) -> float:
    """The share of baskets that hold some rule's antecedent but not its consequent. Both share numbers."""
    if len(baskets) > SAMPLE:
        baskets = baskets.take(np.random.default_rng(0).choice(len(baskets), SAMPLE, replace=False))
    # A row of bits for each item in the sample, then an empty row for other items and a full one for padding.
    present, rows = np.unique(baskets.items, return_inverse=True)
    owners = np.repeat(np.arange(len(baskets)), baskets.lengths)
    bits = np.zeros((len(present) + 2, -(-len(baskets) // 8)), np.uint8)
    np.bitwise_or.at(bits, (rows, owners // 8), (1 << owners % 8).astype(np.uint8))
    bits[-1] = 0xFF
    row_of = np.full(len(rules.antecedents.names) + len(baskets.names) + 1, -2)
    row_of[present], row_of[-1] = np.arange(len(present)), -1

    left, right = row_of[rules.antecedents.padded()], row_of[rules.consequents.padded()]
    covered = np.zeros(bits.shape[1], np.uint8)
    for start in range(0, len(rules), _RULES_AT_ONCE):
        held, complete = (
            np.bitwise_and.reduce(bits[side[start : start + _RULES_AT_ONCE].T]) for side in (left, right)
        )
        covered |= np.bitwise_or.reduce(held & ~complete)
    return int(np.bitwise_count(covered).sum()) / len(baskets)
