"""What else is in the baskets that a change has gained or lost."""

import numpy as np

from basketstream.news.evidence import Evidence
from basketstream.news.screening import rows_holding
from basketstream.news.story import Subject
from basketstream.news.timeline import Timeline

_SAMPLE = 1000  # baskets on each side of the change
_BULK_ITEMS, _BULK_RATIO = 50, 4  # a bulk order has more items than this, and so many times the mean


def companions(items: Subject, evidence: Evidence, timeline: Timeline) -> set[str] | None:
    """The other items in over half of those baskets, beyond chance. None if over half are bulk orders."""
    index, (_, size, _, earlier_size) = timeline.index, evidence.counts
    sides = timeline.split(rows_holding(index, timeline.numbers([items]))[1], evidence.began)
    samples = [side[:: len(side) // _SAMPLE + 1] for side in sides]
    sampled = np.array([len(sample) for sample in samples])
    rates = np.array([len(sides[0]) / size, -len(sides[1]) / earlier_size])
    parts = (rates / rates.sum() / sampled.clip(min=1)).repeat(sampled)  # of the change, for each basket
    baskets = index.rows(np.concatenate(samples))
    if parts[baskets.lengths > max(_BULK_ITEMS, _BULK_RATIO * timeline.lines[-1] / len(index))].sum() > 1 / 2:
        return None
    explained = np.bincount(baskets.items, parts.repeat(baskets.lengths))
    found = np.flatnonzero(explained > 1 / 2).astype(np.int32)
    recent = timeline.counts_since(found.repeat(2).reshape(-1, 2), evidence.began)
    by_chance = recent / size if evidence.rising else (index.counts[found] - recent) / earlier_size
    return set(timeline.names(found[explained[found] > (1 + by_chance) / 2].tolist())) - set(items)
