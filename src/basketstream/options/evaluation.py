"""What a backtest tries."""

from datetime import timedelta
from typing import Self

from pydantic import Field, model_validator

from basketstream.errors import InputError
from basketstream.options.analysis import AnalysisOptions
from basketstream.options.output import PlotFile
from basketstream.options.serving import SuggestionOptions
from basketstream.options.windows import Shift, Span, StreamOptions, spell

_SLIDES_IN_A_WINDOW = 50  # for baskets without times, when no window is given


class SegmentOptions(SuggestionOptions):
    segment_by: str | None = Field(
        None, min_length=1, description="As in run. Each cart is then refined by its own segment's model."
    )


class TuningOptions(SegmentOptions):
    window: Span | None = Field(
        None, description="Try only this window: a duration (28d) or a number of baskets."
    )


class EvaluationOptions(SegmentOptions):
    customer_field: str | None = Field(
        None,
        min_length=1,
        description="The column or field that names the customer, if it has no usual name.",
    )
    window: Span | None = Field(
        None, description="As in run. Default: 28d sliding by 1h, or half of a file that has no times."
    )
    slide: Span | None = Field(None, description=StreamOptions.model_fields["slide"].description)
    offset: Shift = Field(timedelta(0), description="Slides and nights start this long after midnight UTC.")
    carts: int = Field(20_000, ge=20, description="Most baskets to try, drawn at random.")
    plot: PlotFile = None

    @model_validator(mode="after")
    def _slides_fill_the_window(self) -> Self:
        self._stream()
        return self

    def spans_for(self, baskets: int, timed: bool) -> tuple[timedelta | int, timedelta | int]:
        if not timed and self.window is None and self.slide is None:
            slide = max(baskets // (2 * _SLIDES_IN_A_WINDOW), 1)
            return slide * max(min(_SLIDES_IN_A_WINDOW, baskets // 2), 1), slide
        if (stream := self._stream()).by_time and not timed:
            raise InputError(
                f"a window of {spell(stream.spans[0])} needs the time of each basket, and these have none; "
                "give time_field, or a window that is a number of baskets"
            )
        return stream.spans

    def _stream(self) -> StreamOptions:
        return StreamOptions.checked(window=self.window, slide=self.slide, offset=self.offset)


class EvaluateOptions(EvaluationOptions, AnalysisOptions):
    pass


class TuneOptions(TuningOptions, AnalysisOptions):
    pass
