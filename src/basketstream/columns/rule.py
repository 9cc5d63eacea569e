"""One rule, as a Python object."""

from dataclasses import dataclass

from basketstream.columns.measures import Measures


@dataclass(frozen=True, slots=True, order=True)
class Rule(Measures[float]):
    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    negative: bool  # X → not y, with the counts and measures of X → y
    count: int
    antecedent_count: int
    consequent_count: int
    baskets: int
