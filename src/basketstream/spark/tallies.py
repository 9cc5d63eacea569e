"""Lists in two steps, for baskets in several processes: tally the pairs in each, then add and choose."""

import numpy as np

from basketstream.index.arrays import IndexArrays
from basketstream.kernels.compiled import Array, int64, kernel
from basketstream.related.counting import (
    JOINT_BASKETS,
    JOINT_WEIGHT,
    Limits,
    Scratch,
    count_together,
    fill_list,
)
from basketstream.related.table import ANTECEDENT_COUNT

# The baskets that hold both items. Where `item` is `owner`, all that hold it.
TALLY = np.dtype([("owner", np.int32), ("item", np.int32), ("count", np.int32), ("weight", np.int64)])


@kernel
def tally_pairs(index: IndexArrays, owners: Array, least: int, scratch: Scratch, tallies: Array) -> int:
    """Write the pairs that are in `least` baskets, in the vocabulary's numbers. Returns how many."""
    size, together = 0, scratch.together
    for place in range(len(owners)):
        owner = owners[place]
        baskets, weight, met = count_together(index, owners[place : place + 1], scratch)
        together[owner, JOINT_BASKETS], together[owner, JOINT_WEIGHT], scratch.met[met] = (
            baskets,
            weight,
            owner,
        )
        for item in scratch.met[: met + 1]:
            if together[item, JOINT_BASKETS] >= least:
                tally, size = tallies[size], size + 1
                tally.owner, tally.item = index.vocabulary_number[owner], index.vocabulary_number[item]
                tally.count, tally.weight = together[item, JOINT_BASKETS], together[item, JOINT_WEIGHT]
            together[item, JOINT_BASKETS] = together[item, JOINT_WEIGHT] = 0
    return size


@kernel
def lists_of_tallies(
    index: IndexArrays,
    tallies: Array,
    bounds: Array,
    traits: tuple[Array, Array],
    limits: Limits,
    scratch: Scratch,
    lists: tuple[Array, Array],
) -> None:
    """Fill a blank list from each owner's tallies, which lie between two bounds. `index` needs no rows."""
    together, (heads, entries) = scratch.together, lists
    for row in range(len(bounds) - 1):
        baskets, weight, met = 0, 0, 0
        for tally in tallies[bounds[row] : bounds[row + 1]]:
            if tally.item == tally.owner:
                baskets, weight = baskets + tally.count, weight + tally.weight
                continue
            scratch.met[met] = tally.item
            met += int64(together[tally.item, JOINT_BASKETS] == 0)
            together[tally.item, JOINT_BASKETS] += tally.count
            together[tally.item, JOINT_WEIGHT] += tally.weight
        heads[row, ANTECEDENT_COUNT] = baskets
        fill_list(index, scratch, met, baskets, weight, False, traits, limits, entries[row])
