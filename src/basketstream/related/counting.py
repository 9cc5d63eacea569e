"""The kernels that count a list from the baskets that hold its item, and compare it with the published one.

No table of pairs is kept: it would be many times the size of the window. Weights are whole
numbers, and ties go by a hash of the name, so a list depends on no order of baskets or of items.
"""

from typing import NamedTuple

from basketstream.columns import related
from basketstream.columns.related import (
    CATEGORY_FACTOR,
    CATEGORY_LIFT,
    CHANCE,
    OWN_DISCOUNT,
    PADDING,
    SCORE_UNITS,
    SUBSTITUTE_FACTOR,
)
from basketstream.index.arrays import IndexArrays, prefetch_rows
from basketstream.kernels.compiled import Array, inlined, int64, kernel, not_inlined, uint64
from basketstream.kernels.hash_table import ABSENT, probe
from basketstream.related.table import ANTECEDENT_COUNT, CONSEQUENT_COUNT, COUNT, ITEM, OWN_COUNT, SCORE

WEIGHT_UNITS = 2**24
JOINT_BASKETS, JOINT_WEIGHT = range(2)

_strength, _score = inlined(related.strength), inlined(related.score)


class Limits(NamedTuple):
    """What a pair must meet to be in a list."""

    baskets: int  # in the window
    min_count: int
    min_confidence: float
    min_lift: float
    min_interest: float


class Scratch(NamedTuple):
    """All but `strengths` have a row for each item of the index, and one to spare."""

    together: (
        Array  # the JOINT_BASKETS and the JOINT_WEIGHT that it shares with the group; zero between lists
    )
    in_group: Array  # False between lists
    met: Array  # the items with something in `together`
    strengths: Array  # of the entries of the list being chosen


@kernel
def count_lists(
    index: IndexArrays,
    groups: tuple[Array, Array],
    are_categories: bool,
    traits: tuple[Array, Array],
    limits: Limits,
    scratch: Scratch,
    lists: tuple[Array, Array],
) -> None:
    """Fill a blank list for each group of items: one item, or those of a category."""
    (offsets, members), (heads, entries) = groups, lists
    for group in range(len(offsets) - 1):
        its_members = members[offsets[group] : offsets[group + 1]]
        for member in its_members:
            scratch.in_group[member] = True
        baskets, weight, met = count_together(index, its_members, scratch)
        heads[group, ANTECEDENT_COUNT] = baskets
        fill_list(index, scratch, met, baskets, weight, are_categories, traits, limits, entries[group])
        for member in its_members:
            scratch.in_group[member] = False


@inlined
def fill_list(
    index: IndexArrays,
    scratch: Scratch,
    met: int,
    baskets: int,
    total_weight: int,
    is_category: bool,
    traits: tuple[Array, Array],
    limits: Limits,
    entries: Array,
) -> None:
    """From the counts in `scratch`, which it clears."""
    left = _drop_rare(scratch.together, scratch.met[:met], limits.min_count)
    chosen = _choose(index, scratch, left, baskets, total_weight, is_category, traits, limits, entries)
    _write_scores(scratch.strengths[:chosen], entries)


@not_inlined
def count_together(index: IndexArrays, members: Array, scratch: Scratch) -> tuple[int, int, int]:
    """Returns the count and weight of the baskets that hold some member, and how many items they hold."""
    together, baskets, total_weight, met = scratch.together, 0, 0, uint64(0)
    for member in members:
        rows = index.postings[index.posting[member].start : index.posting[member].stop]
        for place in range(len(rows)):
            prefetch_rows(index, rows, place)
            row = int64(rows[place])
            if not index.alive[row]:
                continue
            basket = index.items[index.offsets[row] : index.offsets[row + 1]]
            first, held = _members_in(basket, scratch.in_group) if len(members) > 1 else (int64(member), 1)
            if first != member:
                continue
            weight = WEIGHT_UNITS // (len(basket) + PADDING)
            baskets, total_weight = baskets + 1, total_weight + weight
            for item in basket:
                if item != member or held > 1:  # a member counts only beside another
                    scratch.met[met] = item
                    met += uint64(together[item, JOINT_BASKETS] == 0)
                    together[item, JOINT_BASKETS] += 1
                    together[item, JOINT_WEIGHT] += weight
    return baskets, total_weight, int64(met)


@inlined
def _members_in(basket: Array, in_group: Array) -> tuple[int, int]:
    """The first of them, and how many there are."""
    first, held = -1, 0
    for item in basket:
        if in_group[item]:
            first, held = first if held else int64(item), held + 1
    return first, held


@not_inlined
def _drop_rare(together: Array, met: Array, min_count: int) -> int:
    """Returns how many items are left. Most are met just once, in no order, so a branch would be dear."""
    left = uint64(0)
    for item in met:
        stays = together[item, JOINT_BASKETS] >= min_count
        together[item, JOINT_BASKETS] *= stays
        together[item, JOINT_WEIGHT] *= stays
        met[left] = item
        left += uint64(stays)
    return int64(left)


