"""Hit rates and coverage, with 95% intervals."""

from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from basketstream.columns.items import Floats
from basketstream.evaluation.trial import Answer, Trial

BLOCKS = 50
RESAMPLES = 2_000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def estimate(outcomes: Floats) -> Estimate:
    """The mean of outcomes in time order. Carts close in time are alike, so whole stretches are resampled."""
    blocks = np.array_split(outcomes, min(BLOCKS, len(outcomes)))
    sums, sizes = np.array([(block.sum(), len(block)) for block in blocks]).T
    drawn = np.random.default_rng(0).integers(len(blocks), size=(RESAMPLES, len(blocks)))
    low, high = np.quantile(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [0.025, 0.975])
    return Estimate(float(outcomes.mean()), float(low), float(high))


@dataclass
class Score:
    """One recommender's outcomes, cart by cart."""

    hits: list[bool] = field(default_factory=list)
    informed: list[bool] = field(default_factory=list)
    tail_hits: list[bool] = field(default_factory=list)  # where the hidden item is no best seller
    suggested: set[str] = field(default_factory=set)

    def add(self, trial: Trial, answers: list[Answer]) -> "Score":
        self.hits += (hits := trial.hits(answers).tolist())
        self.tail_hits += compress(hits, (item not in trial.best_sellers for item in trial.hidden))
        self.informed += [answer.informed for answer in answers]
        self.suggested.update(*(answer.items for answer in answers))
        return self

    @property
    def hit_rate(self) -> Estimate:
        return estimate(np.array(self.hits, float))

    @property
    def tail_hit_rate(self) -> float | None:
        return float(np.mean(self.tail_hits)) if self.tail_hits else None

    @property
    def coverage(self) -> Estimate:
        """The share of carts that got more than the most popular items."""
        return estimate(np.array(self.informed, float))

    def gain_over(self, other: "Score") -> Estimate:
        """Both met the same carts, so this is sharper than comparing their own intervals."""
        return estimate(np.array(self.hits, float) - np.array(other.hits, float))
