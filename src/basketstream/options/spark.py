"""The options of `basketstream.spark`: those of `mine` that hold when no process sees all the rules."""

from typing import Any, Self

from pydantic import Field, model_validator

from basketstream.options.analysis import AnalysisOptions
from basketstream.options.mapping import TimeOptions

_SUPPORTED = {
    *("min_support", "min_count", "min_confidence", "max_length", "max_consequent", "max_basket"),
    *("min_lift", "min_interest", "max_p", "related", "ignore", "never_recommend", "memory_budget"),
    *("id_field", "item_field", "time_field", "store_field", "quantity_field", "version_field", "void_field"),
    *("filter", "item_separator", "blank_id", "id_span", "lines", "unique_ids", "segment_by"),
    *("max_basket_items", "max_name_length", *TimeOptions.model_fields),
}


class SparkOptions(AnalysisOptions):
    segment_by: str | None = Field(None, min_length=1, description="Mine each value of this column apart.")

    @model_validator(mode="before")
    @classmethod
    def _are_supported(cls, given: dict[str, Any]) -> dict[str, Any]:
        known = cls.model_fields
        changed = [name for name, value in given.items() if name in known and value != known[name].default]
        if refused := [name for name in changed if name not in _SUPPORTED]:
            raise ValueError(f"{', '.join(refused)}: not supported on Spark")
        return given

    @model_validator(mode="after")
    def _needs_no_line_above(self) -> Self:
        if self.blank_id == "above":
            raise ValueError("blank_id: above is not supported on Spark; give alone or skip")
        return self
