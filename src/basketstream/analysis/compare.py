"""The items and pairs that sell differently in two sets of baskets."""

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from basketstream.analysis.named_study import NamedStudy
from basketstream.analysis.sides import Side, sides_of
from basketstream.columns.change import Change, PairCounts, discoveries, item_change, overlap, pair_change
from basketstream.columns.comparison import Comparison, Difference
from basketstream.columns.items import Floats, Ints, ItemLists, Mask, Vocabulary
from basketstream.errors import InputError, OptionError
from basketstream.extras import require
from basketstream.models.long_baskets import usual_limit
from basketstream.notes import notes
from basketstream.options.compare import CompareOptions
from basketstream.sources import Source

LEAST_COUNT = 5  # in both sets together; testing rarer subjects would only hide the others
MOST_PARTNERS = 4
_PAIRS_AT_ONCE = 2_000_000


def compare(baskets: Source, later: Source | None = None, /, **options: Any) -> Comparison:
    """What differs between two sources, two periods of one, or a segment and the rest.

    The options are those of `basketstream compare`, with underscores.

    >>> before, after = [["tea"]] * 100, [["tea"]] * 100 + [["tea", "jam"]] * 20
    >>> [(one.type, one.items) for one in compare(before, after)]
    [('rising', ('jam',))]
    """
    return comparison_of([baskets] if later is None else [baskets, later], CompareOptions.checked(**options))


def comparison_of(sources: list[Source], options: CompareOptions) -> Comparison:
    if options.plot:
        require("plot", "a plot")
    if len(sources) > 1 and (options.period or options.segment or options.against):
        raise OptionError("two files are compared whole; period, segment and against are for one file")
    timed = len(sources) == 1 and bool(options.period or not options.segment)
    labels: dict[str, str] = {}
    spending: dict[str, float] = {}
    parts, vocabulary = [], Vocabulary()
    for source in sources:
        named = NamedStudy.of(source, options.for_study(max_basket=None), options.segment_field, timed)
        study = named.study
        if not len(study.baskets):
            raise InputError(f"{_name(source, 'the data')} holds no baskets")
        labels |= study.labels
        spending |= named.usual_spending(options)
        parts.append(vocabulary.adopt(study.baskets.without(study.baskets.numbers(study.options.ignore))))
    baskets = ItemLists.concat(parts).as_sets()
    if len(sources) == 1:
        sides = sides_of(study, options)
    else:
        is_later = np.arange(len(baskets)) >= len(parts[0])
        sides = (
            Side(_name(sources[1], "the second"), is_later),
            Side(_name(sources[0], "the first"), ~is_later),
        )
        if not np.isin(parts[0].items, parts[1].items).any():
            notes.warning("the two have no item in common; are both read by the same item_field?")
    rows = _without_long_baskets(baskets, sides, options.max_basket)
    if (times := study.times if len(sources) == 1 else None) is not None:
        rows = [some[times[some].argsort(kind="stable")] for some in rows]
    recent, earlier = map(baskets.take, rows)
    found = sorted(_differences(recent, earlier, times is not None, labels, spending), key=Difference.rank)
    result = Comparison(tuple(found), sides[0].name, len(recent), sides[1].name, len(earlier))
    if options.plot:
        result.plot().savefig(options.plot)
    return result


def _name(source: Source, otherwise: str) -> str:
    return str(source) if isinstance(source, str | PathLike) else otherwise


def _without_long_baskets(baskets: ItemLists, sides: tuple[Side, Side], limit: int | None) -> list[Ints]:
    """The rows of each side. One bulk order would move thousands of pairs at once."""
    sizes = baskets.lengths
    if limit is None:
        limit = max(usual_limit(sizes[side.baskets], int(side.baskets.sum())) for side in sides)
    is_long = sizes > (limit or np.inf)
    if left_out := np.count_nonzero(is_long & (sides[0].baskets | sides[1].baskets)):
        notes.info(f"leaving out {left_out:,} baskets of over {limit:,} items; max_basket 0 keeps them")
    for side in sides:
        if not (side.baskets & ~is_long).any():
            raise OptionError(f"no basket of {side.name} is left to compare")
    return [np.flatnonzero(side.baskets & ~is_long) for side in sides]


