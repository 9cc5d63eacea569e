"""Published rules that belong to no trie: they outlive a rebuild, a restart or a window over budget."""

from typing import NamedTuple

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Mask, Vocabulary
from basketstream.columns.rules import COUNTS, Rules


class Published(NamedTuple):
    """Unlike `Rules`, it can spell an itemset once for all its rules, so a new trie looks it up only once."""

    itemsets: ItemLists
    sides: Ints  # the antecedents and the consequents, as positions in `itemsets`
    counts: Ints  # the four that each rule was published with
    negative: Mask

    @staticmethod
    def of(rules: Rules, vocabulary: Vocabulary) -> "Published":
        itemsets = vocabulary.adopt(ItemLists.concat([rules.antecedents, rules.consequents]))
        counts = np.array([getattr(rules, name) for name in COUNTS], np.int32)
        return Published(itemsets, np.arange(2 * len(rules)).reshape(2, -1), counts, rules.negative)

    def only(self, kept: Mask) -> "Published":
        if kept.all():
            return self
        return Published(self.itemsets, *(column.compress(kept, -1) for column in self[1:]))

    def rules(self) -> Rules:
        left, right = map(self.itemsets.take, self.sides)
        return Rules(left, right, self.negative, *self.counts.astype(np.int64))
