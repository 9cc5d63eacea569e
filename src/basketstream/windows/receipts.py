"""Which events are one basket, and what stands after resends, corrections, voids and further lines.

Nearly every event is the only one of its receipt, and passes through as columns. Only the others, here called
tangled, are followed one at a time.
"""

from bisect import bisect, bisect_left, insort
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Vocabulary, offsets_of
from basketstream.events.batch import Events
from basketstream.options.windows import ReceiptOptions, micros
from basketstream.windows.held import NO_ROWS, Held
from basketstream.windows.rows import BASKET, EMPTY, FACTS, NO_KEY, STRAY, UNSOLD, VOID, Rows, meaningless

_TIME = attrgetter("time")


class Settled(NamedTuple):
    rows: Rows  # new and changed receipts, by slide, ready to append to the held ones
    outcomes: dict[str, int]  # of the events
    openers: Ints  # the events that began a basket, in order
    origins: Ints  # for each row, the event that began it, or a negative number for a held receipt


@dataclass(slots=True)
class _Receipt:
    key: int
    time: int
    version: int
    slide: int
    segment: int
    kind: int
    origin: int
    parts: list[int]  # the rows whose items make up the basket
    changed: bool = True


class Receipts:
    def __init__(self, options: ReceiptOptions, held: Held, in_time_order: bool) -> None:
        self.held = held
        self._span, self._lines = micros(options.id_span), options.lines
        self._in_time_order = in_time_order

    def settle(self, events: Rows, gone: int) -> Settled:
        """What these events would make of the held receipts, once the slides up to `gone` have left."""
        tangled, known = self._tangled(events, gone)
        if not len(tangled):
            every = np.arange(len(events))
            return self._by_slide(Settled(events, {"counted": len(events)}, every, every))

        plain = np.delete(np.arange(len(events)), tangled)
        facts = events.facts.take(tangled)
        if self._in_time_order:
            tangled = tangled[np.lexsort((facts["kind"] == VOID, facts["version"], facts["time"]))]
        sources = Rows.concat([self.held.log.take(known), events.take(tangled)])
        receipts, outcomes = self._follow(sources, len(known), gone)

        changed = [receipt for receipt in receipts if receipt.changed]
        event_of = np.concatenate([~known, tangled])
        origins = np.concatenate([plain, event_of[[receipt.origin for receipt in changed]]])
        openers = np.concatenate([plain, tangled[np.array(outcomes) == "counted"]])
        tally = Counter(outcomes)
        tally["counted"] += len(plain)
        rows = Rows.concat([events.take(plain), _rows_of(changed, sources.baskets)])
        settled = self._by_slide(Settled(rows, tally, np.sort(openers), origins))
        replacing = np.flatnonzero(settled.origins < 0)
        settled.rows.facts["replaces"][replacing] = (
            self.held.log.stop + replacing - ~settled.origins[replacing]
        )
        return settled

    def _by_slide(self, settled: Settled) -> Settled:
        slides = settled.rows.facts["slide"]
        if not np.count_nonzero(slides[1:] < slides[:-1]):
            return settled
        order = np.argsort(slides, kind="stable")
        return settled._replace(rows=settled.rows.take(order), origins=settled.origins[order])

    def _tangled(self, events: Rows, gone: int) -> tuple[Ints, Ints]:
        """The events that may not be plain new baskets, and the held rows that they may concern."""
        keyed = (events.facts["key"] != NO_KEY).nonzero()[0]
        if not len(keyed):
            return NO_ROWS, NO_ROWS
        keys, times, kinds = (events.facts[field][keyed] for field in ("key", "time", "kind"))
        keys, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        has_void = np.zeros(len(keys), np.bool_)
        has_void[group[kinds == VOID]] = True
        tangled = sizes > 1
        tangled[group[kinds != BASKET]] = True

        asked, rows = self.held.find(keys, gone)
        if len(rows):
            # Tills reuse their numbers, so most matches are too far off to matter.
            earliest, latest = np.full(len(keys), times.max()), np.full(len(keys), times.min())
            np.minimum.at(earliest, group, times)
            np.maximum.at(latest, group, times)
            held = self.held.log.facts.take(rows)
            near = earliest[asked] <= held["time"] + self._span
            near &= held["time"] <= latest[asked] + self._span
            matters = near | has_void[asked] | (held["kind"] == STRAY)
            tangled[asked[matters]] = True
            rows = rows[matters]
        return keyed[tangled[group]], rows

    def _follow(self, sources: Rows, known: int, gone: int) -> tuple[list[_Receipt], list[str]]:
        """The first `known` rows are held receipts, and the rest are events. Gives each event's outcome."""
        # Each key's receipts in time order. Unsold ones stand apart, so that they never catch a void.
        under: defaultdict[int, list[_Receipt]] = defaultdict(list)
        unsold: defaultdict[int, list[_Receipt]] = defaultdict(list)
        outcomes = []
        fields = "key", "time", "version", "slide", "segment", "kind"
        columns = (sources.facts[field].tolist() for field in fields)
        for row, (key, time, version, slide, segment, kind) in enumerate(zip(*columns, strict=True)):
            event = _Receipt(key, time, version, slide, segment, kind, row, [row], changed=row >= known)
            if row < known:
                insort((unsold if kind == UNSOLD else under)[key], event, key=_TIME)
                continue
            receipt = self._nearest(under[key], event)
            unseen = receipt is None or receipt.kind == STRAY
            if unseen and kind == EMPTY:
                event.kind, outcome = UNSOLD, "skipped"
                insort(unsold[key], event, key=_TIME)
            elif unseen and kind == BASKET and key in unsold and self._outranked(event, unsold[key]):
                outcome = "skipped"
            elif receipt:
                outcome = self._apply(event, receipt, gone)
            else:
                insort(under[key], event, key=_TIME)
                outcome = "counted"
                if kind == VOID:
                    event.kind, event.parts, outcome = STRAY, [], "voided"
            outcomes.append(outcome)
        return list(chain(*under.values(), *unsold.values())), outcomes

    def _outranked(self, sale: _Receipt, unsold: list[_Receipt]) -> bool:
        start = bisect_left(unsold, sale.time - self._span, key=_TIME)
        stop = bisect(unsold, sale.time + self._span, key=_TIME)
        return any(correction.version > sale.version for correction in unsold[start:stop])

    def _nearest(self, receipts: list[_Receipt], event: _Receipt) -> _Receipt | None:
        """A void reaches any distance, also back to a sale read after it. On a tie, the earlier one."""
        nearest, least = None, 0
        after = bisect(receipts, event.time, key=_TIME)
        for receipt in receipts[after and after - 1 : after + 1]:
            distance = abs(receipt.time - event.time)
            voids_it = receipt.kind == STRAY and receipt.time > event.time
            reaches = distance <= self._span or event.kind == VOID or voids_it
            if reaches and (nearest is None or distance < least):
                nearest, least = receipt, distance
        return nearest

    def _apply(self, event: _Receipt, receipt: _Receipt, gone: int) -> str:
        # The greatest version wins; on a tie a void, then the later event.
        voided = receipt.kind in (VOID, STRAY)
        wins = event.version > receipt.version or (event.version == receipt.version and not voided)
        if event.kind == BASKET and receipt.kind == STRAY:
            receipt.time, receipt.slide = event.time, event.slide
            receipt.kind, receipt.changed = VOID, True
            outcome = "counted"
        elif receipt.slide <= gone:
            return "skipped"
        elif BASKET not in (event.kind, receipt.kind):
            outcome = "skipped"
        elif self._lines and event.kind == receipt.kind:
            receipt.parts += event.parts
            receipt.version, receipt.changed = max(receipt.version, event.version), True
            return "merged"
        else:
            outcome = "voided" if event.kind == VOID else "replaced"

        if not wins:
            return "skipped"
        receipt.version, receipt.changed = event.version, True
        if receipt.kind != STRAY:
            receipt.kind, receipt.segment = event.kind, event.segment
            receipt.parts = event.parts if event.kind == BASKET else []
        return outcome


