"""One model: some rows of the window's log, and the rules that hold in them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Vocabulary
from basketstream.columns.log import BasketLog
from basketstream.columns.rules import Rule, Rules
from basketstream.errors import OverBudgetError
from basketstream.index.basket_index import BasketIndex
from basketstream.itemsets.budget import BUDGET_A_MEMBER, Budget, Lengths
from basketstream.itemsets.frequent import FrequentItemsets
from basketstream.kernels.compiled import Full
from basketstream.kernels.cores import WORTH_SPLITTING
from basketstream.models.cuts import Cut, ladder, lowest_that_fits, rung_of, spelled_out, with_cut
from basketstream.models.long_baskets import LongBaskets
from basketstream.options.mining import FeedOptions
from basketstream.outputs.update import Changes, InForce
from basketstream.related.snapshot import SnapshotLists
from basketstream.rules import evidence
from basketstream.rules.published import Published
from basketstream.rules.rule_miner import RuleMiner, TooManyRulesError

WHOLESALE = 1 / 3  # when this share of the window arrives or leaves at once, mining afresh is quicker...
SMALL_SLIDE = 64  # ...unless so few baskets do that setting up is the greater cost
SHRINKAGE = 0.8  # once min_support's count has been seen to fall, the trie follows only this share of a rise
_BYTES_FOR_MAX_RULES = 1600  # without thresholds, a model mines no more than this for each of max_rules...
_LEAST_TO_MINE = 2**28  # ...or than this in all
_MOST_DEAD = 8  # its part of the budget covers a trie of so many times its frequent itemsets


class BudgetUse(NamedTuple):
    """What a model's next window depends on, beside its baskets and its published rules."""

    cut: Cut | None = None
    over_budget: bool = False  # whether memory_budget is the reason for the cut
    period: int | None = None  # in which a lesser cut was last tried
    nbytes: int = 0  # of the budget; only known beside other models


