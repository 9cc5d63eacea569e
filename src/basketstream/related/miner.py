"""Keeps one model's lists in step with its window, by recounting a few of them at each slide.

A list is recounted when its turn comes, which is several times while the window turns over, and when its
item's count has grown a step. Both follow from the window's baskets and number, so a restart changes neither.
"""

from typing import NamedTuple, Protocol

import numpy as np

from basketstream.columns.items import Ints, Mask, offsets_of
from basketstream.index.basket_index import BasketIndex
from basketstream.kernels.hash_table import ABSENT
from basketstream.related.counting import add_own_pairs, count_lists, measure_moves
from basketstream.related.products import Products
from basketstream.related.settings import ListSettings
from basketstream.related.table import (
    ANTECEDENT_COUNT,
    BASKETS,
    CATEGORY,
    CONSEQUENT_COUNT,
    COUNT,
    ITEM,
    NO_CATEGORY,
    OWN_COUNT,
    OWNER,
    SCORE,
    ListTable,
    NamedLists,
    blank,
)

TURNS = 4  # a list has at least this many while the window turns over
NEWCOMER_TURNS = 8  # and a category has this many, for its products that have no list yet
RARE = 60  # an item in fewer baskets leans on its category's list, unless it has a solid pair of its own
BEST_SELLERS = 100  # pairs with these are less telling
OUTGROWN = 4  # a list is published again once it stands on so many times the baskets, whatever its scores
_FURTHER, _FURTHER_WITH_OWN_PAIRS = 4, 1.4  # see `_have_changed`
_STEPS = np.unique(np.ceil(1.5 ** np.arange(60)).astype(np.int64))  # 1, 2, 3, 4, 6, 8, 12...


class Mined(Protocol):
    """What a `Model` knows of its last window."""

    @property
    def index(self) -> BasketIndex: ...

    def largest_pair_counts(self, baskets_at_stake: int) -> Ints | None: ...

    def left_out_items(self) -> Ints: ...


class Slide(NamedTuple):
    window: int
    first_row: int  # in the log, of the baskets that arrived
    afresh: bool = False  # recount and publish every list
    least_sold: int = 1  # an item in fewer baskets gets no list, to save memory
    mined: Mined | None = None


