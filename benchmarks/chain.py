"""A seeded, synthetic retail chain: skewed popularity, varied basket sizes, co-purchases and drift."""

import numpy as np

from basketstream.columns.items import ItemLists, offsets_of

DRIFT_EVERY = 10_000  # baskets


class Chain:
    """A basket is some items drawn by popularity, each of which may bring its own companions along.

    Popularity follows Zipf-Mandelbrot's law, and sizes are log-normal. Every 10,000 baskets popularity
    takes a small random step, some items go on promotion, and a few are replaced by new ones.
    """

    def __init__(self, items=50_000, mean_size=10, spread=0.9, seed=1):
        self._rng = rng = np.random.default_rng(seed)
        self._mean_draws, self._spread = mean_size / 1.3, spread
        self._weights = 1 / (np.arange(items) + 10.0)
        self._mood = np.zeros(items)
        # Companions are about as popular as the item itself.
        near = np.arange(items)[:, None] * rng.lognormal(0, 0.7, (items, 2)) + rng.integers(1, 20, (items, 2))
        self._companions = near.astype(np.int64) % items
        self._pull = rng.beta(0.5, 2.6, (items, 2))
        self._listed = np.arange(items, dtype=np.int32)
        self.names = [f"sku-{number}" for number in range(items)]

    def baskets(self, n):
        return ItemLists.concat(
            [self._period(min(DRIFT_EVERY, n - done)) for done in range(0, n, DRIFT_EVERY)]
        )

    def rows(self, n):
        """As lists of strings, each item once."""
        return [list(dict.fromkeys(basket)) for basket in self.baskets(n).to_tuples()]

    def _period(self, n):
        rng, items = self._rng, len(self._listed)
        self._mood = 0.998 * self._mood + rng.normal(0, 0.02, items)
        self._mood[rng.integers(items, size=items // 10_000 + 1)] += 1
        for place in rng.integers(items, size=items // 10_000 + 1):
            self._listed[place] = len(self.names)
            self.names.append(f"sku-{len(self.names)}")
        shares = self._weights * np.exp(self._mood)

        sizes = rng.lognormal(np.log(self._mean_draws) - self._spread**2 / 2, self._spread, n)
        basket = np.repeat(np.arange(n), np.maximum(sizes.round().astype(np.int64), 1))
        drawn = rng.choice(items, len(basket), p=shares / shares.sum())
        bought = np.column_stack([drawn, self._companions[drawn]])
        taken = np.column_stack([np.ones(len(drawn), bool), rng.random((len(drawn), 2)) < self._pull[drawn]])
        lengths = np.bincount(basket, taken.sum(axis=1), n).astype(np.int64)
        return ItemLists(offsets_of(lengths), self._listed[bought[taken]], self.names)
