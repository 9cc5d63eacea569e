"""Which events are one basket, and what stands after resends, corrections, voids, refunds and lines.

Nearly every event is the only one of its receipt, and passes through as columns. Only the others, which may
conflict, are followed one at a time.
"""

from bisect import bisect, bisect_left, insort
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Vocabulary, offsets_of
from basketstream.events.batch import NO_LINE_ID, Events
from basketstream.options.windows import ReceiptOptions
from basketstream.windows.lines import Line, ReceiptLines, decode
from basketstream.windows.rows import (
    BASKET,
    EMPTY,
    FACTS,
    NO_KEY,
    REMOVAL,
    STRAY,
    UNSOLD,
    VOID,
    Rows,
    meaningless,
)
from basketstream.windows.store import NO_ROWS, WindowStore

_TIME = attrgetter("time")


class Resolved(NamedTuple):
    rows: Rows  # new and changed receipts, by slide, ready to append to the stored ones
    outcomes: dict[str, int]  # of the events
    openers: Ints  # the events that began a basket, in order
    origins: Ints  # for each row, the event that began it, or a negative number for a stored receipt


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
    refunds: list[int] | None = None  # the rows whose lines are taken out of it


class Receipts:
    def __init__(self, options: ReceiptOptions, store: WindowStore, in_time_order: bool) -> None:
        self.store = store
        self._span, self._lines = options.receipt_span, options.lines
        self._in_time_order = in_time_order

    def resolve(self, events: Rows, gone: int) -> Resolved:
        """What these events would make of the stored receipts, once the slides up to `gone` have left."""
        conflicting, known = self._conflicting(events, gone)
        if not len(conflicting):
            every = np.arange(len(events))
            return self._by_slide(Resolved(events, {"counted": len(events)}, every, every))

        plain = np.delete(np.arange(len(events)), conflicting)
        facts = events.facts.take(conflicting)
        if self._in_time_order:
            conflicting = conflicting[np.lexsort((facts["kind"] == VOID, facts["version"], facts["time"]))]
        sources = Rows.concat([self.store.log.take(known), events.take(conflicting)])
        receipts, outcomes = self._follow(sources, len(known), gone)

        changed = [receipt for receipt in receipts if receipt.changed]
        event_of = np.concatenate([~known, conflicting])
        origins = np.concatenate([plain, event_of[[receipt.origin for receipt in changed]]])
        openers = np.concatenate([plain, conflicting[np.array(outcomes) == "counted"]])
        tally = Counter(outcomes)
        tally["counted"] += len(plain)
        rows = Rows.concat([events.take(plain), _rows_of(changed, sources)])
        resolved = self._by_slide(Resolved(rows, tally, np.sort(openers), origins))
        replacing = np.flatnonzero(resolved.origins < 0)
        resolved.rows.facts["replaces"][replacing] = (
            self.store.log.stop + replacing - ~resolved.origins[replacing]
        )
        return resolved

    def _by_slide(self, resolved: Resolved) -> Resolved:
        slides = resolved.rows.facts["slide"]
        if not np.count_nonzero(slides[1:] < slides[:-1]):
            return resolved
        order = np.argsort(slides, kind="stable")
        return resolved._replace(rows=resolved.rows.take(order), origins=resolved.origins[order])

    def _conflicting(self, events: Rows, gone: int) -> tuple[Ints, Ints]:
        """The events that may not be plain new baskets, and the stored rows that they may concern."""
        keyed = (events.facts["key"] != NO_KEY).nonzero()[0]
        if not len(keyed):
            return NO_ROWS, NO_ROWS
        keys, times, kinds = (events.facts[field][keyed] for field in ("key", "time", "kind"))
        keys, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        far_reaching = np.zeros(len(keys), np.bool_)  # the keys with a void or a refund
        far_reaching[group[(kinds == VOID) | (kinds == REMOVAL)]] = True
        conflicting = sizes > 1
        conflicting[group[kinds != BASKET]] = True

        asked, rows = self.store.find(keys, gone)
        if len(rows):
            # Tills reuse their numbers, so most matches are too far off to matter.
            earliest, latest = np.full(len(keys), times.max()), np.full(len(keys), times.min())
            np.minimum.at(earliest, group, times)
            np.maximum.at(latest, group, times)
            stored = self.store.log.facts.take(rows)
            near = earliest[asked] <= stored["time"] + self._span
            near &= stored["time"] <= latest[asked] + self._span
            far_reaching[asked[stored["kind"] == REMOVAL]] = True
            matters = near | far_reaching[asked] | (stored["kind"] == STRAY)
            conflicting[asked[matters]] = True
            rows = rows[matters]
        return keyed[conflicting[group]], rows

    def _follow(self, sources: Rows, known: int, gone: int) -> tuple[list[_Receipt], list[str]]:
        """The first `known` rows are stored receipts, and the rest are events. Gives each event's outcome."""
        # Each key's receipts in time order. Unsold ones stand apart, so that they never catch a void.
        under: defaultdict[int, list[_Receipt]] = defaultdict(list)
        unsold: defaultdict[int, list[_Receipt]] = defaultdict(list)
        refunds: dict[tuple[int, int, str], _Receipt] = {}  # by key, time and lines, which a resend shares
        outcomes, lines = [], sources.lines_or_nones()
        fields = "key", "time", "version", "slide", "segment", "kind"
        columns = (sources.facts[field].tolist() for field in fields)
        for row, (key, time, version, slide, segment, kind) in enumerate(zip(*columns, strict=True)):
            event = _Receipt(key, time, version, slide, segment, kind, row, [row], changed=row >= known)
            if kind == REMOVAL and not self._lines:
                is_new = refunds.setdefault((key, time, lines[row]), event) is event
                if row >= known:
                    outcomes.append("replaced" if is_new and under[key] else "skipped")
                continue
            if row < known:
                insort((unsold if kind == UNSOLD else under)[key], event, key=_TIME)
                continue
            receipt = self._nearest(under[key], event)
            unseen = receipt is None or receipt.kind == STRAY
            if unseen and kind == EMPTY:
                event.kind, outcome = UNSOLD, "skipped"
                insort(unsold[key], event, key=_TIME)
            elif unseen and (kind == REMOVAL or self._outranked(event, unsold.get(key, []))):
                outcome = "skipped"
            elif receipt:
                outcome = self._apply(event, receipt, gone)
            else:
                insort(under[key], event, key=_TIME)
                outcome = "counted"
                if kind == VOID:
                    event.kind, event.parts, outcome = STRAY, [], "voided"
            outcomes.append(outcome)
        # Refunds are kept beside their receipt, since they also apply to any later version of it.
        for refund in refunds.values():
            receipt = self._nearest(under[refund.key], refund)
            if receipt and receipt.kind == BASKET and receipt.slide > gone:
                receipt.refunds = receipt.refunds or []
                receipt.refunds.append(refund.origin)
                receipt.changed |= refund.changed
        return list(chain(*under.values(), *unsold.values(), refunds.values())), outcomes

    def _outranked(self, sale: _Receipt, unsold: list[_Receipt]) -> bool:
        if sale.kind != BASKET or not unsold:
            return False
        start = bisect_left(unsold, sale.time - self._span, key=_TIME)
        stop = bisect(unsold, sale.time + self._span, key=_TIME)
        return any(correction.version > sale.version for correction in unsold[start:stop])

    def _nearest(self, receipts: list[_Receipt], event: _Receipt) -> _Receipt | None:
        """Voids and refunds reach any distance, also back to a sale read later. On a tie, the earlier."""
        nearest, least = None, 0
        any_distance = event.kind == VOID or (event.kind == REMOVAL and not self._lines)
        after = bisect(receipts, event.time, key=_TIME)
        for receipt in receipts[after and after - 1 : after + 1]:
            distance = abs(receipt.time - event.time)
            voids_it = receipt.kind == STRAY and receipt.time > event.time
            reaches = distance <= self._span or any_distance or voids_it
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
        elif self._lines and event.kind != VOID and not voided:
            receipt.parts += event.parts
            receipt.kind, receipt.version, receipt.changed = BASKET, max(receipt.version, event.version), True
            return "merged" if event.kind == BASKET else "replaced"
        elif event.kind == REMOVAL:
            return "skipped"
        elif BASKET not in (event.kind, receipt.kind):
            outcome = "skipped"
        else:
            outcome = "voided" if event.kind == VOID else "replaced"

        if not wins:
            return "skipped"
        receipt.version, receipt.changed = event.version, True
        if receipt.kind != STRAY:
            receipt.kind, receipt.segment = event.kind, event.segment
            receipt.parts = event.parts if event.kind == BASKET else []
        return outcome


