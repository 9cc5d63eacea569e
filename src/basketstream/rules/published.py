"""Published rules that belong to no trie: they outlive a rebuild, a restart or a window over budget."""

from typing import NamedTuple

import numpy as np

from basketstream.columns.items import ItemLists, Mask, Vocabulary
from basketstream.columns.rules import COUNTS, Rules
from basketstream.kernels.compiled import Array
from basketstream.rules.derivation import ANTECEDENT, CONSEQUENT, SIDES
from basketstream.rules.verdicts import FIELDS


class Published(NamedTuple):
    itemsets: ItemLists
    entries: Array  # as in a ledger, but antecedents and consequents are positions in `itemsets`
    negative: Mask

    @staticmethod
    def of(rules: Rules, vocabulary: Vocabulary) -> "Published":
        entries = np.zeros((FIELDS, len(rules)), np.int32)
        entries[[ANTECEDENT, CONSEQUENT]] = np.arange(2 * len(rules)).reshape(2, -1)
        entries[SIDES:] = [getattr(rules, name) for name in COUNTS]
        itemsets = vocabulary.adopt(ItemLists.concat([rules.antecedents, rules.consequents]))
        return Published(itemsets, entries, rules.negative)

    def only(self, kept: Mask) -> "Published":
        return (
            self
            if kept.all()
            else Published(self.itemsets, self.entries.compress(kept, 1), self.negative[kept])
        )

    def rules(self) -> Rules:
        left, right = map(self.itemsets.take, self.entries[ANTECEDENT : CONSEQUENT + 1])
        return Rules(left, right, self.negative, *self.entries[SIDES:].astype(np.int64))