class Model:
    def __init__(self, options: FeedOptions, log: BasketLog[Vocabulary]) -> None:
        vocabulary = log.vocabulary
        self._options, self._log, self._vocabulary = options, log, vocabulary
        # Numbered now, so that closing a window never writes to the vocabulary, which other models share.
        self._named_in_options = vocabulary.numbers([*options.ignore, *options.never_recommend])
        self._index = BasketIndex(log, options.ignore)
        leaves_out = options.by_evidence if options.max_basket is None else options.max_basket > 0
        self._long = LongBaskets(log, options.max_basket) if leaves_out else None
        self._uncut = Lengths(options.max_length, evidence.MIN_COUNTS if options.by_evidence else (1,))
        self._most_to_mine = max(_BYTES_FOR_MAX_RULES * options.max_rules, _LEAST_TO_MINE)
        # The published rules are in the rule miner or, while there is none, set aside.
        self._miner: RuleMiner | None = None
        self._set_aside = self._none = Published.of(Rules.of([]), vocabulary)
        self.rule_count = 0  # published
        self.budget_use = BudgetUse()
        self._least_count = 1  # that the support thresholds ask of the window being closed
        self._shrinkage = 1.0
        self._was_wholesale = False

    def __len__(self) -> int:
        return len(self._index)

    @property
    def index(self) -> BasketIndex:
        """The baskets of the last window."""
        return self._index

    @property
    def baskets(self) -> int:
        """With those that are left out."""
        return len(self) + (self._long.left_out if self._long else 0)

    def add(self, rows: Ints) -> None:
        """Take in these rows of the log. They are ascending, and follow all that were added before."""
        self._index.add(self._long.add(rows) if self._long else rows)

    def remove(self, rows: Ints) -> None:
        self._index.remove(self._long.remove(rows) if self._long else rows)

    def resume(self, published: Rules) -> None:
        """Go on from rules that an earlier process published."""
        self._miner, self._set_aside = None, Published.of(published, self._vocabulary)
        self.rule_count = len(published)

    def close(self, allowance: int | None = None, period: int | None = None) -> Changes:
        """Take in the baskets added and removed since the last window.

        `allowance` is its part of memory_budget, if it shares that. A model that has raised its counts tries
        lower ones once in each `period`, or without one in each window.
        """
        if self._long and (limit := self._long.due_limit(len(self))) != self._long.limit:
            self._detach()
            rows = self._long.change_limit(limit, self._index.log_rows())
            self._index = BasketIndex(self._log, self._options.ignore)
            self._index.add(rows)
        self._least_count, nbytes = self._threshold(1), allowance or self._options.memory_budget
        most_to_mine = min(nbytes, self._most_to_mine) if self._options.by_evidence else nbytes
        miner = self._mine(budget := Budget.of(nbytes, most_to_mine), period)
        if allowance:
            members = miner.frequent.members_meeting(self._least_count)
            self.budget_use = self.budget_use._replace(nbytes=min(BUDGET_A_MEMBER * members, most_to_mine))
            if miner.frequent.member_count > _MOST_DEAD * (members + 128):  # others need that memory
                miner = self._start_over(self.budget_use.cut, budget, expects_slides=True)
        added, updated, removed = miner.publish()
        self.rule_count += len(added) - len(removed)
        return Changes(added, updated, removed, len(self), self.rule_count, self._in_force(miner))

    @property
    def rules(self) -> Rules:
        """The published rules, with their exact counts in the last window that was mined."""
        rules = self._miner.current() if self._miner else self._set_aside.rules()
        return replace(rules, popular=self.popular())

    def popular(self) -> Sequence[tuple[str, int]]:
        """The most bought items of the last window that may be recommended, with their counts."""
        return self._index.most_bought(self._options.never_recommend)

    def largest_pair_counts(self, baskets_at_stake: int) -> Ints | None:
        """For each item of the index, a count that none of its pairs exceeds.

        None without a threshold of the user's, or if reading so many baskets is as quick as finding this out.
        """
        if not self._miner or self._options.by_evidence:
            return None
        frequent = self._miner.frequent
        if frequent.lengths.longest == 1 or len(frequent) > baskets_at_stake:
            return None
        largest = np.full_like(self._index.counts, self._in_force(self._miner).min_counts[0] - 1)
        pairs = np.flatnonzero(frequent.members.lengths == 2)
        np.maximum.at(largest, frequent.members.take(pairs).items, frequent.counts[pairs].repeat(2))
        return largest

    def left_out_items(self) -> Ints:
        """Those of the baskets that are too long to count, in the vocabulary's numbers, with repeats."""
        return self._long.left_out_items() if self._long else np.empty(0, np.int32)

    def items_in_use(self) -> Iterator[Ints]:
        yield self._index.arrays.vocabulary_number[: self._index.known]
        yield self._named_in_options
        yield self._set_aside.itemsets.items

    @property
    def nbytes(self) -> int:
        return self._index.nbytes + (self._miner.frequent.nbytes + self._miner.nbytes if self._miner else 0)

    def _threshold(self, shrinkage: float) -> int:
        return self._options.least_count(int(shrinkage * len(self)), self._options.retain)

    def _in_force(self, miner: RuleMiner) -> InForce:
        (longest, by_length), least, long = miner.frequent.lengths, self._least_count, self._long
        min_counts = [max(count, least) for count in spelled_out(by_length, longest or len(by_length) + 1)]
        if longest != self._options.max_length:  # no window has the count that longer rules need
            min_counts += [max(len(self) + 1, min_counts[-1])] * max(self._options.max_length - longest, 1)
        max_basket, left_out = (long.limit, long.left_out) if long else (None, 0)
        return InForce(min_counts, max_basket, left_out, self.budget_use.over_budget)

    def _mine(self, budget: Budget, period: int | None) -> RuleMiner:
        wholesale = self._index.changes > max(WHOLESALE * len(self), SMALL_SLIDE)
        expects_slides, self._was_wholesale = not (wholesale and self._was_wholesale), wholesale
        cut, for_memory = self.budget_use.cut, None
        if cut is None or (period is not None and period == self.budget_use.period):
            try:
                followed = None if wholesale else self._follow(budget)
                return followed or self._start_over(cut, budget, expects_slides)
            except OverBudgetError as error:
                for_memory = not isinstance(error, TooManyRulesError)
        self._choose_cut(budget, period, for_memory)
        return self._start_over(self.budget_use.cut, budget, expects_slides)

    def _choose_cut(self, budget: Budget, period: int | None, failed_for_memory: bool | None) -> None:
        """Look above the present cut if it has failed, and with None below it.

        Only fresh tries are judged, so the choice follows from the counts and stored state alone.
        """
        rungs = ladder(self._uncut, self._least_count, len(self))
        present, last = rung_of(self.budget_use.cut, rungs), len(rungs) - 1
        low, guess = (-1, present - 1) if failed_for_memory is None else (min(present, last - 1), present + 1)
        for_memory = {low: bool(failed_for_memory)}  # each rung that has failed, and why

        def fits(rung: int) -> bool:
            try:
                self._mine_afresh(rungs[rung], budget, follows=False)
            except OverBudgetError as error:
                for_memory[rung] = not isinstance(error, TooManyRulesError)
            return rung not in for_memory

        self._detach()
        chosen = lowest_that_fits(fits, low, last, guess)
        is_limit = not self._options.by_evidence or budget.nbytes < self._most_to_mine
        self.budget_use = BudgetUse(rungs[chosen], is_limit and for_memory[chosen - 1], period)

    def _follow(self, budget: Budget) -> RuleMiner | None:
        if not (miner := self._miner):
            return None
        if (needed := self._least_count) < (threshold := miner.frequent.threshold):
            self._shrinkage = SHRINKAGE
        if needed < SHRINKAGE * threshold - 1:  # too much would become frequent at once
            return None
        try:
            arrived, left = self._index.follow()
            if needed > threshold:
                needed = max(threshold, self._threshold(self._shrinkage))
            candidates = miner.frequent.count(arrived, left, needed)
            # The old rules' counts are final now, so they can be tested while new itemsets are found.
            miner.update(arrived, left, budget, meanwhile=partial(miner.frequent.promote, candidates))
        except (Full, OverBudgetError):  # what fills it may be dead: only a fresh trie can tell
            return None
        return miner

    def _start_over(self, cut: Cut | None, budget: Budget, expects_slides: bool) -> RuleMiner:
        self._detach()
        self._miner = self._mine_afresh(cut, budget, follows=expects_slides)
        self._set_aside = self._none
        return self._miner

    def _mine_afresh(self, cut: Cut | None, budget: Budget, *, follows: bool) -> RuleMiner:
        mine = partial(FrequentItemsets, self._index, self._least_count, with_cut(self._uncut, cut), budget)
        frequent = None
        if follows:
            with suppress(OverBudgetError):  # it may fit without a border, and is then mined in each window
                frequent = mine(follows=True)
        if frequent is None:
            frequent = mine(follows=False)
        return RuleMiner(frequent, self._options, budget, self._set_aside)

    def _detach(self) -> None:
        if self._miner:
            self._index.drop_bitmaps()  # the next trie needs new ones, and their memory holds the rules' copy
            self._set_aside, self._miner = self._miner.detached(), None


def warm_up(options: FeedOptions) -> None:
    """Compile, or load, every kernel that a model with these options will call."""
    len(SnapshotLists(ItemLists.of(["ab", "ab"]), FeedOptions(), {"a": "letters"}))
    alike = FeedOptions(
        min_confidence=0.6,
        min_support=options.min_support and 0.5,
        min_count=None if options.by_evidence else 1,
        max_consequent=options.max_consequent,
        drop_redundant=options.drop_redundant,
        negative_interest=options.negative_interest and 0.1,
    )
    model = Model(alike, log := BasketLog(vocabulary := Vocabulary()))
    model.resume(Rules.of([Rule(("a",), ("b",), False, 1, 1, 1, 1)]))
    # A build, a window that shrinks, and two wholesale changes.
    for arriving, leaving in (2, []), (0, [0, 1]), (WORTH_SPLITTING, []), (WORTH_SPLITTING, []):
        model.add(log.append(vocabulary.encode(["ab", "a"] * arriving)))
        model.remove(np.array(leaving, np.int64))
        model.close(alike.memory_budget)
    dense = Model(FeedOptions(min_count=1), log)
    for _ in range(2):
        dense.add(log.append(vocabulary.encode([ascii_lowercase[:14]])))
        dense.close()
