"""Looking through one model's rules. All of it works on columns, so that large tables stay quick."""

import re
from collections.abc import Iterable, Sequence
from heapq import nsmallest
from itertools import chain, compress
from typing import Literal, TypeAlias
from unicodedata import normalize

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Mask
from basketstream.columns.related import CHANCE, strength
from basketstream.columns.rules import Rule, Rules
from basketstream.serving.catalog import Catalog
from basketstream.spelling import tidy

Order: TypeAlias = Literal["count", "support", "confidence", "lift", "interest"]
Side: TypeAlias = Literal["either", "antecedent", "consequent"]

_ACCENTS = re.compile(r"[\u0300-\u036f]")


def search(rules: Rules, terms: Sequence[str], side: Side, catalog: Catalog) -> Ints:
    """The rows in which, for each term, some item's name holds all its words."""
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


def items_like(models: Sequence[Rules], text: str, limit: int, catalog: Catalog) -> list[str]:
    """Items whose names hold each word: an exact match first, then whole words, then the most bought."""
    items = list(dict.fromkeys(chain(*map(_by_sales, models), sorted(catalog.items))))
    (text,) = tidy([text])
    found = list(compress(items, _containing(items, text, catalog)))
    words = _words(text)

    def distance(item: str) -> tuple[bool, bool, bool]:
        name = catalog.name(item)
        own = _words(name)
        return text not in (item, name), words not in (own, _words(item)), not set(words) <= set(own)

    return nsmallest(limit, found, key=distance) if words else found[:limit]


def neighbourhood(rules: Rules, item: str, size: int) -> tuple[list[str], list[Rule]]:
    """The items that pair rules tie most strongly to this one, and the pair rules among them all."""
    if not len(found := rules.antecedents.numbers(tidy([item]))):
        return [], []
    centre = int(found[0])
    scores = strength(
        rules.count, np.maximum(rules.count, 1), CHANCE, rules.antecedent_count, rules.consequent_count
    )
    rows = np.flatnonzero((rules.antecedents.lengths + rules.consequents.lengths == 2) & ~rules.negative)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    left, right = rules.antecedents.take(rows).items, rules.consequents.take(rows).items
    others = np.where(left == centre, right, left)[(left == centre) | (right == centre)]
    near = list(dict.fromkeys(others.tolist()))[:size]
    among = np.isin(left, [centre, *near]) & np.isin(right, [centre, *near])
    return [rules.antecedents.names[number] for number in near], rules.at(rows[among])


def _by_sales(rules: Rules) -> Iterable[str]:
    lists = rules.lists or {}
    listed = sorted(lists, key=lambda item: -lists[item].antecedent_count)
    return chain(dict(rules.popular), listed, rules.antecedents.names)


def _words(text: str) -> list[str]:
    return _plain(text).split()


def _plain(text: str) -> str:
    """As people type when they search: without case or accents."""
    return text.lower() if text.isascii() else _ACCENTS.sub("", normalize("NFKD", text).casefold())


def _containing(items: Sequence[str], text: str, catalog: Catalog) -> Mask:
    """Each word of the text is in the item, or in its name."""
    names = [_plain(f"{item} {catalog.name(item)}") for item in items]
    found = np.ones(len(items), np.bool_)
    for word in set(_words(text)):
        found[found] = [word in name for name in compress(names, found.tolist())]
    return found


def _holding(lists: ItemLists, wanted: Mask) -> Mask:
    holding: Mask = np.logical_or.reduceat(wanted[lists.items], lists.offsets[:-1])
    return holding
