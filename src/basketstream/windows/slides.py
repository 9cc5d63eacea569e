"""The open slides: where events wait, and when each slide closes.

An event has no effect until its slide closes. So neither the batching nor reading ahead can change a window.
"""

from abc import ABC, abstractmethod
from datetime import UTC, datetime, timedelta
from heapq import heappop, heappush

import numpy as np

from basketstream.columns.items import Ints, Mask, Vocabulary
from basketstream.options.windows import StreamOptions, micros
from basketstream.windows.receipts import Receipts, Resolved
from basketstream.windows.rows import FACTS, RowLog, Rows, runs
from basketstream.windows.store import WindowStore

_EPOCH = datetime.fromtimestamp(0, UTC)
_EARLIEST, _LATEST = (micros(moment.replace(tzinfo=UTC) - _EPOCH) for moment in (datetime.min, datetime.max))
_SPARE_EVENTS, _LINES_A_BASKET = 100_000, 200
CUT_SHORT = "a slide was cut short, because almost no event opens a new basket; check id_field and id_span"


class Slides(ABC):
    def __init__(self, options: StreamOptions, vocabulary: Vocabulary, count: int, linger: int) -> None:
        self.count = count  # slides in a window
        self.closed: int | None = None  # the newest slide that has closed
        self.cut_short = 0  # slides that closed without all their baskets
        self.open: dict[int, RowLog] = {}
        self.store = WindowStore(vocabulary, min(linger, count))
        self._receipts = Receipts(options, self.store, in_time_order=options.by_time)
        self._vocabulary = vocabulary

    @property
    def gone(self) -> int:
        """The newest slide that has left the window. Only once a slide has closed."""
        assert self.closed is not None
        return self.closed - self.count

    def open_until(self, newest: int) -> int | None:
        """When the last slide ends in which events from up to this time wait. None in a count window."""
        return None

    @property
    def bounds(self) -> tuple[datetime | None, datetime | None]:
        """The start and end of the window that closed last."""
        return None, None

    def start_of(self, slide: int) -> datetime | None:
        return None

    def reopen(self, slide: int, log: RowLog) -> None:
        self.open[slide] = log

    @abstractmethod
    def queue(self, rows: Rows, clocks: Ints | None) -> Mask | None:
        """Let the events wait for their slides. Marks those that came too late, if any did."""

    @abstractmethod
    def close_next(self, clock: int | None, ending: bool) -> Resolved | None:
        """Close the next slide in which baskets may change, if it is due, and give what its events did.

        When `ending`, last events that only amend closed slides are no slide, so they push nothing out.
        """


