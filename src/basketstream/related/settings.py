"""What the options ask of the lists."""

from dataclasses import dataclass
from math import inf

from basketstream.columns.related import LEAST_COUNT
from basketstream.options.mining import MiningOptions
from basketstream.related.counting import Limits

_MOVE_PER_TOLERANCE = 2.5  # a score moves further than a measure does, since its place counts too


@dataclass(frozen=True)
class ListSettings:
    options: MiningOptions  # as the user gave them: a default or a chosen threshold binds only the rules
    slides: int = 1  # in a window
    tolerance: float = 0

    @property
    def width(self) -> int:
        """The most items in a list."""
        options = self.options
        return 0 if options.max_length == 1 else min(options.related, options.top_k or options.related)

    @property
    def most_move(self) -> float:
        """A list is published again once more than this share of its scores has moved."""
        return min(_MOVE_PER_TOLERANCE * self.tolerance, 0.9)

    def limits(self, baskets: int) -> Limits:
        options = self.options
        return Limits(
            baskets,
            options.least_count(baskets) if options.min_count or options.min_support else LEAST_COUNT,
            float(options.min_confidence if "min_confidence" in options.model_fields_set else 0),
            float(options.min_lift or 0),
            -inf if options.min_interest is None else float(options.min_interest),
        )
