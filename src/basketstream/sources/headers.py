"""Which of a text's first rows names its columns."""

from collections.abc import Sequence

from basketstream.options.files import FileOptions
from basketstream.sources import names
from basketstream.sources.cells import are_flags
from basketstream.sources.names import matching

HEADER_WITHIN = 50  # rows
_ROLES = (names.ID, names.ITEM, names.TIME, names.CLOCK, names.STORE, names.QUANTITY)


def find_header(rows: Sequence[Sequence[str]], options: FileOptions) -> int | None:
    """The row with usual or given names, which may lie below a title or an export's details."""
    given = [name for name in (*options.id_field, *options.item_columns) if not name.isdecimal()]
    for at, row in enumerate(rows[:HEADER_WITHIN]):
        is_given = given and all(names.place_of(row, name) is not None for name in given)
        decisive = matching(row, names.ID) or matching(row, names.ITEM)
        if is_given or (decisive and sum(bool(matching(row, usual)) for usual in _ROLES) > 1):
            return at
    # One usual name is enough in the first row that is no title, unless it comes again as an item.
    if (first := first_full_row(rows)) is None:
        return None
    row = rows[first]
    below = {cell for later in rows[first + 1 :] if later != row for cell in later[not row[0] :]}
    over_words = any(cell[:1].isalpha() for cell in below)
    usual = matching(row, names.ID) + matching(row, names.ITEM) + names.numbered_items(row, over_words)
    return first if usual and not any(row[place] in below for place in usual) else None


def first_full_row(rows: Sequence[Sequence[str]]) -> int | None:
    """The first that is about as full as any, which a title is not."""
    filled = [sum(map(bool, row)) for row in rows]
    return next((at for at, count in enumerate(filled) if 2 * count > max(filled)), None)


def unusual_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row of full width, if its cells differ and its words do not come again below it."""
    widest = max((sum(map(bool, row)) for row in rows), default=0)
    for at, row in enumerate(rows):
        if (cells := list(filter(None, row))) and len(cells) + (not row[0]) >= widest:
            below = {cell for later in rows[at + 1 :] if later != row for cell in later[len(row) > 2 :]}
            words = {cell for cell in below if not cell.isdecimal()}
            return at if len(set(cells) - words) == len(cells) and not are_flags(cells) else None
    return None