def _rows_of(receipts: list[_Receipt], sources: Rows) -> Rows:
    facts = np.array([(r.key, r.time, r.version, r.slide, r.segment, 0, r.kind) for r in receipts], FACTS)
    parts = sources.baskets.take(np.array([part for receipt in receipts for part in receipt.parts], np.int64))
    offsets = parts.offsets[offsets_of(np.array([len(receipt.parts) for receipt in receipts], np.int64))]
    rows = Rows(ItemLists(offsets, parts.items, parts.names).as_sets(), facts)
    return rows if sources.lines is None else _after_removals(rows, receipts, sources)


def _after_removals(rows: Rows, receipts: list[_Receipt], sources: Rows) -> Rows:
    """The receipts' rows with the lines that are left of each, and only the items of those."""
    texts, kinds = sources.lines_or_nones(), sources.facts["kind"].tolist()

    def lines_of(row: int) -> list[Line]:
        if texts[row]:
            return decode(texts[row])
        (items,) = sources.baskets.slice(row, row + 1).to_tuples()  # read with another mapping
        return [(item, NO_LINE_ID, 1) for item in items]

    encoded, kept = [], []
    for receipt, basket in zip(receipts, rows.baskets.to_tuples(), strict=True):
        if receipt.kind != BASKET:
            encoded.append(texts[receipt.origin] if receipt.kind == REMOVAL else None)
            kept += [False] * len(basket)
            continue
        lines = ReceiptLines()
        for row in receipt.parts:
            (lines.delete if kinds[row] == REMOVAL else lines.add)(lines_of(row))
        if receipt.refunds:
            lines.refund(chain.from_iterable(map(lines_of, receipt.refunds)))
        if not (items := lines.items):
            rows.facts["kind"][len(encoded)] = EMPTY
        encoded.append(lines.encode())
        kept += [item in items for item in basket]
    return Rows(rows.baskets.only(np.array(kept, np.bool_)), rows.facts, np.array(encoded, np.object_))


def standing_baskets(events: Events, options: ReceiptOptions) -> Events:
    """The baskets that stand in a whole file, in the order read, each with its first event's fields."""
    if (skipped := meaningless(events, options.lines)).any():
        events = events.take(np.flatnonzero(~skipped))
    receipts = Receipts(options, WindowStore(Vocabulary(), linger=0), in_time_order=events.times is not None)
    resolved = receipts.resolve(Rows.of(events, events.baskets, options.unique_ids), gone=-1)
    if resolved.outcomes["counted"] == len(events) == len(resolved.rows) and events.voids is None:
        return events
    rows = np.flatnonzero(resolved.rows.facts["kind"] == BASKET)
    rows = rows[np.argsort(resolved.origins[rows])]
    firsts = events.take(resolved.origins[rows])
    times = None if events.times is None else resolved.rows.facts["time"][rows]
    return replace(
        firsts, baskets=resolved.rows.baskets.take(rows), times=times, voids=None, lines=None, removals=None
    )
