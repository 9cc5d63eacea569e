"""Rules and itemsets as columns. A rule holds four counts; every measure derives from them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from basketstream.items import Ints, ItemLists, Mask, Vocabulary


class Rule(NamedTuple):
    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    negative: bool
    count: int  # type: ignore[assignment]
    antecedent_count: int
    consequent_count: int
    baskets: int


@dataclass(frozen=True, eq=False)
class Rules:
    """Row `i` of each column is rule `i`. Rows, and the items in them, are in no set order."""

    antecedents: ItemLists
    consequents: ItemLists  # shares `names` with the antecedents
    negative: Mask
    count: Ints
    antecedent_count: Ints
    consequent_count: Ints
    baskets: Ints

    @staticmethod
    def of(rules: Sequence[Rule]) -> "Rules":
        vocabulary = Vocabulary()
        columns: list[Any] = list(zip(*rules, strict=True)) or [()] * len(Rule._fields)
        sides = map(vocabulary.encode, columns[:2])
        counts = (np.array(column, np.int64) for column in columns[3:])
        return Rules(*sides, np.array(columns[2], np.bool_), *counts)

    def __len__(self) -> int:
        return len(self.count)

    def take(self, rows: Ints) -> "Rules":
        return Rules(*(getattr(self, field.name).take(rows) for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Itemsets:
    """Row `i` of each column is itemset `i`."""

    items: ItemLists
    count: Ints

    def __len__(self) -> int:
        return len(self.count)
