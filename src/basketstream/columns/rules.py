"""Rules and itemsets as columns. Python objects are made only when someone iterates."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, count
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from basketstream.columns import listing
from basketstream.columns.items import Floats, Ints, ItemLists, Mask, Vocabulary, offsets_of, row_order
from basketstream.columns.measures import ON_REQUEST, USUAL, Measures
from basketstream.columns.recommend import ModelLists, Suggestion, as_mined, checked_k, recommend
from basketstream.columns.related import Lists, lists_of_rules
from basketstream.columns.related_items import RelatedItems
from basketstream.columns.rule import Rule as Rule
from basketstream.errors import OptionError
from basketstream.spelling import counted

if TYPE_CHECKING:
    import polars as pl

    from basketstream.columns.plots import Plot

COUNTS = ("count", "antecedent_count", "consequent_count", "baskets")
_COLUMNS = ("antecedents", "consequents", "negative", *COUNTS)


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Measures[Floats], listing.Listing):
    """Row `i` of each column is rule `i`. Columns are in no set order; iterating and frames are sorted."""

    antecedents: ItemLists
    consequents: ItemLists  # shares `names` with the antecedents
    negative: Mask
    count: Ints  # the counts are int64
    antecedent_count: Ints
    consequent_count: Ints
    baskets: Ints
    # The most bought items, with their counts, for `recommend` to fill up with.
    popular: Sequence[tuple[str, int]] = field(default=(), kw_only=True)
    # Each item's related items. They draw on rarer pairs than the rules, so only baskets can give them.
    lists: Lists | None = field(default=None, kw_only=True)
    # Where a catalog's names stand in for the items: each code's name, since a cart still comes as codes.
    labels: Mapping[str, str] | None = field(default=None, kw_only=True)

    @staticmethod
    def of(rules: Sequence[Rule]) -> "Rules":
        vocabulary = Vocabulary()
        return Rules(
            vocabulary.encode([rule.antecedent for rule in rules]),
            vocabulary.encode([rule.consequent for rule in rules]),
            np.array([rule.negative for rule in rules], np.bool_),
            *(np.array([getattr(rule, name) for rule in rules], np.int64) for name in COUNTS),
        )

    @staticmethod
    def concat(parts: Sequence["Rules"]) -> "Rules":
        """Join rules that one vocabulary has numbered."""
        columns: list[Any] = [[getattr(part, name) for part in parts] for name in _COLUMNS]
        antecedents, consequents = map(ItemLists.concat, columns[:2])
        return Rules(antecedents, consequents, *map(np.concatenate, columns[2:]))

    @staticmethod
    def merged(parts: Sequence["Rules"]) -> "Rules":
        """Join rules, however each is numbered. Some of the parts must hold rules."""
        first, *rest = parts = list(filter(None, parts))
        if all(part.antecedents.names is first.antecedents.names for part in rest):
            return Rules.concat(parts) if rest else first
        return renumbered(parts)

    def __len__(self) -> int:
        return len(self.count)

    def __iter__(self) -> Iterator[Rule]:
        return self.sorted._objects()

    def at(self, rows: Ints) -> list[Rule]:
        """These rows as objects, in the order given."""
        return list(self.take(rows)._objects())

    def _objects(self) -> Iterator[Rule]:
        sides = self.antecedents.to_tuples(), self.consequents.to_tuples()
        return map(Rule, *sides, *(getattr(self, name).tolist() for name in ("negative", *COUNTS)))

    def __repr__(self) -> str:
        return f"<{len(self):,} rules>"

    def _repr_html_(self) -> str:
        rows = [
            {"antecedent": rule.antecedent}
            | {"consequent": [f"not {item}" if rule.negative else item for item in rule.consequent]}
            | listing.fields(rule, "count", *USUAL)
            for rule in self._best(listing.SHOWN_ROWS, "lift")
        ]
        return listing.html_table(listing.caption(len(rows), len(self), "Rules by lift"), rows)

    def plot(self, k: int = listing.PLOTTED_ROWS, by: str = "lift") -> "Plot":
        """The k rules with the greatest `by`, which is `count` or a measure, as a Matplotlib figure."""
        if by not in (known := ["count", *USUAL, *(name for name in ON_REQUEST if name != "p_value")]):
            raise OptionError(f"cannot plot by {by!r}; choose from {', '.join(known)}")
        bars = [
            (
                listing.rule_lines(rule.antecedent, rule.consequent, rule.negative),
                getattr(rule, by),
                f"{counted(rule.count, 'basket')}, confidence {rule.confidence:.0%}",
            )
            for rule in self._best(k, by)
        ]
        return listing.new_plot(listing.caption(len(bars), len(self), f"Rules by {by}")).bars(bars, by)

    def _best(self, k: int, by: str) -> list[Rule]:
        """Ties go by count, and then by the items. Only the rules that may be among the k are sorted."""
        values = np.nan_to_num(getattr(self, by), nan=-np.inf)
        least = np.partition(values, -k)[-k] if 0 < checked_k(k) < len(self) else -np.inf
        rules = self.take(np.flatnonzero(values >= least)).sorted
        return rules.at(np.lexsort((-rules.count, -getattr(rules, by)))[:k])

    def _where(self, is_wanted: Callable[[str], bool]) -> Self:
        wanted = np.fromiter(map(is_wanted, self.antecedents.names), np.bool_)
        left, right = (side.only(wanted[side.items]).lengths for side in (self.antecedents, self.consequents))
        return self.take(np.flatnonzero(left + right))

    def take(self, rows: Ints) -> Self:
        columns = (getattr(self, name).take(rows) for name in _COLUMNS)
        return type(self)(*columns, popular=self.popular, lists=self.lists, labels=self.labels)

    @cached_property
    def sorted(self) -> "Rules":
        """In the one order of all output: by antecedent, consequent and sign, with items by code point."""
        return next(self.sorted_parts(len(self)), self)

    def sorted_parts(self, size: int) -> Iterator["Rules"]:
        """`sorted`, so many rules at a time, which takes far less memory. The parts share their names."""
        if not len(self):
            return
        names, left, right = ranked_by_name(self.antecedents, self.consequents)
        order = row_order([*left.T, *right.T, self.negative])
        for start in range(0, len(self), size):
            rows = order[start : start + size]
            sides = (_unpadded(side.take(rows, 0), names) for side in (left, right))
            rest = (getattr(self, name)[rows] for name in _COLUMNS[2:])
            yield replace(self, **dict[str, Any](zip(_COLUMNS, (*sides, *rest), strict=True)))

    def related(self, item: Any) -> RelatedItems:
        """The items that go best with this one, best first."""
        (item,) = self._labelled([item], "item")
        return RelatedItems(self._model.related(item), item)

    def recommend(
        self, cart: Iterable[Any], k: int = 10, *, exclude: Iterable[Any] = (), history: Iterable[Any] = ()
    ) -> list[Suggestion]:
        """Up to k items for a cart, best first, each with the rule behind it. Popular items fill up.

        `history` is what this customer has bought before, oldest first. Repeats count.
        """
        exclude, history = self._labelled(exclude, "exclude"), self._labelled(history, "history")
        return recommend([self._model], self._labelled(cart, "cart"), k, exclude, history)

    def _labelled(self, items: Iterable[Any], what: str) -> Iterable[Any]:
        return as_mined(items, what, self.labels) if self.labels else items

    @cached_property
    def _model(self) -> ModelLists:
        return ModelLists(lists_of_rules(self) if self.lists is None else self.lists, self.popular)

    def to_polars(self, measures: Sequence[str] = ()) -> "pl.DataFrame":
        """A frame with the counts, the usual measures, and any further `measures`, or "all"."""
        import polars as pl

        measures = [measures] if isinstance(measures, str) else measures
        measures = ON_REQUEST if "all" in measures else measures
        if unknown := [name for name in measures if name not in USUAL + ON_REQUEST]:
            raise OptionError(f"unknown measure {unknown[0]!r}; choose from {', '.join(ON_REQUEST)}")
        rules = self.sorted
        return pl.DataFrame(
            {"antecedent": rules.antecedents.to_polars(), "consequent": rules.consequents.to_polars()}
            | {name: getattr(rules, name) for name in ("negative", *COUNTS, *USUAL, *measures)}
        )

    def to_pandas(self, measures: Sequence[str] = ()) -> Any:
        """The frame of `to_polars`, with each side as a tuple, which pandas can compare and group by."""
        return listing.as_pandas(self.to_polars(measures))


def renumbered(parts: Sequence[Rules]) -> Rules:
    """As one, with only the names in use, so that those of removed rules go too."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    pieces = []
    for rules in parts:
        left, right = rules.antecedents, rules.consequents
        used, new = np.zeros(len(left.names), np.bool_), np.empty(len(left.names), np.int32)
        used[left.items] = used[right.items] = True
        new[used] = np.fromiter(map(numbers.__getitem__, compress(left.names, used.tolist())), np.int32)
        left, right = (ItemLists(side.offsets, new.take(side.items), ()) for side in (left, right))
        pieces.append(replace(rules, antecedents=left, consequents=right))
    whole, names = Rules.concat(pieces), list(numbers)
    left, right = (replace(side, names=names) for side in (whole.antecedents, whole.consequents))
    return replace(whole, antecedents=left, consequents=right)