def _differences(
    recent: ItemLists,
    earlier: ItemLists,
    by_time: bool,
    labels: Mapping[str, str],
    spending: Mapping[str, float],
) -> Iterator[Difference]:
    def found(subjects: Ints, now: Ints, before: Ints, change: Change) -> Iterator[Difference]:
        for row in np.flatnonzero(discoveries(change)):
            items = tuple(sorted(recent.names[item] for item in subjects[:, row]))
            yield Difference(
                "rising" if change.rising[row] else "falling",
                items,
                tuple(labels.get(item, item) for item in items),
                *(int(now[row]), len(recent), int(before[row]), len(earlier)),
                float(change.expected[row]),
                float(change.p_value[row]),
                sum(map(spending.__getitem__, items)) if all(item in spending for item in items) else None,
            )

    sold, sold_before = (np.bincount(side.items, minlength=len(recent.names)) for side in (recent, earlier))
    items = np.flatnonzero(sold + sold_before >= LEAST_COUNT)
    now, before = sold[items], sold_before[items]
    yield from found(items[None], now, before, item_change(now, len(recent), before, len(earlier)))

    x, y, now, before = _pairs(recent, earlier, items)
    counts = PairCounts(now, sold[x], sold[y], len(recent))
    earlier_counts = PairCounts(before, sold_before[x], sold_before[y], len(earlier))
    pairs = np.array([x, y])
    change = _without_echoes(pairs, pair_change(counts, earlier_counts))
    if by_time and (left := change.p_value < 1).any():
        counts = counts._replace(overlap=_overlaps(recent, pairs, left & change.rising))
        earlier_counts = earlier_counts._replace(overlap=_overlaps(earlier, pairs, left & ~change.rising))
        change = change._replace(p_explained=pair_change(counts, earlier_counts).p_explained)
    yield from found(pairs, now, before, change)


def _overlaps(baskets: ItemLists, pairs: Ints, wanted: Mask) -> Floats:
    """Of the wanted pairs, and 1 for the others."""
    overlaps, by_item = np.ones(len(wanted)), _matrix(baskets).tocsc()
    holding = np.split(by_item.indices.astype(np.int64), by_item.indptr[1:-1])
    overlaps[wanted] = [overlap(holding[x], holding[y], len(baskets)) for x, y in pairs.T[wanted]]
    return overlaps


def _matrix(baskets: ItemLists) -> csr_array:
    ones = np.ones(len(baskets.items), np.int64)
    return csr_array((ones, baskets.items, baskets.offsets), (len(baskets), len(baskets.names)))


def _without_echoes(pairs: Ints, change: Change) -> Change:
    """Rule out the pairs that only echo another change, so that the rest must pass the test by themselves.

    An item on offer rises with all that it meets, and a list of 20 items that is ordered often is 190 pairs.
    So many true changes would lower the bar for false ones.
    """
    rows = np.flatnonzero(discoveries(change))
    moves = 2 * pairs[:, rows] + change.rising[rows]
    in_group = (np.bincount(moves.ravel())[moves] > MOST_PARTNERS).all(axis=0)
    if in_group.any():
        notes.info(f"leaving out {in_group.sum():,} pairs that move as a group, as in a repeated order")
    p_value, kept = np.ones_like(change.p_value), rows[~in_group]
    p_value[kept] = change.p_value[kept]
    return change._replace(p_value=p_value)


def _pairs(recent: ItemLists, earlier: ItemLists, items: Ints) -> Ints:
    """Four rows: the two items of each pair that is worth a test, and its count in each set.

    They are the product of the matrix of baskets with itself. A recent basket weighs 2³², so that one product
    gives both counts. It is taken in strips, since most pairs are too rare to keep.
    """
    matrix = _matrix(ItemLists.concat([recent, earlier]))[:, items]
    by_item = matrix.T.tocsr()
    work = (by_item @ np.diff(matrix.indptr)).cumsum()
    by_item.data[by_item.indices < len(recent)] <<= 32
    starts = np.flatnonzero(np.diff(work // _PAIRS_AT_ONCE, prepend=-1))
    parts = [np.empty((4, 0), np.int64)]
    for start, stop in zip(starts, [*starts[1:], len(items)], strict=False):
        strip = (by_item[start:stop] @ matrix).tocoo()
        now, before = strip.data >> 32, strip.data & 0xFFFFFFFF
        kept = np.flatnonzero((now + before >= LEAST_COUNT) & (start + strip.row < strip.col))
        parts.append(
            np.array([items[start + strip.row[kept]], items[strip.col[kept]], now[kept], before[kept]])
        )
    return np.concatenate(parts, axis=1)
