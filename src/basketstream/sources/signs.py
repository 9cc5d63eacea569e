"""What the first rows of a text give away when it has no usual column names."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from basketstream.errors import InputError
from basketstream.sources.columns import are_flags, listed

_NUMERIC = re.compile(r"[-+]?\d[\d.,:/ -]*")  # also dates and times


def grid_header(head: list[list[str]]) -> int | None:
    """The first row of a block of equally long rows, if it could name their columns."""
    filled = [(at, row) for at, row in enumerate(head) if any(row)]
    widest = max((sum(map(bool, row)) for _, row in filled), default=0)
    for place, (at, row) in enumerate(filled[:-1]):
        names = list(filter(None, row))
        if len(names) >= max(widest - 1, 2):
            body = [later for _, later in filled[place + 1 :]]
            words = {cell for later in body for cell in later[1:] if not cell.isdecimal()}
            is_even = all(len(later) == len(row) for later in body)
            are_names = len(set(names) - words) == len(names) and not are_flags([n.lower() for n in names])
            return at if is_even and are_names else None
    return None


def refuse_unknown_table(head: list[list[str]]) -> None:
    """Till lines under unknown names, or under none, would pass for baskets and give nonsense."""
    filled = [row for row in head if any(row)]
    width = max(widths := Counter(map(len, filled)), key=widths.__getitem__, default=0)
    rows = [row for row in filled if len(row) == width and sum(map(bool, row)) > 1]
    strays = len(filled) - len(rows)  # a title, a total
    if len(rows) >= 4 and strays <= len(rows) // 4 and _is_table(rows):
        raise InputError(
            f"it looks like a table, but its first row ({listed(rows[0])}) has no usual column names; "
            "give --id-field and --item-field (a name, or a number from 1), "
            "or --layout baskets, or --layout onehot"
        )


def _is_table(rows: list[list[str]]) -> bool:
    """In a table a column has a kind of its own. In baskets any item may stand anywhere."""
    columns = [column for column in zip(*rows, strict=True) if all(column[1:])]
    if len(columns) < 2:
        return False
    values = [set(column[1:]) for column in columns]
    numbers = [column for column in columns if all(map(_NUMERIC.fullmatch, column[1:]))]
    has_header = not set(rows[0]).intersection(set().union(*values))
    is_pairs = len(rows[0]) == 2

    if numbers and has_header and not any(map(_NUMERIC.fullmatch, rows[0])):
        return True  # words above numbers
    if 0 < len(numbers) < len(columns) and (not is_pairs or 2 < len(set(numbers[0])) < len(rows)):
        return True  # numbers beside words
    are_apart = sum(map(len, values)) == len(set().union(*values))
    are_varied = 4 * len(set(map(tuple, rows))) > 3 * len(rows)
    has_receipts = any(map(_is_like_receipts, columns[:2]))
    return has_receipts and are_varied and (has_header or is_pairs) and (are_apart or len(rows) > 50)


def _is_like_receipts(column: Sequence[str]) -> bool:
    """Several values, each in one unbroken run. A few words in runs may just be sorted baskets."""
    runs = 1 + sum(above != below for above, below in pairwise(column))
    in_runs = max(1, len(column) / 50) < runs == len(set(column)) < len(column)
    return in_runs and (len(column) > 10 or any(map(str.isdecimal, column[-1])))