def ranked_by_name(left: ItemLists, right: ItemLists) -> tuple[list[str], Ints, Ints]:
    """The names in use, by code point, and each side as `padded` rows of ascending places among them."""
    used = np.zeros(len(left.names), np.bool_)
    used[left.items] = used[right.items] = True
    numbers = sorted(np.flatnonzero(used).tolist(), key=left.names.__getitem__)
    ranks = np.empty(len(used), np.int32)
    ranks[numbers] = np.arange(len(numbers))
    first, second = (replace(side, items=ranks[side.items]).padded() for side in (left, right))
    for matrix in first, second:
        matrix.view(np.uint32).sort()  # so -1 stays last
    return [left.names[number] for number in numbers], first, second


def _unpadded(matrix: Ints, names: Sequence[str]) -> ItemLists:
    filled = matrix.ravel() >= 0
    return ItemLists(offsets_of(filled)[:: matrix.shape[1]].copy(), matrix.ravel()[filled], names)


class Itemset(NamedTuple):
    items: tuple[str, ...]
    count: int  # type: ignore[assignment]


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets:
    """Row `i` of each column is itemset `i`. Iterating and frames are sorted."""

    items: ItemLists
    count: Ints

    def __len__(self) -> int:
        return len(self.count)

    def __repr__(self) -> str:
        return f"<{len(self):,} itemsets>"

    def __iter__(self) -> Iterator[Itemset]:
        return map(Itemset, self.sorted.items.to_tuples(), self.sorted.count.tolist())

    @cached_property
    def sorted(self) -> "Itemsets":
        items = self.items.by_name()
        order = row_order([*items.padded().T])
        return Itemsets(items.take(order), self.count[order])

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame({"items": self.sorted.items.to_polars(), "count": self.sorted.count})

    def to_pandas(self) -> Any:
        return listing.as_pandas(self.to_polars())
