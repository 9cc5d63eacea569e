"""Which baskets of one file are compared, by period or by segment."""

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from basketstream.analysis.study import Study
from basketstream.columns.items import Ints, Mask
from basketstream.errors import OptionError
from basketstream.events.times import EARLIEST, LATEST
from basketstream.options.compare import DAY, CompareOptions, Stretch, parse_period
from basketstream.options.windows import micros
from basketstream.spelling import did_you_mean

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Side(NamedTuple):
    name: str
    baskets: Mask


def sides_of(study: Study, options: CompareOptions) -> tuple[Side, Side]:
    """The baskets that are asked about, and those that they are held against. None is in both."""
    if not options.segment:
        return _periods(_calendar(study, options), options)
    chosen = _segment(study, options, options.segment)
    rest = _segment(study, options, options.against) if options.against else Side("the rest", ~chosen.baskets)
    if (chosen.baskets & rest.baskets).any():
        raise OptionError("a segment cannot be held against itself")
    if not options.period:
        return chosen, rest
    calendar = _calendar(study, options)
    period = calendar.side(calendar.stretches(options.period))
    first, second = (
        Side(f"{one.name} in {period.name}", one.baskets & period.baskets) for one in (chosen, rest)
    )
    return first, second


def _segment(study: Study, options: CompareOptions, texts: tuple[str, ...]) -> Side:
    field, values = options.segment_field, options.segment_values(texts)
    segments = [] if study.segments is None else study.segments.tolist()
    known = set(segments) - {None}
    for value in set(values) - known:
        some = f"; it has values such as {', '.join(sorted(known)[:5])}" if known else ""
        raise OptionError(f"no basket has the {field} {value!r}{did_you_mean(value, known) or some}")
    return Side(
        f"{field}={', '.join(values)}", np.fromiter(map(set(values).__contains__, segments), np.bool_)
    )


class _Calendar:
    """Days are those of the shop's time zone."""

    def __init__(self, times: Ints, zone: str) -> None:
        self._times, self._zone = times, ZoneInfo(zone)
        self.first, self.last = (
            (_EPOCH + timedelta(microseconds=int(moment))).astimezone(self._zone)
            for moment in np.clip([times.min(), times.max()], EARLIEST, LATEST - 2 * micros(DAY))
        )

    def stretches(self, texts: Sequence[str], before: datetime | None = None) -> list[Stretch]:
        """A duration reaches back from `before`, or else from the end of the last basket's day or minute."""
        found = []
        for text in texts:
            if isinstance(period := parse_period(text), timedelta):
                minute = self.last.replace(second=0, microsecond=0) + timedelta(minutes=1)
                end = before or (minute if period % DAY else self._midnight(self.last) + DAY)
                period = Stretch(end - period, end)
            start = self._local(period.start or self._midnight(self.first))
            end = self._local(period.end or self._midnight(self.last) + DAY)
            if period.start and period.end and start >= end:
                raise OptionError(f"the period {text} ends before it starts")
            found.append(Stretch(start, end))
        return found

    def side(self, stretches: Sequence[Stretch]) -> Side:
        baskets = np.zeros(len(self._times), np.bool_)
        for start, end in stretches:
            baskets |= (self._times >= micros(start - _EPOCH)) & (self._times < micros(end - _EPOCH))
        name = " and ".join(map(self._spelled, stretches))
        return self.filled(Side(name, baskets))

    def filled(self, side: Side) -> Side:
        if not side.baskets.any():
            whole = f"{self.first:%Y-%m-%d %H:%M} to {self.last:%Y-%m-%d %H:%M}"
            raise OptionError(f"no basket lies in {side.name}; they reach from {whole}: give another period")
        return side

    def _spelled(self, stretch: Stretch) -> str:
        start, end = stretch
        if start.time() == end.time() == time.min:
            return " to ".join(dict.fromkeys(f"{day:%Y-%m-%d}" for day in (start, end - DAY)))
        return f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}"

    def _midnight(self, moment: datetime) -> datetime:
        return datetime.combine(moment, time.min, self._zone)

    def _local(self, moment: datetime) -> datetime:
        return moment.astimezone(self._zone) if moment.tzinfo else moment.replace(tzinfo=self._zone)


def _calendar(study: Study, options: CompareOptions) -> _Calendar:
    if study.times is None:
        raise OptionError("the baskets have no times: give time_field, or compare two files or a segment")
    return _Calendar(study.times, options.time_zone)


def _periods(calendar: _Calendar, options: CompareOptions) -> tuple[Side, Side]:
    texts = options.period or ("7d",)
    stretches = calendar.stretches(texts)
    chosen = calendar.side(stretches)
    against = options.against or [text for text in texts if isinstance(parse_period(text), timedelta)]
    if not against:
        return chosen, calendar.filled(Side("the rest", ~chosen.baskets))
    other = calendar.side(calendar.stretches(against, before=min(start for start, _ in stretches)))
    name = other.name + (f" without {chosen.name}" if (other.baskets & chosen.baskets).any() else "")
    return chosen, calendar.filled(Side(name, other.baskets & ~chosen.baskets))
