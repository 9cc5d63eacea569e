"""Reads the records of the rules topic back into columns. No bytes and no Python object stay for a rule."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json
from xxhash import xxh3_128_digest

from basketstream.columns.items import Ints, ItemLists, Mask, spans
from basketstream.columns.rules import COUNTS, Rules, renumbered
from basketstream.columns.texts import Texts
from basketstream.outputs.update import Update

ADDED, UPDATED, REMOVED = b"aur"

_MODEL = re.compile(rb'\{"model":"(?:[^"\\]|\\.)*+",')
_MOST_DIGITS = 12  # of a count, or of a window's number
_MOST_PADDED = 2**23  # bytes of keys to decode at once, when each is padded to the longest


@dataclass(frozen=True, eq=False)
class RuleRecords:
    """Some records of one model, in the topic's order. A tombstone's window and counts are 0."""

    rules: Rules
    kinds: NDArray[np.uint8]  # ADDED, UPDATED or REMOVED
    windows: Ints
    keys: NDArray[np.uint64]  # each rule's hash of 128 bits, in two columns

    @staticmethod
    def decode(keys: Iterable[bytes | None], values: Iterable[bytes | None]) -> "RuleRecords":
        """Raises ValueError if one of them is no rule.

        They must be of one model, and laid out byte for byte as encoding.py writes them, and as release
        0.1.0 did. A JSON parser takes several times as long.
        """
        keys, values = Texts.of(keys), Texts.of(values)
        if not len(keys):
            return _NONE
        if (half := len(keys) // 2) and len(keys) * keys.lengths.max() > _MOST_PADDED:
            halves = slice(half), slice(half, None)
            return RuleRecords.concat(
                [RuleRecords.decode(keys.take(one), values.take(one)) for one in halves]
            )
        if not (model := _MODEL.match(keys[0] or b"")):
            raise ValueError("not a rule")
        identities = _read_keys(keys, model[0])
        kinds, numbers = np.full(len(keys), REMOVED, np.uint8), np.zeros((5, len(keys)), np.int64)
        if len(rows := np.flatnonzero(values.lengths > 0)):
            kinds[rows], numbers[:, rows] = _read_values(values.take(rows), keys.lengths[rows], model[0])
        rules = Rules(*identities, *numbers[1:])
        return RuleRecords(rules, kinds, numbers[0].astype(np.int32), _hashes(rules))

    @staticmethod
    def of(update: Update) -> "RuleRecords":
        """What its records would decode to."""
        no_counts = dict.fromkeys(COUNTS, np.zeros(len(update.removed), np.int64))
        parts = update.added.sorted, update.updated.sorted, replace(update.removed.sorted, **no_counts)  # type: ignore[arg-type]
        kinds = np.repeat(np.array([ADDED, UPDATED, REMOVED], np.uint8), list(map(len, parts)))
        rules = renumbered(parts)
        return RuleRecords(rules, kinds, (kinds != REMOVED) * np.int32(update.window), _hashes(rules))

    @staticmethod
    def concat(parts: Sequence["RuleRecords"]) -> "RuleRecords":
        if not parts:
            return _NONE
        columns = ([getattr(part, name) for part in parts] for name in ("kinds", "windows", "keys"))
        return RuleRecords(renumbered([part.rules for part in parts]), *map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.kinds)

    def count(self, kind: int) -> int:
        return int(np.count_nonzero(self.kinds == kind))

    def take(self, rows: Ints) -> "RuleRecords":
        return RuleRecords(
            self.rules.take(rows), self.kinds[rows], self.windows[rows], self.keys.take(rows, 0)
        )

    def only(self, kept: Mask) -> "RuleRecords":
        return self if kept.all() else self.take(np.flatnonzero(kept))


_NONE = RuleRecords(Rules.of([]), np.empty(0, np.uint8), np.empty(0, np.int32), np.empty((0, 2), np.uint64))


@dataclass(frozen=True, eq=False)
class RuleLog:
    """A model's records, in which the latest of each key counts. It never changes.

    Appending costs in proportion to the new records. Outdated ones are dropped once they are many.
    """

    parts: tuple[RuleRecords, ...] = ()
    size: int = 0
    distinct: int = 0  # so many of the first records are known to have different keys
    outdated: int = 0  # an upper bound on the records that are tombstones, or have been replaced

    def appended(self, parts: Sequence[RuleRecords]) -> "RuleLog":
        if not parts:
            return self
        if "present" in vars(self) and self.size:  # it is cached, so dropping outdated records is free
            return RuleLog.of(self.present).appended(parts)
        outdated = self.outdated + sum(part.count(UPDATED) + 2 * part.count(REMOVED) for part in parts)
        log = RuleLog((*self.parts, *parts), self.size + sum(map(len, parts)), self.distinct, outdated)
        if len(log.parts) > 50 + log.size // 500:  # many small parts are slow, so merge them
            return RuleLog.of(log.present)
        return RuleLog.of(*log._in_force()) if outdated > log.size // 3 else log

    @staticmethod
    def of(*parts: RuleRecords) -> "RuleLog":
        """Of records that are all in force."""
        size = sum(map(len, parts))
        return RuleLog(parts, size, distinct=size)

    @cached_property
    def present(self) -> RuleRecords:
        """The latest record of each rule that has not been removed."""
        return RuleRecords.concat(self._in_force())

    def _in_force(self) -> list[RuleRecords]:
        if not self.size:
            return []
        keys = np.concatenate([part.keys for part in self.parts])
        # Only records that may share a key with an appended one are sorted. A Bloom filter finds them.
        appended = np.zeros(1 << min(16 * (self.size - self.distinct), self.size).bit_length(), np.bool_)
        places = keys[:, 0].view(np.int64) & len(appended) - 1
        appended[places[self.distinct :]] = True
        latest = ~appended[places]
        rows = np.flatnonzero(~latest)
        latest[rows[_first_and_last_rows(keys.take(rows, 0))[1]]] = True
        bounds = pairwise(np.cumsum([0, *map(len, self.parts)]))
        masks = (
            latest[slice(*span)] & (part.kinds != REMOVED)
            for part, span in zip(self.parts, bounds, strict=True)
        )
        return [part.only(kept) for part, kept in zip(self.parts, masks, strict=True) if kept.any()]


def first_and_last_rows(parts: Sequence[RuleRecords]) -> tuple[Ints, Ints]:
    """For each distinct key, the first and the last row that has it, when the parts lie end to end."""
    return _first_and_last_rows(np.concatenate([part.keys for part in parts]))


def _first_and_last_rows(keys: NDArray[np.uint64]) -> tuple[Ints, Ints]:
    high, low = keys.T
    order = high.argsort()
    differs = np.diff(high[order]) != 0
    if (~differs & (np.diff(low[order]) != 0)).any():  # half of the hash nearly always tells keys apart
        order = np.lexsort((low, high))
        differs |= np.diff(low[order]) != 0
    starts = np.flatnonzero(np.append(len(order) > 0, differs))
    return np.minimum.reduceat(order, starts), np.maximum.reduceat(order, starts)


def _hashes(rules: Rules) -> NDArray[np.uint64]:
    """For each rule, twice the hashes of its antecedent's names, plus its consequent's, and 1 if negative."""
    digests = b"".join(map(xxh3_128_digest, map(str.encode, rules.antecedents.names)))
    halves = np.frombuffer(digests, np.uint64).reshape(-1, 2).T

    def sums(side: ItemLists) -> NDArray[np.uint64]:
        running = np.zeros((2, len(side.items) + 1), np.uint64)
        halves.take(side.items, 1).cumsum(1, out=running[:, 1:])
        return np.diff(running.take(side.offsets, 1))

    return np.stack(list(2 * sums(rules.antecedents) + sums(rules.consequents) + rules.negative), 1)


def _read_keys(keys: Texts, model: bytes) -> tuple[ItemLists, ItemLists, Mask]:
    """The antecedents, the consequents, and which rules are negative."""
    opening, positive, negative = model + b'"antecedent":[', b'],"negative":false}', b'],"negative":true}'
    signs = keys.hold(negative[-8:], keys.stops - 8)
    _require(keys.all_hold(opening, keys.starts) and (signs | keys.hold(positive[-8:], keys.stops - 8)).all())
    sides = keys.trimmed(len(opening), np.where(signs, len(negative), len(positive)))
    _require(sides.lengths.min() > 0)
    return *_read_sides(sides), signs


def _read_sides(texts: Texts) -> tuple[ItemLists, ItemLists]:
    """From texts like `"a","b"],"consequent":["c"`."""
    rows = texts.padded()
    text = unescaped = rows.tobytes()
    if b"\\" in text:  # so that every quote opens or closes a string
        unescaped = text.replace(rb"\\", b"__").replace(rb"\"", b"__")
    quotes = np.flatnonzero(np.frombuffer(unescaped, np.uint8) == ord('"'))
    _require(len(quotes) and len(quotes) % 2 == 0)
    opens, closes = quotes[::2], quotes[1::2]
    # A rule's strings are its antecedent's names, the label "consequent", and its consequent's names.
    # Only the label follows `],`, so an item of that name is not taken for it.
    firsts = opens.searchsorted(np.arange(len(texts) + 1) * rows.strides[0])
    labels = np.flatnonzero(np.frombuffer(text, np.uint8)[opens - 2] == ord("]"))
    _require(len(labels) == len(texts) and ((firsts[:-1] < labels) & (labels + 1 < firsts[1:])).all())
    left, in_left = spans(firsts[:-1], labels - firsts[:-1])
    right, in_right = spans(labels + 1, firsts[1:] - labels - 1)
    strings = np.concatenate([in_left, in_right])
    starts = opens[strings] + 1
    escaped_names, items = Texts(text, starts, closes[strings] - starts).distinct()
    names = list(map(sys.intern, from_json(b'["%b"]' % b'","'.join(escaped_names), cache_strings=False)))
    return ItemLists(left, items[: len(in_left)], names), ItemLists(right, items[len(in_left) :], names)


def _read_values(values: Texts, key_lengths: Ints, model: bytes) -> tuple[NDArray[np.uint8], list[Ints]]:
    """The kinds, and the window and the four counts. What a value repeats of its key is passed over."""
    added, updated = b'{"type":"added",', b'{"type":"updated",'
    is_added = values.hold(added[-8:], values.starts + len(added) - 8)
    is_updated = values.hold(updated[-8:], values.starts + len(updated) - 8)
    _require((is_added | is_updated).all() and values.all_hold(b"}", values.stops - 1))
    at = values.starts + np.where(is_added, len(added), len(updated)) + len(model) - 1
    window, at = _read_numbers(values, b'"window":', at)
    numbers, at = [window], at + key_lengths - len(model)
    for name in COUNTS:
        number, at = _read_numbers(values, f',"{name}":'.encode(), at)
        numbers.append(number)
    _require(values.all_hold(b",", at))
    return np.where(is_added, ADDED, UPDATED).astype(np.uint8), numbers


def _read_numbers(values: Texts, label: bytes, at: Ints) -> tuple[Ints, Ints]:
    """The whole number after the label that stands at each of these places, and the places after them."""
    read = values.read(at, len(label) + _MOST_DIGITS).view(np.uint8).reshape(len(at), -1)
    _require(read[:, : len(label)].tobytes() == label * len(at))
    numbers, sizes, goes_on = np.zeros(len(at), np.int64), np.zeros(len(at), np.uint8), np.True_
    for codes in read.T[len(label) :]:
        digits = codes - np.uint8(ord("0"))
        if not (goes_on := goes_on & (digits < 10)).any():
            break
        numbers *= 1 + 9 * goes_on.view(np.uint8)  # by ten, where the number has another digit
        numbers += digits * goes_on
        sizes += goes_on
    return numbers, at + len(label) + sizes


def _require(holds: object) -> None:
    if not holds:
        raise ValueError("not a rule")
