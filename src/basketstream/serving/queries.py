"""Looking through one model's rules. All of it works on columns, so that large tables stay quick."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Mask
from basketstream.columns.related import CHANCE, score
from basketstream.columns.rules import Rule, Rules
from basketstream.serving.catalog import Catalog
from basketstream.spelling import tidy

Order: TypeAlias = Literal["count", "support", "confidence", "lift", "interest"]
Side: TypeAlias = Literal["either", "antecedent", "consequent"]


def search(rules: Rules, terms: Sequence[str], side: Side, catalog: Catalog) -> Ints:
    """The rows in which each term is part of some item's name, in any case."""
    sides = {"antecedent": [rules.antecedents], "consequent": [rules.consequents]}
    searched = sides.get(side, [rules.antecedents, rules.consequents])
    found = np.ones(len(rules), np.bool_)
    for term in filter(None, tidy(terms)):
        named = _containing(rules.antecedents.names, term, catalog)
        found &= np.logical_or.reduce([_holding(lists, named) for lists in searched])
    return np.flatnonzero(found)


def ranked(rules: Rules, rows: Ints, by: Order, descending: bool = True) -> Ints:
    values = getattr(rules, by)[rows]
    return rows[np.argsort(-values if descending else values, kind="stable")]


def items_like(rules: Rules, text: str, limit: int, catalog: Catalog) -> list[str]:
    """Names that hold the text: an exact match first, then the most bought."""
    names = list(dict.fromkeys([*dict(rules.popular), *(rules.lists or ()), *rules.antecedents.names]))
    text = tidy([text])[0]
    found = [names[number] for number in np.flatnonzero(_containing(names, text, catalog)).tolist()]
    return sorted(found, key=lambda name: text not in (name, catalog.name(name)))[:limit]


def neighbourhood(rules: Rules, item: str, size: int) -> tuple[list[str], list[Rule]]:
    """The items that pair rules tie most strongly to this one, and the pair rules among them all."""
    if not len(found := rules.antecedents.numbers(tidy([item]))):
        return [], []
    centre = int(found[0])
    scores = score(
        rules.count, np.maximum(rules.count, 1), CHANCE, rules.antecedent_count, rules.consequent_count
    )
    rows = np.flatnonzero((rules.antecedents.lengths + rules.consequents.lengths == 2) & ~rules.negative)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    left, right = rules.antecedents.take(rows).items, rules.consequents.take(rows).items
    others = np.where(left == centre, right, left)[(left == centre) | (right == centre)]
    near = list(dict.fromkeys(others.tolist()))[:size]
    among = np.isin(left, [centre, *near]) & np.isin(right, [centre, *near])
    return [rules.antecedents.names[number] for number in near], rules.at(rows[among])


def _containing(items: Sequence[str], text: str, catalog: Catalog) -> Mask:
    """In the item, or in its name."""
    text = text.casefold()
    found = (text in f"{item}\n{catalog.name(item)}".casefold() for item in items)
    return np.fromiter(found, np.bool_, len(items))


def _holding(lists: ItemLists, wanted: Mask) -> Mask:
    holding: Mask = np.logical_or.reduceat(wanted[lists.items], lists.offsets[:-1])
    return holding
