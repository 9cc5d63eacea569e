"""The slow, obvious model of windows, receipts and segments. It imports nothing from the product.

Times are whole seconds. It visits every slide, and each time finds each model's baskets from all receipts.
"""

from collections import Counter
from copy import copy
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple


class Event(NamedTuple):
    items: str  # one letter an item
    time: int = 0
    id: str | None = None
    store: str | None = None
    segment: str | None = None
    version: int | None = None
    void: bool = False

    @property
    def rank(self):
        return self.time if self.version is None else self.version


@dataclass(eq=False)
class Receipt:
    key: tuple | None
    time: int
    slide: int
    version: int
    segment: str | None
    items: frozenset | None  # None once voided
    sold: bool  # false for a void whose sale has not been seen


class Window(NamedTuple):
    model: str
    number: int
    slide: int
    baskets: list


class Stream:
    def __init__(self, window, slide, *, by_time, offset=0, id_span=43_200, lines=False, **segments):
        self.slides, self.length, self.by_time, self.offset = window // slide, slide, by_time, offset
        self.id_span, self.lines = id_span, lines
        self.linger = min(self.slides, -(-id_span // slide)) if by_time else self.slides
        self.segment_by = segments.get("segment_by")
        self.all_model, self.max_models = segments.get("all_model", True), segments.get("max_models", 1000)
        self.receipts, self.unsold, self.windows, self.late = [], [], [], []
        self.tally, self.numbers, self.before, self.placed = Counter(), Counter(), {}, []

    def run(self, events, clocks=None):
        """`clocks` is the time on the clock as each event is read. Without it, nothing is late."""
        real = [(n, e) for n, e in enumerate(events) if self.matters(e)]
        self.tally["skipped"] += len(events) - len(real)
        if self.by_time:
            self.run_by_time(real, clocks)
        else:
            self.run_by_count([event for _, event in real])
        return self

    def matters(self, event):
        if event.void:
            return event.id is not None
        return event.items or (event.id is not None and not self.lines)

    def slide_of(self, time):
        return (time - self.offset) // self.length

    def run_by_time(self, events, clocks):
        due = []
        for position, event in events:
            slide = self.slide_of(max(event.time, clocks[position]) if clocks else event.time)
            if self.slide_of(event.time) > slide - self.slides:
                due.append((slide, event))
            elif not (event.items or event.void):
                self.tally["skipped"] += 1
            else:
                self.late.append(position)
                self.tally["late"] += 1
        ends = [slide for slide, _ in due] + [self.slide_of(clock) - 1 for clock in clocks or ()]
        for slide in range(min(ends), max(ends) + 1) if due else ():
            arrivals = [event for when, event in due if when == slide]
            for event in sorted(arrivals, key=lambda event: (event.time, event.rank, event.void)):
                self.take(event, self.slide_of(event.time), slide)
            self.close(slide)

    def run_by_count(self, events):
        events = list(events)
        for slide in count():
            if not events:
                return
            if slide and self.opens_none(events, slide):
                slide -= 1
            full = self.tally["counted"] + self.length
            while events and (
                self.tally["counted"] < full or (self.lines and not self.opens(events[0], slide))
            ):
                self.take(events.pop(0), slide, slide)
            self.close(slide)

    def opens_none(self, events, slide):
        trial = copy(self)
        trial.receipts, trial.unsold = list(map(copy, self.receipts)), list(self.unsold)
        return all(trial.outcome(event, slide, slide) != "counted" for event in events)

    def remembered(self, receipts, event, now):
        key = event.store, event.id
        return [r for r in receipts if r.key == key and r.slide > now - self.slides - self.linger]

    def match(self, event, now):
        def reaches(receipt):
            voided_ahead = not receipt.sold and receipt.time > event.time
            return event.void or voided_ahead or abs(receipt.time - event.time) <= self.id_span

        near = filter(reaches, self.remembered(self.receipts, event, now))
        return min(near, key=lambda r: (abs(r.time - event.time), r.time), default=None)

    def outranked(self, event, now):
        """By a correction with no purchase that came before it."""
        near = [
            r for r in self.remembered(self.unsold, event, now) if abs(r.time - event.time) <= self.id_span
        ]
        return any(r.version > event.rank for r in near)

    def opens(self, event, now):
        receipt = self.match(event, now)
        free = not receipt or (not receipt.sold and event.rank > receipt.version)
        return event.items and not event.void and free and not self.outranked(event, now)

    def take(self, event, slide, now):
        self.tally[self.outcome(event, slide, now)] += 1

    def outcome(self, event, slide, now):
        receipt, items = self.match(event, now), None if event.void else frozenset(event.items)
        key = None if event.id is None else (event.store, event.id)
        new = Receipt(key, event.time, slide, event.rank, event.segment, items, bool(items))
        if self.opens(event, now) or (event.void and not receipt):
            self.receipts = [*(other for other in self.receipts if other is not receipt), new]
            return "voided" if event.void else "counted"
        if not event.void and not (receipt and receipt.sold):
            if not items:
                self.unsold.append(new)
            elif not self.outranked(event, now):
                receipt.sold, receipt.time, receipt.slide = True, event.time, slide
            return "skipped"
        if receipt.slide <= now - self.slides:
            return "skipped"
        if self.lines and items and receipt.items:
            receipt.items |= items
            receipt.version = max(receipt.version, event.rank)
            return "merged"
        if (event.rank, event.void) < (receipt.version, receipt.items is None):
            return "skipped"
        stood = receipt.items
        receipt.items, receipt.version, receipt.segment = items, event.rank, event.segment
        if not (stood or items):
            return "skipped"
        return "voided" if event.void else "replaced"

    def close(self, slide):
        standing = [r for r in self.receipts if r.items and r.slide > slide - self.slides]
        sizes = Counter(r.segment for r in standing if r.segment and self.segment_by)
        self.placed = [segment for segment in self.placed if segment in sizes]
        waiting = sorted(sizes.keys() - set(self.placed), key=lambda segment: (-sizes[segment], segment))
        self.placed = (self.placed + waiting)[: self.max_models]

        now = {"all": {r: r.items for r in standing}} if self.all_model else {}
        for segment in self.placed:
            now[f"{self.segment_by}={segment}"] = {r: r.items for r in standing if r.segment == segment}
        for model in sorted(now | self.before):
            if (baskets := now.get(model, {})) != self.before.get(model, {}):
                self.numbers[model] += 1
                self.windows.append(Window(model, self.numbers[model], slide, list(baskets.values())))
            if model not in now:
                del self.numbers[model]
        self.before = now
