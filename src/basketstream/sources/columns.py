"""Which column of a table holds what."""

import re
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from basketstream.errors import InputError
from basketstream.options.files import FileOptions
from basketstream.options.paths import Condition
from basketstream.sources import names
from basketstream.sources.cells import CLOCK, are_flags
from basketstream.sources.names import folded, matching, named
from basketstream.sources.table import Table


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
    quantity: int | None = None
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
            quantity=one("quantity_field", {}),
            voids=conditions("void_field"),
            filters=conditions("filter"),
        )
        if not found.ids:
            ids = [place for place in matching(header, names.ID) if not table.types[place].is_nested()]
            ids = [place for place in ids if any(table.sample[place])] or ids
            ranks = [names.ID[folded(header[place])] for place in ids]
            best = ids[: ranks.count(min(ranks, default=0))]
            found.ids, found.rival_ids = best[:1], best[1:]
            tills = (place for place in matching(header, names.TILL) if not table.types[place].is_nested())
            found.till = next(tills, None) if found.ids else None
        if not options.store_field and found._store_is_a_shelf(table):
            found.store = None
        if found.quantity is None:
            found.quantity = next(iter(matching(header, names.QUANTITY)), None)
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

    def item_columns(self, table: Table) -> list[int]:
        """Those with an item's usual name. But `Item` may number a receipt's lines, or count them."""
        usual = [at for at in matching(table.header, names.ITEM) if at not in self.describing]
        flat = [at for at in usual if not table.types[at].is_nested()]
        if not self.ids or not flat or flat[0] != usual[0]:
            return usual
        keys = list(zip(*(table.sample[at] for at in (*self.ids, self.store) if at is not None), strict=True))
        runs = (list(run) for _, run in groupby(range(len(keys)), keys.__getitem__))
        receipts = [rows for rows in runs if len(rows) > 1]
        lines = {at: [[table.sample[at][row] for row in rows] for rows in receipts] for at in flat}
        products = [at for at in flat if not _number_lines(lines[at], least=2 if len(flat) > 1 else 10)]
        if not products:
            name = table.header[flat[0]]
            raise InputError(f"column {name} seems to number each receipt's lines; give --item-field")
        return [at for at in products if _can_pair(lines[at])] or products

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


def _number_lines(receipts: list[list[str]], least: int) -> bool:
    """1, 2, 3 or 10, 20, 30 in nearly every receipt. A line that was taken back leaves a gap."""
    starts = sum(lines[:2] in (["0", "1"], ["1", "2"], ["10", "20"]) for lines in map(sorted, receipts))
    return len(receipts) >= least and starts > 0.8 * len(receipts)


def _can_pair(receipts: list[list[str]]) -> bool:
    """Products differ within a receipt and come again in others. A count or a line's own id does not."""
    distinct = sum(len(set(lines)) for lines in receipts)
    return 10 <= len(receipts) < distinct and len(set().union(*receipts)) < distinct