class TimeSlides(Slides):
    def __init__(self, options: StreamOptions, vocabulary: Vocabulary, window: int, slide: int) -> None:
        super().__init__(options, vocabulary, window // slide, linger=-(-options.receipt_span // slide))
        self._length, self._offset = slide, micros(options.offset)
        self._order: list[int] = []  # a heap of the open slides
        self._nothing = Rows(vocabulary.encode([]), np.zeros(0, FACTS))

    def open_until(self, newest: int) -> int | None:
        last = (newest - self._offset) // self._length
        if self.closed is not None and self.closed >= last and (log := self.open.get(self.closed + 1)):
            has_late_events = log.read(log.first, log.stop).facts["slide"].min() <= self.closed
            return self._end(self.closed + 1) if has_late_events else None
        return max((self._end(slide) for slide in self.open if slide <= last), default=None)

    @property
    def bounds(self) -> tuple[datetime, datetime]:
        return _moment(self._end(self.gone)), _moment(self._end(self.gone + self.count))

    def start_of(self, slide: int) -> datetime:
        return _moment(self._end(slide - 1))

    def reopen(self, slide: int, log: RowLog) -> None:
        super().reopen(slide, log)
        heappush(self._order, slide)

    def queue(self, rows: Rows, clocks: Ints | None) -> Mask | None:
        times = rows.facts["time"]
        rows.facts["slide"] = own = (times - self._offset) // self._length
        due = own if clocks is None else (np.maximum(times, clocks) - self._offset) // self._length
        if self.closed is not None:
            due = np.maximum(due, self.closed + 1)
        late: Mask = own <= due - self.count
        if (any_late := late.any()) or (due[1:] < due[:-1]).any():
            order = np.argsort(due, kind="stable")
            order = order[~late[order]]
            rows, due = rows.take(order), due[order]
        for slide, start, stop in runs(due):
            if slide not in self.open:
                self.reopen(slide, RowLog(self._vocabulary))
            self.open[slide].append(rows.slice(start, stop))
        return late if any_late else None

    def close_next(self, clock: int | None, ending: bool) -> Resolved | None:
        if ending:
            last = self._order[0] if self._order else None
        else:
            last = None if clock is None else (clock - self._offset) // self._length - 1
        if last is None or (self.closed is not None and last <= self.closed):
            return None
        if ending and len(self.open) == 1 and self._only_amends(last):
            return self._resolve(self.open.pop(heappop(self._order)))
        # Slides in which nothing arrives and nothing expires are stepped over, however many they are.
        eventful = self._order[:1]
        if (oldest := self.store.oldest_slide) is not None:
            eventful.append(oldest + self.count)
        self.closed = min([last, *eventful])
        if self.closed not in self.open:
            return self._receipts.resolve(self._nothing, self.gone)
        return self._resolve(self.open.pop(heappop(self._order)))

    def _resolve(self, log: RowLog) -> Resolved:
        return self._receipts.resolve(log.read(log.first, log.stop), self.gone)

    def _only_amends(self, slide: int) -> bool:
        log = self.open[slide]
        newest = log.facts.view(log.first, log.stop)["slide"].max()
        return self.closed == slide - 1 and newest < slide and not len(self._resolve(log).openers)

    def _end(self, slide: int) -> int:
        return (slide + 1) * self._length + self._offset


class CountSlides(Slides):
    """All events wait in one queue. A slide takes them up to its last new basket.

    Events that open no basket would pile up for ever, so a slide that has very many of them is cut short.
    """

    def __init__(self, options: StreamOptions, vocabulary: Vocabulary, window: int, slide: int) -> None:
        super().__init__(options, vocabulary, window // slide, linger=window // slide)
        self.open[0] = RowLog(vocabulary)
        # The last basket may have more lines to come, so with `lines` only the next basket ends the slide.
        self._lookahead = int(options.lines)
        self._wanted = self._enough = slide + self._lookahead  # baskets; the least events that can hold them
        self._most = _SPARE_EVENTS + 2 * window + _LINES_A_BASKET * slide * options.lines

    def queue(self, rows: Rows, clocks: Ints | None) -> None:
        self.open[0].append(rows)

    def close_next(self, clock: int | None, ending: bool) -> Resolved | None:
        log = self.open[0]
        queued = min(len(log), self._most)
        if queued < (1 if ending else self._enough):
            return None
        slide = 0 if self.closed is None else self.closed + 1
        taken = min(self._enough, queued)
        while len((resolved := self._resolve(slide, taken)).openers) < self._wanted and taken < queued:
            taken = min(2 * taken, queued)
        if (missing := self._wanted - len(resolved.openers)) <= 0:
            cut = resolved.openers.item(self._wanted - 1) + 1 - self._lookahead
            if cut < taken:
                taken, resolved = cut, self._resolve(slide, cut)
        elif taken == self._most:
            self.cut_short += 1
        elif not ending:
            self._enough = min(taken + missing, self._most)
            return None
        elif not len(resolved.openers) and self.closed is not None:
            slide, resolved = self.closed, self._resolve(self.closed, taken)
        log.forget(log.first + taken)
        self.closed, self._enough = slide, self._wanted
        return resolved

    def _resolve(self, slide: int, events: int) -> Resolved:
        log = self.open[0]
        rows = log.read(log.first, log.first + events)
        rows.facts["slide"] = slide
        return self._receipts.resolve(rows, slide - self.count)


def slides_for(options: StreamOptions, vocabulary: Vocabulary) -> Slides:
    window, slide = (micros(span) if isinstance(span, timedelta) else span for span in options.spans)
    return (TimeSlides if options.by_time else CountSlides)(options, vocabulary, window, slide)


def _moment(time: int) -> datetime:
    return _EPOCH + timedelta(microseconds=min(max(time, _EARLIEST), _LATEST))
