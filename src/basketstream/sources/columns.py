"""Which column of a table holds what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from basketstream.errors import InputError
from basketstream.options.files import FileOptions
from basketstream.options.paths import Condition
from basketstream.sources import names
from basketstream.sources.names import folded, matching
from basketstream.sources.table import Table
from basketstream.spelling import did_you_mean

CLOCK = r"(?i)^(?:1899-12-3\d |190[04]-01-01 )?(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? *(?:[ap]\.?m\.?)?)$"
FLAGS = ({"1", "0", "1.0", "0.0", "true", "false"}, {"yes", "no"}, {"y", "n"}, {"t", "f", "?"}, {"x"})
BLANK = {"", "nan"}
HEADER_WITHIN = 50  # rows


def are_flags(cells: Sequence[str]) -> bool:
    return any(set(cells) - BLANK <= flags for flags in FLAGS)


def place_of(header: Sequence[str], name: str) -> int | None:
    """By its name, by that name loosely, or by its number from 1."""
    if name in header:
        return header.index(name)
    if folded(name) and folded(name) in (keys := list(map(folded, header))):
        return keys.index(folded(name))
    return int(name) - 1 if name.isdecimal() and 0 < int(name) <= len(header) else None


def named(header: Sequence[str], name: str, option: str) -> int:
    place = place_of(header, name)
    if place is None:
        hint = did_you_mean(name, header) or f"; the columns are {listed(header)}"
        raise InputError(f"--{option.replace('_', '-')}: no column is named {name!r}{hint}")
    return place


def listed(header: Sequence[str]) -> str:
    shown = [name[:40] for name in header if name]
    return ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "")


def find_header(rows: Sequence[Sequence[str]], options: FileOptions) -> int | None:
    """The row that names a table's columns, which may lie below a title or an export's details."""
    given = [name for name in (options.item_field, *options.id_field) if name and not name.isdecimal()]
    roles = (names.ID, names.ITEM, names.TIME, names.CLOCK, names.STORE, names.QUANTITY)
    filled = [(at, row) for at, row in enumerate(rows[:HEADER_WITHIN]) if any(row)]
    for at, row in filled:
        found = sum(bool(matching(row, usual)) for usual in roles)
        decisive = matching(row, names.ID) or matching(row, names.ITEM)
        if (given and all(place_of(row, name) is not None for name in given)) or (decisive and found > 1):
            return at
    for at, row in filled:
        # One usual name is enough in the first row that is no title, unless it comes again as an item.
        if 2 * sum(map(bool, row)) > max(sum(map(bool, other)) for _, other in filled) or len(filled) == 1:
            usual = matching(row, names.ID) + matching(row, names.ITEM) + names.numbered_items(row)
            if _counts_from_zero(row, rows[at + 1 :]):
                return at
            below = {cell for later in rows[at + 1 :] if later != row for cell in later}
            return at if usual and not any(row[place] in below for place in usual) else None
    return None


def _counts_from_zero(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """The header that pandas writes for columns without names, above items that are not numbers."""
    cells = list(filter(None, row))
    if len(cells) < 2 or cells != list(map(str, range(len(cells)))):
        return False
    start = len(row) - len(cells)
    items = {cell for later in below for cell in later[start:] if cell}
    return items.isdisjoint(cells) and any(item[0].isalpha() for item in items)


@dataclass
class Columns:
    """The places of the columns that say something about a row, other than its items."""

    ids: list[int] = field(default_factory=list)  # together they make up the id
    rival_ids: list[int] = field(default_factory=list)  # names as likely as the one chosen
    time: int | None = None
    clock: int | None = None  # the time of day, beside a date
    store: int | None = None
    till: int | None = None
    segment: int | None = None
    version: int | None = None
    voids: list[tuple[int, Condition]] = field(default_factory=list)
    filters: list[tuple[int, Condition]] = field(default_factory=list)

    @staticmethod
    def find(table: Table, options: FileOptions, segment_by: str | None) -> "Columns":
        header = table.header

        def one(option: str, usual: dict[str, int]) -> int | None:
            if given := getattr(options, option):
                return named(header, given, option)
            return next((place for place in matching(header, usual) if any(table.sample[place])), None)

        if options.refund_filter:
            raise InputError("refund_filter works on JSON events, not on a table's columns")

        def conditions(option: str) -> list[tuple[int, Condition]]:
            parsed = map(Condition.parse, getattr(options, option))
            return [(named(header, condition.field.strip('"'), option), condition) for condition in parsed]

        found = Columns(
            ids=[named(header, name, "id_field") for name in options.id_field],
            time=one("time_field", names.TIME),
            store=one("store_field", names.STORE),
            version=one("version_field", {}),
            voids=conditions("void_field"),
            filters=conditions("filter"),
        )
        if not found.ids:
            ids = [place for place in matching(header, names.ID) if not table.types[place].is_nested()]
            ranks = [names.ID[folded(header[place])] for place in ids]
            best = ids[: ranks.count(min(ranks, default=0))]
            found.ids, found.rival_ids = best[:1], best[1:]
            tills = (place for place in matching(header, names.TILL) if not table.types[place].is_nested())
            found.till = next(tills, None) if found.ids else None
        if not options.store_field and found._store_is_a_shelf(table):
            found.store = None
        if not found.voids:
            found.voids = [(place, Condition.parse("void")) for place in matching(header, names.VOID)[:1]]
        if not options.time_field and found.time is not None and are_flags(table.sample[found.time]):
            found.time = None  # the fruit
        found._find_clock(table)
        if segment_by:
            is_store = segment_by == "store" and found.store is not None
            found.segment = found.store if is_store else named(header, segment_by, "segment_by")
        return found

    def _store_is_a_shelf(self, table: Table) -> bool:
        """A `Location` that changes from line to line of one receipt is a place inside the store."""
        if self.store is None or not self.ids or "location" not in folded(table.header[self.store]):
            return False
        receipts = zip(*(table.sample[p] for p in (*self.ids, self.time) if p is not None), strict=True)
        lines = [line for line in zip(receipts, table.sample[self.store], strict=True) if line[1]]
        moves = [above[1] != below[1] for above, below in pairwise(lines) if above[0] == below[0]]
        return len(moves) >= 10 and 2 * sum(moves) > len(moves)

    def _find_clock(self, table: Table) -> None:
        for place in matching(table.header, names.CLOCK):
            cells = table.sample[place]
            if place == self.time or are_flags(cells):
                continue
            if self.time is None:
                if not any(re.match(CLOCK, cell) for cell in cells):
                    self.time = place
            elif not any(re.search("[1-9]", cell.partition(":")[2]) for cell in table.sample[self.time]):
                self.clock = place
            return

    @property
    def describing(self) -> set[int]:
        """The columns that describe a receipt, and so cannot be the item's."""
        singles = (self.time, self.clock, self.store, self.till, self.segment, self.version)
        return {*self.ids, *self.rival_ids, *(place for place in singles if place is not None)}

    @property
    def places(self) -> set[int]:
        return self.describing | {place for place, _ in self.voids + self.filters}
