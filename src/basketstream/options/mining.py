"""Which rules are wanted, and when a published rule is published again."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from numbers import Integral
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ByteSize, Field, field_validator, model_validator

from basketstream.options.base import Options, as_a_fraction
from basketstream.spelling import tidy


@lru_cache
def exact(share: float) -> Fraction:
    """The fraction that a float stands for: 7/100 for 0.07, and 5/6 for 5 / 6."""
    simple = Fraction(share).limit_denominator(10**9)
    return simple if float(simple) == share else Fraction(str(share))


@lru_cache
def _ratio(share: float) -> tuple[int, int]:
    return exact(share).as_integer_ratio()


def _as_names(value: Any) -> Any:
    """Each name as given, and as files and events would have it."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = [] if value is None else [value]
    names = [str(name) if isinstance(name, Integral) else name for name in value]
    if not all(isinstance(name, str) for name in names):
        return names  # for pydantic to refuse
    return list(dict.fromkeys([*names, *tidy(names)]))


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]


class MiningOptions(Options):
    min_support: float | None = Field(None, description="Least share of baskets that hold a rule, in (0, 1].")
    min_count: int | None = Field(
        None, ge=1, description="Least number of baskets that hold a rule. Beside min_support in a stream, 5."
    )
    min_confidence: float = Field(0.02, ge=0, le=1, description="Least confidence, in [0, 1].")
    max_length: int = Field(4, ge=0, description="Most items in a rule, both sides together. 0: no limit.")
    max_consequent: int = Field(1, ge=0, description="Most items on the right. 0: no limit.")
    max_basket: int | None = Field(
        None,
        ge=0,
        description="Leave out baskets of more items. 0: none. In a stream without thresholds, about 50.",
    )
    min_lift: float | None = Field(None, ge=0, description="Least lift.")
    min_interest: float | None = Field(
        None, ge=-1, le=1, description="Least interest: confidence minus the consequent's support."
    )
    negative_interest: float | None = Field(
        None, gt=0, le=1, description="Also give X → not y where interest is this far below zero, or more."
    )
    compact: Literal["closed", "maximal"] | None = Field(None, description="Rules only from such itemsets.")
    drop_redundant: bool = Field(False, description="Drop a rule when a shorter one is as confident.")
    max_p: float | None = Field(None, gt=0, le=1, description="Greatest p-value in Fisher's one-sided test.")
    p_adjust: Literal["none", "bonferroni", "bh"] = Field("none", description="Correction for max_p.")
    top_k: int | None = Field(None, ge=1, description="Keep the k most confident rules of each antecedent.")
    related: int = Field(20, ge=0, le=200, description="Most items in each item's related list. 0: no lists.")
    ignore: Names = Field((), description="Items left out of baskets.")
    never_recommend: Names = Field((), description="Items never on the right of a rule.")
    memory_budget: ByteSize = Field(
        ByteSize(2 * 2**30),
        description="Most memory for all of a shard's itemsets and rules, as 500MiB.",
    )

    @field_validator("min_support")
    @classmethod
    def _is_a_share(cls, support: float | None) -> float | None:
        if support is not None and not 0 < support <= 1:
            hints = f"{as_a_fraction(support)}; for a number of baskets, give min_count"
            raise ValueError(f"must be a fraction in (0, 1]{hints}")
        return support

    @field_validator("memory_budget")
    @classmethod
    def _is_a_budget(cls, budget: ByteSize) -> ByteSize:
        if budget < 2**16:
            raise ValueError("must be at least 64KiB; a number without a unit counts bytes")
        return budget

    def doubts(self) -> Iterator[str]:
        """Settings that are allowed, and yet are most likely a mistake."""
        if self.p_adjust != "none" and self.max_p is None:
            yield "p_adjust does nothing without max_p"

    def least_count(self, baskets: int, share: float = 1) -> int:
        """The count that meets `share` of the support thresholds among this many baskets."""
        (part, whole), (holding, among) = _ratio(share), _ratio(self.min_support or 0)
        least = max(holding * baskets, (self.min_count or 0) * among)
        return max(-(-part * least // (whole * among)), 1)  # rounded up


class FeedOptions(MiningOptions):
    tolerance: float = Field(
        0.1,
        ge=0,
        description="Republish a rule once a measure is off by more than this share. 0: any change.",
    )
    retain: float = Field(
        1, gt=0, le=1, description="A published rule stays down to this share of the thresholds."
    )
    max_rules: int = Field(200_000, ge=1, description="Without thresholds, the most rules of one model.")

    @classmethod
    def of(cls, options: MiningOptions, **changes: Any) -> "FeedOptions":
        """Just the mining options among these. They have been checked, and their doubts told."""
        given = {name: getattr(options, name) for name in MiningOptions.model_fields}
        return cls.model_construct(**given | changes)

    @property
    def by_evidence(self) -> bool:
        """Whether each model chooses its rules for itself."""
        return self.min_support is None and self.min_count is None

    @model_validator(mode="after")
    def _retain_is_defined(self) -> Self:
        if self.retain < 1 and (self.compact or self.max_p):
            raise ValueError("retain below 1 cannot be combined with compact or max_p")
        return self

    def doubts(self) -> Iterator[str]:
        yield from super().doubts()
        if self.by_evidence and self.retain < 1:
            yield "retain does nothing without min_count or min_support"
        if not self.by_evidence and "max_rules" in self.model_fields_set:
            yield "max_rules does nothing beside min_count or min_support"
        if hint := as_a_fraction(self.tolerance):
            yield f"tolerance {self.tolerance:g} means {self.tolerance:,.0%}{hint}"
