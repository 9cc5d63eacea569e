"""The pipeline for Python programs: push baskets, and get each window's changes."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from basketstream.columns.items import Ints, ItemLists
from basketstream.columns.rules import Rules
from basketstream.errors import InputError, OptionError
from basketstream.events.batch import Events
from basketstream.events.future import up_to_now, wall_time
from basketstream.index.encoder import Encoder
from basketstream.models.segments import ALL
from basketstream.options.files import FileOptions
from basketstream.options.windows import StreamOptions, micros
from basketstream.outputs.update import Update
from basketstream.pipeline import Pipeline
from basketstream.sources import read, read_categories
from basketstream.sources.lists import from_lists, refuse_other_objects


class MinerOptions(StreamOptions, FileOptions):
    pass


class Miner:
    """Keeps the rules of a moving window up to date. It takes the options of `basketstream replay`.

    >>> miner = Miner(window=4, slide=2, min_count=2, min_confidence=0.8)
    >>> for update in miner.push([["tea", "milk"], ["tea", "milk"], ["milk"], ["jam"]]):
    ...     print(update.window, len(update.added), [rule.antecedent for rule in update.removed])
    1 2 []
    2 0 [('milk',)]
    """

    def __init__(self, **options: Any) -> None:
        self.options = MinerOptions.checked(**options)
        self._pipeline = Pipeline(self.options, categories=read_categories(self.options))
        self._encoder = Encoder(self._pipeline.vocabulary)
        self._by_time = self.options.by_time

    def push(self, baskets: Any, times: Iterable[Any] | None = None) -> list[Update]:
        """Take in lists of items, events as dicts, or a frame. Returns an update for each window that closed.

        A time window needs the baskets' times: datetimes, ISO 8601 text or epoch numbers, in `times` or in
        the events. Its clock is the newest time so far or the wall clock, whichever is earlier, minus
        `grace`. If it raises InputError, none of the input counts.
        """
        given = self._events(baskets, times)
        events = given if given.times is None else up_to_now(given, micros(self.options.max_skew))
        if future := len(given) - len(events):
            self._pipeline.tally["future"] += future
            warnings.warn(f"{future:,} baskets were dated over max_skew ahead, and left out", stacklevel=2)
        if len(late := self._pipeline.push(events)):
            warnings.warn(f"{len(late):,} baskets were older than the window, and left out", stacklevel=2)
        clock = None
        if self._by_time and events.times is not None and len(events):
            clock = min(int(events.times.max()), wall_time()) - micros(self.options.grace)
        return list(self._pipeline.advance(clock))

    def advance(self, time: Any) -> list[Update]:
        """Close the slides that end by this time, though no later basket has come."""
        if not self._by_time:
            raise OptionError(
                "only a window that is a duration moves with time; finish() closes an open slide"
            )
        return list(self._pipeline.advance(int(self._times([time])[0])))

    def finish(self) -> list[Update]:
        """Close the open slides, as at the end of a file."""
        return list(self._pipeline.finish())

    @property
    def rules(self) -> Rules:
        """The last window's rules of all baskets, with their exact counts, and the lists as published."""
        if not self.options.all_model:
            raise OptionError("all_model is off; each segment's rules are in `models`")
        return self._rules(ALL) if ALL in self._pipeline.models else Rules.of([])

    @property
    def models(self) -> dict[str, Rules]:
        """The rules of each model, under names such as `all` and `store=12`."""
        return {name: self._rules(name) for name in sorted(self._pipeline.models)}

    @property
    def outcomes(self) -> Counter[str]:
        """Every event pushed: counted, replaced, merged, voided, skipped, late, future, or still waiting."""
        return self._pipeline.tally + Counter(waiting=self._pipeline.waiting)

    def _rules(self, model: str) -> Rules:
        return replace(self._pipeline.models[model].rules, lists=self._pipeline.related.published(model))

    def _events(self, baskets: Any, times: Iterable[Any] | None) -> Events:
        if isinstance(baskets, str | bytes | dict) or not isinstance(baskets, Iterable):
            raise InputError(f"push takes a list of baskets, not one {type(baskets).__name__}")
        is_frame = hasattr(type(baskets), "columns")
        if not is_frame and not isinstance(baskets, list):
            refuse_other_objects(baskets)
            baskets = list(baskets)
        if is_frame or (baskets and isinstance(baskets[0], dict)):
            if times is not None:
                raise InputError("`times` goes with lists of items; events and frames carry their own")
            return read(baskets, self.options, self.options.segment_by, timed=self._by_time)
        if self.options.segment_by and baskets:
            raise InputError(f"segment_by needs events or a frame that have {self.options.segment_by!r}")
        events = Events(self._lists(baskets), empty_counts=True)
        if times is None:
            return events
        if len(moments := self._times(times)) != len(events):
            raise InputError(f"there are {len(events):,} baskets but {len(moments):,} times")
        return replace(events, times=moments)

    def _lists(self, baskets: list[Any]) -> ItemLists:
        """Lists of text go straight into the pipeline's numbers. Others are cleaned, or refused, first."""
        lists = self._encoder.encode(baskets)
        return from_lists(baskets) if lists is None else lists

    def _times(self, times: Any) -> Ints:
        import polars as pl

        from basketstream.events.times import UnreadableTimeError, parse_column

        if isinstance(times, str) or not isinstance(times, Iterable):
            raise InputError("`times` must be a list, with one time for each basket")
        column = times if isinstance(times, pl.Series) else pl.Series(list(map(str, times)), dtype=pl.String)
        try:
            return parse_column(column, self.options)
        except UnreadableTimeError as error:
            raise InputError(f"time {error.row}: {error}") from None