@not_inlined
def _choose(
    index: IndexArrays,
    scratch: Scratch,
    met: int,
    baskets: int,
    total_weight: int,
    is_category: bool,
    traits: tuple[Array, Array],
    limits: Limits,
    entries: Array,
) -> int:
    """Keep the strongest of the items that were met, and clear their counts. Returns how many it kept."""
    (hashes, barred), strengths, chosen = traits, scratch.strengths, 0
    for item in scratch.met[:met]:
        count, weight = (
            scratch.together[item, JOINT_BASKETS],
            scratch.together[item, JOINT_WEIGHT] / WEIGHT_UNITS,
        )
        scratch.together[item, JOINT_BASKETS] = scratch.together[item, JOINT_WEIGHT] = 0
        sold, chance = int64(index.counts[item]), CHANCE
        if is_category:
            chance = _category_chance(baskets * sold / limits.baskets, sold)
            weight *= SUBSTITUTE_FACTOR if scratch.in_group[item] else CATEGORY_FACTOR
        strength = _strength(weight, count, chance, total_weight / WEIGHT_UNITS, sold / limits.baskets)
        if chosen == len(entries) and strength < strengths[chosen - 1]:
            continue
        number, place = index.vocabulary_number[item], chosen
        if count <= chance or barred[number] or not _meets(limits, count, baskets, sold):
            continue
        while place and (
            strength > strengths[place - 1]
            or (strength == strengths[place - 1] and hashes[number] < hashes[entries[place - 1, ITEM]])
        ):
            place -= 1
        if place < len(entries):
            chosen = min(chosen + 1, len(entries))
            for later in range(chosen - 1, place, -1):
                strengths[later] = strengths[later - 1]
                for column in range(entries.shape[1]):
                    entries[later, column] = entries[later - 1, column]
            strengths[place], entries[place, ITEM] = strength, number
            entries[place, COUNT], entries[place, CONSEQUENT_COUNT] = count, sold
    return chosen


@inlined
def _write_scores(strengths: Array, entries: Array) -> None:
    stronger = 0
    for place in range(len(strengths)):
        if strengths[place] < strengths[stronger]:
            stronger = place
        entries[place, SCORE] = max(int64(_score(strengths[place], stronger) * SCORE_UNITS + 0.5), 1)


@inlined
def _category_chance(expected: float, sold: int) -> float:
    """Best sellers would fill every category's list, so only what is well above the expected count counts."""
    return max(CHANCE, expected, min(CATEGORY_LIFT * expected, sold / 2))


@inlined
def _meets(limits: Limits, count: int, baskets: int, sold: int) -> bool:
    return (
        count / baskets >= limits.min_confidence
        and count * limits.baskets / (baskets * sold) >= limits.min_lift
        and (count * limits.baskets - baskets * sold) / (baskets * limits.baskets) >= limits.min_interest
    )


@kernel
def add_own_pairs(borrowed: Array, rows: Array, own: Array, own_counts: Array) -> None:
    """Add each item's own list, at a discount, to its row of `borrowed`. The best entries stay."""
    for i in range(len(rows)):
        entries = borrowed[rows[i]]
        for pair in own[i]:
            pair[SCORE] = -(-pair[SCORE] // OWN_DISCOUNT)
            for entry in entries:
                if entry[SCORE] and entry[ITEM] == pair[ITEM]:
                    entry[SCORE], pair[SCORE] = entry[SCORE] + pair[SCORE], 0
        for pair in own[i]:
            weakest = 0
            for place in range(len(entries)):
                weakest = place if entries[place, SCORE] <= entries[weakest, SCORE] else weakest
            if pair[SCORE] > entries[weakest, SCORE]:
                for column in range(len(pair)):
                    entries[weakest, column] = pair[column]
                entries[weakest, OWN_COUNT] = own_counts[i]


@kernel
def measure_moves(index: IndexArrays, published: Array, rows: Array, fresh: Array, moved: Array) -> None:
    """For each fresh list, the share of scores that it and the published one do not have in common.

    It is 1 if just one of them is empty, or if the published one names an item that has left the window.
    """
    for i in range(len(rows)):
        total, common, is_outdated = 0, 0, False
        for place in range(fresh.shape[1]):
            total += fresh[i, place, SCORE]
        for place in range(published.shape[1] if rows[i] != ABSENT else 0):
            item, score = published[rows[i], place, ITEM], published[rows[i], place, SCORE]
            if score:
                total += score
                for other in range(fresh.shape[1]):
                    common += 2 * min(score, fresh[i, other, SCORE]) * (fresh[i, other, ITEM] == item)
                number = index.number_table[probe(index.number_table, index.vocabulary_number, int64(item))]
                is_outdated |= number == ABSENT or index.counts[number] == 0
        moved[i] = 1 if is_outdated else (total - common) / max(total, 1)
