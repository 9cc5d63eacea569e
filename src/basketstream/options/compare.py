"""Which two sets of baskets are compared, and how a rule is followed through time."""

from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from basketstream.options.analysis import AnalysisOptions
from basketstream.options.base import Options
from basketstream.options.catalog import CatalogOptions
from basketstream.options.files import FileOptions
from basketstream.options.mining import MiningOptions, Names
from basketstream.options.output import PlotFile
from basketstream.options.serving import ProductOptions
from basketstream.options.windows import Shift, spell
from basketstream.spelling import tidy

DAY = timedelta(days=1)


class Stretch(NamedTuple):
    """From `start` up to, but without, `end`. None is open. A time without a zone is local."""

    start: Any
    end: Any


def parse_period(text: str) -> Stretch | timedelta:
    """A duration, a day, or FIRST..LAST. A last day is included, and a last time is not."""
    first, dots, last = map(str.strip, text.partition(".."))
    try:
        if not dots and first[-1:].isalpha():
            if (length := TypeAdapter(Shift).validate_python(first)) > timedelta(0):
                return length
        elif dots or ":" not in first:
            last = last if dots else first
            end = datetime.fromisoformat(last) + DAY * (":" not in last) if last or not dots else None
            return Stretch(datetime.fromisoformat(first) if first else None, end)
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{text!r} is not a period such as 7d, 2027-01-31 or 2027-01-25..2027-01-31")


def _as_texts(given: Any) -> Any:
    values = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return [spell(v) if isinstance(v, timedelta) else str(v) if isinstance(v, date) else v for v in values]


Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]


class SalesOptions(CatalogOptions, FileOptions):
    plot: PlotFile = None

    def for_study(self, **changes: Any) -> AnalysisOptions:
        shared = {name: value for name, value in self if name in AnalysisOptions.model_fields}
        return AnalysisOptions.model_construct(**shared | changes)


class SideOptions(Options):
    period: Texts = Field(
        (), description="The last 28d, a day, or days as 2027-01-25..2027-01-31. Default: the last 7d."
    )
    segment: Texts = Field((), description="The baskets with this value in a column, as store=s12.")
    against: Texts = Field(
        (),
        description="Another period, or segment. Default: as long before a duration, and else all the rest.",
    )

    @property
    def segment_field(self) -> str | None:
        return self.segment[0].partition("=")[0].strip() if self.segment else None

    def segment_values(self, texts: tuple[str, ...]) -> list[str]:
        return tidy(text.partition("=")[2] for text in texts)

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        for text in (*self.segment, *self.against) if self.segment else ():
            field, _, value = map(str.strip, text.partition("="))
            if not (field and value):
                raise ValueError(f"{text!r} is not a segment such as store=s12")
            if field != self.segment_field:
                raise ValueError(f"segments must be of one column, not of {self.segment_field} and {field}")
        for text in self.period + (() if self.segment else self.against):
            parse_period(text)
        return self


class CompareOptions(SideOptions, SalesOptions):
    ignore: Names = Field((), description=MiningOptions.model_fields["ignore"].description)
    max_basket: int | None = Field(
        None, ge=0, description="Leave out baskets of more items. 0: none. Default: about 50."
    )
    price_field: str | None = Field(None, description="The till lines' column of unit prices.")
    catalog_price: str | None = Field(
        None, description=ProductOptions.model_fields["catalog_price"].description
    )


class TrendOptions(SalesOptions):
    every: Literal["hour", "day", "week", "month"] | None = Field(
        None, description="The length of a period. Default: chosen by the length of the file."
    )
