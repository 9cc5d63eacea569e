"""Reads the records of the rules topic back into columns. No bytes and no Python object stay for a rule."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise, repeat

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json
from xxhash import xxh3_128_digest

from basketstream.columns.items import Ints, ItemLists, Mask, Vocabulary, offsets_of
from basketstream.columns.rules import Rules

ADDED, UPDATED, REMOVED = b"aur"

# A value, or the key of a tombstone, as `feed` writes them. A JSON parser takes three times as long.
_RECORD = re.compile(
    rb'\{(?:"type":"([au])[a-z]++",)?+"model":"[^"]*+",(?:"window":(\d++),)?+'
    rb'"antecedent":\["([^"]*+(?:","[^"]*+)*+)"\],"consequent":\["([^"]*+(?:","[^"]*+)*+)"\],'
    rb'"negative":([tf])[a-z]++'
    rb'(?(1)(,"count":\d++,"antecedent_count":\d++,"consequent_count":\d++,"baskets":\d++)[^\n]++|\})\n'
)
_LABELS = b'"_:abcdefghijklmnopqrstuvwxyz'


@dataclass(frozen=True, eq=False)
class RuleRecords:
    """Some records of one model, in the topic's order. A tombstone's window and counts are 0."""

    rules: Rules
    kinds: NDArray[np.uint8]  # ADDED, UPDATED or REMOVED
    windows: Ints
    keys: NDArray[np.uint64]  # a hash of 128 bits, in two columns

    @staticmethod
    def decode(keys: Sequence[bytes], values: Sequence[bytes | None]) -> "RuleRecords":
        """Raises ValueError if one of them is no rule."""
        text = b"\n".join([*(value or key for key, value in zip(keys, values, strict=True)), b""])
        if b"\\" in text:  # spelt so that every quote opens or closes a string
            text = text.replace(rb"\\", rb"\u005c").replace(rb"\"", rb"\u0022")
        fields, step = _RECORD.split(text), _RECORD.groups + 1
        between, kinds, windows, left, right, signs, counts = (fields[at::step] for at in range(step))
        if any(between) or len(kinds) != len(keys):
            raise ValueError("not a rule")
        numbers = b"".join([some or b",0,0,0,0" for some in counts]).translate(None, _LABELS)[1:]
        sides = _item_lists(left + right)
        return RuleRecords(
            Rules(
                sides.slice(0, len(keys)),
                sides.slice(len(keys), len(sides)),
                np.frombuffer(b"".join(signs), np.uint8) == ord("t"),
                *np.fromstring(numbers, np.int64, sep=",").reshape(-1, 4).T,
            ),
            np.frombuffer(b"".join([kind or b"r" for kind in kinds]), np.uint8),
            np.fromstring(b",".join([window or b"0" for window in windows]), np.int32, sep=","),
            np.frombuffer(b"".join(map(xxh3_128_digest, keys)), np.uint64).reshape(-1, 2),
        )

    @staticmethod
    def concat(parts: Sequence["RuleRecords"]) -> "RuleRecords":
        vocabulary = Vocabulary()  # a new one each time, so that the names of removed rules go too
        parts = parts or [RuleRecords.decode([], [])]
        return RuleRecords(
            Rules.concat([_renumbered(part.rules, vocabulary) for part in parts]),
            *(
                np.concatenate([getattr(part, name) for part in parts])
                for name in ("kinds", "windows", "keys")
            ),
        )

    def __len__(self) -> int:
        return len(self.kinds)

    def count(self, kind: int) -> int:
        return int(np.count_nonzero(self.kinds == kind))

    def take(self, rows: Ints) -> "RuleRecords":
        return RuleRecords(self.rules.take(rows), self.kinds[rows], self.windows[rows], self.keys[rows])

    def only(self, kept: Mask) -> "RuleRecords":
        return self if kept.all() else self.take(np.flatnonzero(kept))


@dataclass(frozen=True, eq=False)
class RuleLog:
    """A model's records, in which the latest of each key counts. It never changes.

    Appending costs in proportion to the new records. Outdated ones are dropped once they are many.
    """

    parts: tuple[RuleRecords, ...] = ()
    size: int = 0
    outdated: int = 0  # at most

    def appended(self, parts: Sequence[RuleRecords]) -> "RuleLog":
        if not parts:
            return self
        if "present" in vars(self) and self.size:  # someone has asked for it, so that work is done
            return RuleLog.of(self.present).appended(parts)
        outdated = self.outdated + sum(part.count(UPDATED) + 2 * part.count(REMOVED) for part in parts)
        log = RuleLog((*self.parts, *parts), self.size + sum(map(len, parts)), outdated)
        if len(log.parts) > 50 + log.size // 500:
            return RuleLog.of(log.present)
        return RuleLog.of(*log._in_force()) if outdated > log.size // 3 else log

    @staticmethod
    def of(*parts: RuleRecords) -> "RuleLog":
        """Of records that are all in force."""
        return RuleLog(parts, sum(map(len, parts)))

    @cached_property
    def present(self) -> RuleRecords:
        """The latest record of each rule that has not been removed."""
        return RuleRecords.concat(self._in_force())

    def _in_force(self) -> list[RuleRecords]:
        if not self.size:
            return []
        _, rows = first_and_last_rows(self.parts)
        latest = np.zeros(self.size, np.bool_)
        latest[rows] = True
        bounds = pairwise(np.cumsum([0, *map(len, self.parts)]))
        masks = (
            latest[slice(*span)] & (part.kinds != REMOVED)
            for part, span in zip(self.parts, bounds, strict=True)
        )
        return [part.only(kept) for part, kept in zip(self.parts, masks, strict=True) if kept.any()]


def first_and_last_rows(parts: Sequence[RuleRecords]) -> tuple[Ints, Ints]:
    """For each distinct key, the first and the last row that has it, when the parts lie end to end."""
    high, low = (np.concatenate([part.keys[:, half] for part in parts]) for half in (0, 1))
    order = high.argsort()
    differs = np.diff(high[order]) != 0
    if (~differs & (np.diff(low[order]) != 0)).any():  # half of the hash nearly always tells keys apart
        order = np.lexsort((low, high))
        differs |= np.diff(low[order]) != 0
    starts = np.flatnonzero(np.append(len(order) > 0, differs))
    return np.minimum.reduceat(order, starts), np.maximum.reduceat(order, starts)


def _item_lists(lists: list[bytes]) -> ItemLists:
    """From JSON's arrays of strings, without their brackets and their outermost quotes."""
    lengths = np.fromiter(map(bytes.count, lists, repeat(b'","')), np.int64, len(lists)) + 1
    spelt = b'","'.join(lists).split(b'","') if lists else []
    numbers: dict[bytes, int] = defaultdict(count().__next__)
    items = np.fromiter(map(numbers.__getitem__, spelt), np.int32, len(spelt))
    names = from_json(b'["%b"]' % b'","'.join(numbers), cache_strings=False) if numbers else []
    return ItemLists(offsets_of(lengths), items, list(map(sys.intern, names)))


def _renumbered(rules: Rules, vocabulary: Vocabulary) -> Rules:
    return replace(
        rules,
        antecedents=vocabulary.adopt(rules.antecedents),
        consequents=vocabulary.adopt(rules.consequents),
    )