def _rows_of(receipts: list[_Receipt], sources: ItemLists) -> Rows:
    facts = np.array([(r.key, r.time, r.version, r.slide, r.segment, 0, r.kind) for r in receipts], FACTS)
    parts = sources.take(np.array([part for receipt in receipts for part in receipt.parts], np.int64))
    offsets = parts.offsets[offsets_of(np.array([len(receipt.parts) for receipt in receipts], np.int64))]
    return Rows(as_sets(ItemLists(offsets, parts.items, parts.names)), facts)


def as_sets(lists: ItemLists) -> ItemLists:
    """Each list sorted, and without repeats."""
    pairs = np.sort(np.repeat(np.arange(len(lists)) << 32, lists.lengths) | lists.items)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    offsets = np.searchsorted(pairs, np.arange(len(lists) + 1) << 32)
    return ItemLists(offsets, pairs.astype(np.int32), lists.names)


def settle(events: Events, options: ReceiptOptions) -> Events:
    """The baskets that stand in a whole file, in the order read, each with its first event's fields."""
    if (skipped := meaningless(events, options.lines)).any():
        events = events.take(np.flatnonzero(~skipped))
    receipts = Receipts(options, Held(Vocabulary(), linger=0), in_time_order=events.times is not None)
    settled = receipts.settle(Rows.of(events, events.baskets), gone=-1)
    if settled.outcomes["counted"] == len(events) == len(settled.rows) and events.voids is None:
        return events
    rows = np.flatnonzero(settled.rows.facts["kind"] == BASKET)
    rows = rows[np.argsort(settled.origins[rows])]
    firsts = events.take(settled.origins[rows])
    times = None if events.times is None else settled.rows.facts["time"][rows]
    return replace(firsts, baskets=settled.rows.baskets.take(rows), times=times, voids=None)