class RelatedMiner:
    def __init__(self, settings: ListSettings, products: Products, with_categories: bool) -> None:
        self._settings, self._products = settings, products
        self._with_categories = with_categories and len(products.category_hashes) > 0 and settings.width > 0
        self.table = ListTable(max(settings.width, 1))

    def published(self) -> NamedLists:
        return self._named(self.table.heads.copy(), self.table.entries.copy())

    def close(self, index: BasketIndex, slide: Slide) -> NamedLists:
        """The lists that have changed enough to be published. An empty one is removed."""
        table = self.table
        numbers, counts, is_sold, owners = self._products_of(index, slide)
        least = max(self._settings.limits(len(index)).min_count, slide.least_sold)
        hashes, gets_own = self._products.hashes_of(numbers), (counts >= least) & (self._settings.width > 0)

        # Both have a spare last place, which takes the owners that are no longer known.
        row_of, gets_list = np.full(len(counts) + 1, ABSENT), np.append(gets_own, False)
        row_of[owners] = np.arange(len(table))
        due = self._has_turn(hashes, TURNS, index, slide)
        if self._with_categories:
            # Rare products take their turns by category, since its list is counted once for them all.
            category = self._products.category.take(numbers)
            may_borrow = (category != NO_CATEGORY) & is_sold & (counts < max(RARE, least))
            gets_list[:-1] |= may_borrow
            for_all, for_newcomers = (
                self._has_turn(self._products.category_hashes, turns, index, slide).take(category)
                for turns in (TURNS, NEWCOMER_TURNS)
            )
            in_turn = may_borrow & (for_all | (for_newcomers & (row_of[:-1] == ABSENT)))
            due = in_turn | (due & ~may_borrow)
        due[_grown(index, slide.first_row)] = True
        items = np.flatnonzero(due & gets_own)
        heads, entries = self._count_own(index, items, slide)
        if self._with_categories:
            strong = ~may_borrow[items] | _have_solid_pairs(entries, counts[items], counts)
            in_turn[items[entries[:, :, SCORE].any(axis=1)]] = True  # a new pair of its own does not wait
            in_turn[items[strong]] = False
            own = items[strong], heads[strong], entries[strong]
            borrowers, _, lent = borrowed = self._borrow(index, np.flatnonzero(in_turn), numbers, category)
            mixed = items[is_mixed := in_turn[items]]
            add_own_pairs(lent, borrowers.searchsorted(mixed), entries[is_mixed], counts[mixed])
            items, heads, entries = map(np.concatenate, zip(own, borrowed, strict=True))

        heads[:, OWNER], rows = numbers[items], row_of[items]
        changed = np.flatnonzero(self._have_changed(index, rows, heads, entries, slide.afresh))
        removed = np.flatnonzero(~gets_list[owners])
        return self._publish(rows[changed], heads[changed], entries[changed], removed)

    def _products_of(self, index: BasketIndex, slide: Slide) -> tuple[Ints, Ints, Mask, Ints]:
        """Their numbers in the vocabulary, their counts, which are sold, and the place of each list's owner.

        They are the index's items. After those come any that only left-out baskets hold, which may borrow.
        """
        numbers, counts = index.arrays.vocabulary_number[: index.known], index.counts
        if not self._with_categories or slide.mined is None or slide.least_sold > 1:
            return numbers, counts, counts >= slide.least_sold, index.numbers(self.table.heads[:, OWNER])
        left_out = np.zeros(len(index.vocabulary.names), np.bool_)
        left_out[slide.mined.left_out_items()] = True
        left_out[index.vocabulary.numbers(self._settings.options.ignore)] = False
        place = np.full(len(left_out), ABSENT)
        place[numbers] = np.arange(len(numbers))
        others = np.flatnonzero(left_out & (place == ABSENT))
        place[others] = len(numbers) + np.arange(len(others))
        numbers, counts = (
            np.append(numbers, others),
            np.append(counts, np.zeros_like(counts, shape=len(others))),
        )
        return numbers, counts, (counts > 0) | left_out[numbers], place[self.table.heads[:, OWNER]]

    def _has_turn(self, hashes: Ints, turns: int, index: BasketIndex, slide: Slide) -> Mask:
        if slide.afresh or not self._settings.tolerance:
            return np.ones(len(hashes), np.bool_)
        # A young or a quiet model closes fewer windows than a window has slides.
        windows = min(self._settings.slides, slide.window, len(index))
        period = 1 << max(windows // turns, 1).bit_length() - 1
        has_turn: Mask = hashes & period - 1 == slide.window % period
        return has_turn

    def _count_own(self, index: BasketIndex, items: Ints, slide: Slide) -> tuple[Ints, Ints]:
        """Under a user's thresholds many lists are empty, and the mined pairs tell which need no counting."""
        sold, limits = index.counts[items], self._settings.limits(len(index))
        largest = slide.mined.largest_pair_counts(int(sold.sum())) if slide.mined is not None else None
        largest = sold if largest is None else largest[items]
        counted = (largest >= limits.min_count) & (largest / sold >= limits.min_confidence)
        return self._count(index, offsets_of(counted), items[counted], are_categories=False)

    def _borrow(
        self, index: BasketIndex, items: Ints, numbers: Ints, category: Ints
    ) -> tuple[Ints, Ints, Ints]:
        """These items, each with the list of its category."""
        wanted = np.zeros(len(self._products.category_hashes) + 1, np.bool_)  # the last is NO_CATEGORY
        wanted[category[items]] = True
        members, groups = np.flatnonzero(wanted.take(category[: index.known])), np.flatnonzero(wanted)
        members = members[category[members].argsort()]
        offsets = np.append(category[members].searchsorted(groups), len(members))
        heads, entries = self._count(index, offsets, members, are_categories=True)
        heads[:, CATEGORY] = groups
        its_group = groups.searchsorted(category[items])
        heads, entries = heads[its_group], entries[its_group]
        entries[entries[:, :, ITEM] == numbers[items, None]] = 0
        return items, heads, entries

    def _count(
        self, index: BasketIndex, offsets: Ints, members: Ints, are_categories: bool
    ) -> tuple[Ints, Ints]:
        products, settings = self._products, self._settings
        heads, entries = lists = blank(len(offsets) - 1, max(settings.width, 1))
        heads[:, BASKETS] = len(index)
        traits, scratch = (products.hashes, products.barred), products.scratch(index.known, entries.shape[1])
        limits = settings.limits(len(index))
        count_lists(index.arrays, (offsets, members), are_categories, traits, limits, scratch, lists)
        if settings.options.max_p:
            drop_insignificant(heads, entries, settings.options.max_p)
        return lists

    def _have_changed(self, index: BasketIndex, rows: Ints, heads: Ints, entries: Ints, afresh: bool) -> Mask:
        measure_moves(index.arrays, self.table.entries, rows, entries, moved := np.empty(len(rows)))
        # A category's list goes out once for each of its rare products, so it must have moved further.
        further = np.where(entries[:, :, OWN_COUNT].any(axis=1), _FURTHER_WITH_OWN_PAIRS, _FURTHER)
        further[heads[:, CATEGORY] == NO_CATEGORY] = 1
        changed = moved > np.minimum(further * self._settings.most_move, 0.9)
        listed = np.flatnonzero(rows != ABSENT)
        old, new = self.table.heads[rows[listed]], heads[listed]
        is_outgrown = new[:, ANTECEDENT_COUNT] // OUTGROWN >= old[:, ANTECEDENT_COUNT]
        changed[listed] |= afresh | is_outgrown | (old[:, CATEGORY] != new[:, CATEGORY])
        return changed

    def _publish(self, rows: Ints, heads: Ints, entries: Ints, removed: Ints) -> NamedLists:
        """Put these lists in place of `rows`, and drop the rows `removed`."""
        gone_heads, gone_entries = blank(len(removed), entries.shape[1])
        gone_heads[:, OWNER] = self.table.heads[removed, OWNER]
        if len(rows) or len(removed):
            filled = entries[:, :, SCORE].any(axis=1)
            self.table.replace(np.append(rows[rows != ABSENT], removed), heads[filled], entries[filled])
        return self._named(np.concatenate([heads, gone_heads]), np.concatenate([entries, gone_entries]))

    def _named(self, heads: Ints, entries: Ints) -> NamedLists:
        products = self._products
        return NamedLists(
            heads, entries, products.vocabulary.names, products.categories.names, products.barred_numbers
        )


def _grown(index: BasketIndex, first_row: int) -> Ints:
    """The items whose counts passed one of the steps with the baskets that arrived."""
    items, arrivals = np.unique(index.items_since(first_row), return_counts=True)
    counts = index.counts[items]
    return items[_STEPS.searchsorted(counts, "right") > _STEPS.searchsorted(counts - arrivals, "right")]


def _have_solid_pairs(entries: Ints, sold: Ints, counts: Ints) -> Mask:
    """A few shared baskets may be chance, or one customer's habit. More are needed the more an item sells."""
    best = max(np.partition(counts, -BEST_SELLERS)[-BEST_SELLERS] if len(counts) >= BEST_SELLERS else 0, 1)
    half, is_best_seller = sold[:, None] / 2, entries[:, :, CONSEQUENT_COUNT] >= best
    needed = np.where(is_best_seller, np.maximum(half, 6), np.minimum(half, 2 + half / 6))
    return np.asarray((entries[:, :, COUNT] >= needed).any(axis=1))


def drop_insignificant(heads: Ints, entries: Ints, max_p: float) -> None:
    from basketstream.columns.fisher import p_values, significant

    rows, places = np.nonzero(entries[:, :, SCORE])
    head, entry = heads[rows], entries[rows, places]
    p = p_values(entry[:, COUNT], head[:, ANTECEDENT_COUNT], entry[:, CONSEQUENT_COUNT], head[:, BASKETS])
    fails = ~significant(p, max_p, "none")
    entries[rows[fails], places[fails]] = 0
