"""One model: some rows of the window's log, and the rules that hold in them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Vocabulary
from basketstream.columns.log import BasketLog
from basketstream.columns.rules import Rule, Rules
from basketstream.errors import OverBudgetError
from basketstream.index.basket_index import BasketIndex
from basketstream.itemsets.frequent import FrequentItemsets
from basketstream.kernels.compiled import Full
from basketstream.kernels.cores import WORTH_SPLITTING
from basketstream.options.mining import FeedOptions
from basketstream.outputs.update import Changes
from basketstream.related.snapshot import SnapshotLists
from basketstream.rules.published import Published
from basketstream.rules.rule_miner import RuleMiner

WHOLESALE = 1 / 3  # when this share of the window arrives or leaves at once, mining afresh is quicker...
SMALL_SLIDE = 64  # ...unless so few baskets do that setting up is the greater cost
SHRINKAGE = 0.8  # once min_support's count has been seen to fall, the trie follows only this share of a rise


class Model:
    def __init__(self, options: FeedOptions, log: BasketLog[Vocabulary]) -> None:
        vocabulary = log.vocabulary
        self._options, self._vocabulary = options, vocabulary
        # Numbered now, so that closing a window never writes to the vocabulary, which other models share.
        self._named_in_options = vocabulary.numbers([*options.ignore, *options.never_recommend])
        self._index = BasketIndex(log, options.ignore)
        # The published rules are in the rule miner or, while there is none, set aside.
        self._miner: RuleMiner | None = None
        self._set_aside = self._none = Published.of(Rules.of([]), vocabulary)
        self.rule_count = 0  # published
        self._shrinkage = 1.0
        self._was_wholesale = self._was_stale = False

    def __len__(self) -> int:
        return len(self._index)

    @property
    def index(self) -> BasketIndex:
        """The baskets of the last window."""
        return self._index

    def add(self, rows: Ints) -> None:
        """Take in these rows of the log. They are ascending, and follow all that were added before."""
        self._index.add(rows)

    def remove(self, rows: Ints) -> None:
        self._index.remove(rows)

    def resume(self, published: Rules) -> None:
        """Go on from rules that an earlier process published."""
        self._miner, self._set_aside = None, Published.of(published, self._vocabulary)
        self.rule_count = len(published)

    def close(self) -> Changes:
        """Take in the baskets added and removed since the last window."""
        wholesale = self._index.changes > max(WHOLESALE * len(self), SMALL_SLIDE)
        expects_slides = not (self._was_stale or (wholesale and self._was_wholesale))
        self._was_wholesale, self._was_stale = wholesale, False
        try:
            miner = (not wholesale and self._follow()) or self._start_over(expects_slides)
        except OverBudgetError:
            none, self._was_stale = self._none.rules(), True
            return Changes(none, none, none, len(self), self.rule_count, stale=True)
        added, updated, removed = miner.publish()
        self.rule_count += len(added) - len(removed)
        return Changes(added, updated, removed, len(self), self.rule_count, stale=False)

    @property
    def rules(self) -> Rules:
        """The published rules, with their exact counts in the last window that was mined."""
        rules = self._miner.current() if self._miner else self._set_aside.rules()
        return replace(rules, popular=self.popular())

    def popular(self) -> Sequence[tuple[str, int]]:
        """The most bought items of the last window that may be recommended, with their counts."""
        return self._index.most_bought(self._options.never_recommend)

    def items_in_use(self) -> Iterator[Ints]:
        yield self._index.arrays.vocabulary_number[: self._index.known]
        yield self._named_in_options
        yield self._set_aside.itemsets.items

    @property
    def nbytes(self) -> int:
        return self._index.nbytes + (self._miner.frequent.nbytes + self._miner.nbytes if self._miner else 0)

    def _threshold(self, shrinkage: float) -> int:
        return self._options.least_count(int(shrinkage * len(self)), self._options.retain)

    def _follow(self) -> RuleMiner | None:
        if not (miner := self._miner):
            return None
        if (needed := self._threshold(1)) < (threshold := miner.frequent.threshold):
            self._shrinkage = SHRINKAGE
        if needed < SHRINKAGE * threshold - 1:  # too much would become frequent at once
            return None
        try:
            arrived, left = self._index.follow()
            threshold = min(needed, max(threshold, self._threshold(self._shrinkage)))
            candidates = miner.frequent.count(arrived, left, threshold)
            # The old rules' counts are final now, so they can be tested while new itemsets are found.
            miner.update(arrived, left, meanwhile=partial(miner.frequent.promote, candidates))
        except (Full, OverBudgetError):  # what fills it may be dead: only a fresh trie can tell
            return None
        return miner

    def _start_over(self, expects_slides: bool) -> RuleMiner:
        if self._miner:
            self._set_aside, self._miner = self._miner.detached(), None
        frequent = None
        if expects_slides:
            with suppress(OverBudgetError):
                frequent = FrequentItemsets(self._index, self._options, self._threshold(1), follows=True)
        if frequent is None:
            follows = bool(self._options.negative_interest)
            frequent = FrequentItemsets(self._index, self._options, self._threshold(1), follows=follows)
        miner = RuleMiner(frequent, self._options, self._set_aside)
        self._miner, self._set_aside = miner, self._none
        return miner


def warm_up(options: FeedOptions) -> None:
    """Compile, or load, every kernel that a model with these options will call."""
    len(SnapshotLists(ItemLists.of(["ab", "ab"]), FeedOptions()))
    alike = FeedOptions(
        min_confidence=0.6,
        min_support=options.min_support and 0.5,
        max_consequent=options.max_consequent,
        negative_interest=options.negative_interest and 0.1,
    )
    model = Model(alike, log := BasketLog(vocabulary := Vocabulary()))
    model.resume(Rules.of([Rule(("a",), ("b",), False, 1, 1, 1, 1)]))
    # A build, a window that shrinks, and two wholesale changes.
    for arriving, leaving in (2, []), (0, [0, 1]), (WORTH_SPLITTING, []), (WORTH_SPLITTING, []):
        model.add(log.append(vocabulary.encode(["ab", "a"] * arriving)))
        model.remove(np.array(leaving, np.int64))
        model.close()
