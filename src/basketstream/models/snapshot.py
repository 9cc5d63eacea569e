"""Mine a fixed set of baskets once, with the same code that follows a stream."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from basketstream.columns.items import Ints, ItemLists
from basketstream.columns.log import BasketLog
from basketstream.columns.rules import Itemsets, Rules
from basketstream.index.basket_index import BasketIndex
from basketstream.itemsets.budget import Budget, Lengths
from basketstream.itemsets.frequent import FrequentItemsets
from basketstream.options.mining import FeedOptions, MiningOptions
from basketstream.rules.filters import of_kind
from basketstream.rules.rule_miner import RuleMiner


class Snapshot:
    """The frequent itemsets of some baskets. Raises `OverBudgetError` as soon as they do not fit."""

    def __init__(self, baskets: ItemLists, options: MiningOptions, holding: Ints | None = None) -> None:
        self._options = FeedOptions.of(options, min_count=options.min_count or 1)
        self._budget = Budget.of(options.memory_budget)
        index = BasketIndex(log := BasketLog(baskets), options.ignore)
        index.add(log.append(baskets))
        least, follows = options.least_count(len(baskets)), bool(options.negative_interest)
        self._frequent = FrequentItemsets(
            index, least, Lengths(options.max_length), self._budget, follows=follows, holding=holding
        )

    def rules(self) -> Rules:
        rules, _, _ = RuleMiner(self._frequent, self._options, self._budget, None).publish()
        return replace(rules, popular=self._frequent.index.most_bought(self._options.never_recommend))

    def itemsets(self, kind: str = "frequent") -> Itemsets:
        frequent = self._frequent
        nodes = np.flatnonzero(of_kind(frequent, kind, frequent.threshold))
        return Itemsets(frequent.items_of(nodes), frequent.counts[nodes].astype(np.int64))

    @cached_property
    def cut(self) -> bool:
        """Are there frequent itemsets longer than max_length?"""
        return self._frequent.has_longer()

    @property
    def nbytes(self) -> int:
        """The memory that the itemsets take."""
        return self._frequent.nbytes
