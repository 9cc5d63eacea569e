"""How a stream is cut into windows and models, and which events make one basket."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from fractions import Fraction
from numbers import Integral
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator, model_validator

from basketstream.options.base import Options
from basketstream.options.catalog import CatalogOptions
from basketstream.options.mining import FeedOptions

STREAM_MIN_COUNT = 5  # a young window is tiny, and a share of it would let every basket make rules

_UNITS = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_PART = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]{1,15})?)\s*(ms|[wdhms])")
_WHOLE = re.compile(r"-?[0-9]{1,3}([,_][0-9]{3}){1,4}|-?[0-9]{1,15}")
_LONGEST = timedelta(days=36_525)


def micros(duration: timedelta) -> int:
    return duration // timedelta(microseconds=1)


def spell(span: timedelta | float) -> str:
    """A duration or a number of baskets, as a user would write it."""
    if not isinstance(span, timedelta):
        return str(span)
    for unit in ("d", "h", "m", "s", "ms"):
        count, rest = divmod(span, timedelta(milliseconds=_UNITS[unit]))
        if count and not rest:
            return f"{count}{unit}"
    return f"{micros(span) / 1000:.3f}ms" if span else "0s"


def _duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        length = Fraction(micros(value))
    else:
        text = str(value).strip()
        if text != "0" and not re.fullmatch(f"[-+]?(?:{_PART.pattern})+", text):
            raise ValueError(f"{text!r} is not a duration such as 500ms, 30s, 5m, 1h30m, 28d or 4w")
        length = Fraction(sum(Fraction(count) * _UNITS[unit] * 1000 for count, unit in _PART.findall(text)))
        length *= -1 if text.startswith("-") else 1
    if abs(length) > micros(_LONGEST):
        raise ValueError("must be 100 years or less")
    return timedelta(microseconds=round(length))


def _not_negative(duration: timedelta) -> timedelta:
    if duration < timedelta(0):
        raise ValueError("must not be negative")
    return duration


def _span(value: Any) -> timedelta | int:
    span: timedelta | int
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, Integral | str) and _WHOLE.fullmatch(str(value).strip()):
        span = int(str(value).replace(",", ""))
    else:
        try:
            span = _duration(value)
        except ValueError as error:
            raise ValueError(f"{error}; a whole number counts baskets") from None
    if (micros(span) if isinstance(span, timedelta) else span) <= 0:
        raise ValueError("must be above zero")
    return span


def _part_of_window(value: Any) -> timedelta | int | float:
    """A span, a share, or 0."""
    with suppress(TypeError, ValueError):
        if 0 <= float(value) < 1:
            return float(value) or 0
    return _span(value)


Shift = Annotated[timedelta, PlainValidator(_duration), PlainSerializer(spell)]
Duration = Annotated[Shift, AfterValidator(_not_negative)]
Span = Annotated[timedelta | int, PlainValidator(_span), PlainSerializer(spell)]
PartOfWindow = Annotated[timedelta | int | float, PlainValidator(_part_of_window), PlainSerializer(spell)]


class ReceiptOptions(Options):
    id_span: Duration = Field(
        "12h",
        validate_default=True,
        description="Events with one store and id are one basket when this close.",
    )
    lines: bool = Field(False, description="Events with one id add to their basket instead of replacing it.")
    unique_ids: bool = Field(
        False, description="Ids are never reused, so one id is one basket in any store and at any distance."
    )

    @property
    def receipt_span(self) -> int:
        """How far apart the events of one receipt may lie, in microseconds."""
        return micros(_LONGEST if self.unique_ids else self.id_span)


class StreamOptions(FeedOptions, CatalogOptions, ReceiptOptions):
    window: Span | None = Field(
        None, description="A duration (28d, 1h, 30s) or a number of baskets. Default: 28d, sliding by 1h."
    )
    slide: Span | None = Field(
        None, description="How far the window moves at a time. Default: a whole window (tumbling)."
    )
    recent: PartOfWindow = Field(
        0.25, description="The part of the window that is tested for news: a span, or a share. 0: no news."
    )
    offset: Shift = Field(
        "0s", validate_default=True, description="Start slides this long after midnight UTC."
    )
    grace: Duration = Field(
        "5s", validate_default=True, description="How long a slide waits for delayed events."
    )
    idle: Duration = Field(
        "10s",
        validate_default=True,
        description="How long a slide waits for a partition that is silent, slow or stuck.",
    )
    max_skew: Duration = Field(
        "5m", validate_default=True, description="Refuse an event that is dated further ahead than this."
    )
    segment_by: str | None = Field(
        None, min_length=1, description="Keep a model for each value of this field, such as store."
    )
    all_model: bool = Field(True, description="With segment_by, also keep the model of all baskets.")
    max_models: int = Field(
        1000, ge=1, le=100_000, description="Most segment models. Further segments wait for a place."
    )

    @property
    def spans(self) -> tuple[timedelta | int, timedelta | int]:
        """The window and the slide, with their defaults filled in."""
        if self.window is None:
            return timedelta(days=28), self.slide or timedelta(hours=1)
        return self.window, self.slide or self.window

    @property
    def recent_slides(self) -> int:
        """How many slides `recent` is, to the nearest. A window of one slide has no room for any."""
        window, slide = self.spans
        slides: int = window // slide  # type: ignore[assignment, operator]
        return min(max(round(self._recent_share * slides), 1), slides // 2) if self.recent else 0

    @property
    def _recent_share(self) -> float:
        recent: Any = self.recent
        return float(recent if isinstance(recent, float) or not recent else recent / self.spans[0])

    @property
    def by_time(self) -> bool:
        return isinstance(self.spans[0], timedelta)

    @property
    def mining(self) -> FeedOptions:
        """The options of each model."""
        given = {name: getattr(self, name) for name in FeedOptions.model_fields}
        given |= {"retain": 1} if self.by_evidence else {"min_count": self.min_count or STREAM_MIN_COUNT}
        return FeedOptions(**given)

    def doubts(self) -> Iterator[str]:
        yield from super().doubts()
        if self.recent and "recent" in self.model_fields_set and not self.recent_slides:
            yield "recent does nothing in a window of one slide, which has no news"

    @model_validator(mode="after")
    def _slides_fill_the_window(self) -> Self:
        window, slide = self.spans
        both = f"window ({spell(window)}) and slide ({spell(slide)})"
        if type(window) is not type(slide):
            raise ValueError(f"{both} must both be durations, or both numbers of baskets")
        if window % slide:  # type: ignore[operator]
            raise ValueError(f"{both}: the window must be a whole number of slides")
        if self.recent and not isinstance(self.recent, float) and type(self.recent) is not type(window):
            kind = "a duration" if self.by_time else "a number of baskets"
            raise ValueError(f"recent ({spell(self.recent)}) must be {kind}, as window is, or a share of it")
        if self._recent_share > 0.5:
            raise ValueError(
                f"recent ({spell(self.recent)}) must be half of window ({spell(window)}) or less"
            )
        if self.offset and not self.by_time:
            raise ValueError("offset needs a window that is a duration")
        if not self.all_model and self.segment_by is None:
            raise ValueError("all_model can be turned off only with segment_by")
        return self
