"""The measures of X → Y, each derived from four counts, for one rule or for columns of rules."""

from typing import Any, Generic, TypeVar, cast

import numpy as np

Value = TypeVar("Value")

USUAL = ("support", "confidence", "lift", "interest")
ON_REQUEST = ("leverage", "conviction", "kulczynski", "jaccard", "zhang", "control", "p_value")


class Measures(Generic[Value]):
    """Each is one division of whole numbers, so it is correctly rounded: 4 of 5 is exactly 0.8."""

    __slots__ = ()
    count: Any
    antecedent_count: Any
    consequent_count: Any
    baskets: Any

    @property
    def support(self) -> Value:
        return self._ratio(self.count, self.baskets)

    @property
    def confidence(self) -> Value:
        return self._ratio(self.count, self.antecedent_count)

    @property
    def lift(self) -> Value:
        return self._ratio(self.count * self.baskets, self.antecedent_count * self.consequent_count)

    @property
    def interest(self) -> Value:
        """Confidence minus the consequent's support."""
        return self._ratio(self._excess, self.antecedent_count * self.baskets)

    @property
    def leverage(self) -> Value:
        return self._ratio(self._excess, self.baskets * self.baskets)

    @property
    def conviction(self) -> Value:
        """Infinite for a rule that is never wrong."""
        misses = self.antecedent_count - self.count
        return self._ratio(
            self.antecedent_count * (self.baskets - self.consequent_count), misses * self.baskets
        )

    @property
    def kulczynski(self) -> Value:
        x, y = self.antecedent_count, self.consequent_count
        return self._ratio(self.count * (x + y), 2 * x * y)

    @property
    def jaccard(self) -> Value:
        return self._ratio(self.count, self.antecedent_count + self.consequent_count - self.count)

    @property
    def zhang(self) -> Value:
        with_x = self.count * (self.baskets - self.antecedent_count)
        without_x = self.antecedent_count * (self.consequent_count - self.count)
        return self._ratio(self._excess, np.maximum(with_x, without_x))

    @property
    def control(self) -> Value:
        """How often Y is bought without X."""
        return self._ratio(self.consequent_count - self.count, self.baskets - self.antecedent_count)

    @property
    def p_value(self) -> Value:
        """Fisher's exact test, one-sided and uncorrected: is Y likelier with X than without?"""
        from basketstream.columns.fisher import p_values

        return self._plain(p_values(self.count, self.antecedent_count, self.consequent_count, self.baskets))

    @property
    def _excess(self) -> Any:
        return self.count * self.baskets - self.antecedent_count * self.consequent_count

    def _ratio(self, numerator: Any, denominator: Any) -> Value:
        if type(denominator) is int and type(numerator) is int and denominator:  # NumPy takes far longer
            return cast(Value, numerator / float(denominator))
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._plain(np.divide(numerator, denominator))

    def _plain(self, result: Any) -> Value:
        value: Value = result if result.ndim else result.item()
        return value
