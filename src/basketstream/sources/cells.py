"""What a column's cells mean: text, items, a quantity's sign."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import polars as pl

from basketstream.columns.items import Ints, ItemLists, Mask, Vocabulary, offsets_of
from basketstream.errors import InputError
from basketstream.events.times import DAY, SPREADSHEET_DAYS, SPREADSHEET_EPOCH
from basketstream.options.paths import Condition
from basketstream.spelling import tidy

CLOCK = r"(?i)^(?:1899-12-3\d |190[04]-01-01 )?(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? *(?:[ap]\.?m\.?)?)$"
DATE = re.compile(r"(?i)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2})(?:$|[ T]\d\d?:)")
NUMERIC = re.compile(r"[-+]?\d[\d.,:/ -]*")  # also dates and times
_FLAGS = ({"1", "0", "1.0", "0.0", "true", "false"}, {"yes", "no"}, {"y", "n"}, {"t", "f", "?"}, {"x"})
_ROUNDED = r"^\d[.,]\d+E\+\d\d$"  # what a spreadsheet makes of a barcode
_NULLS = ("NULL", "\\N", "#N/A", "#REF!", "#VALUE!", "#DIV/0!")
NO_VALUE = (*_NULLS, "NA", "N/A", "n/a", "NaN", "nan", "None", "null", "-", "?")  # a product may be named so
_QUANTITY = re.compile(r"([-−–(+]?) *([\d.,' ]*\d[.,]?)(?:e[-+]?\d+)? *(?:[^\W\d]+\.?)? *([-)]?)")  # noqa: RUF001


class CellError(InputError):
    """A cell that cannot be read. `row` counts from 0 in its column."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


def are_flags(cells: Sequence[str]) -> bool:
    return any(set(map(str.lower, set(cells))) - {"", "nan"} <= flags for flags in _FLAGS)


def as_text(column: pl.Series) -> pl.Series:
    """Without padding, and null where blank. 7.0 in a column of numbers is 7."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        whole = column.cast(pl.Int64, strict=False)
        return whole.cast(pl.String).zip_with((whole == column).fill_null(False), column.cast(pl.String))
    if column.dtype.is_integer():
        return column.cast(pl.String)
    text = column.cast(pl.String).str.strip_chars()
    return text.set(text == "", None)


def as_code(column: pl.Series) -> pl.Series:
    """An id, a store or an item, freed of what spreadsheets and pandas do to numbers."""
    text = as_text(column)
    if column.dtype != pl.String or not text.str.contains(r'^="|^\d+\.0$|E\+').any():
        return text
    if len(rows := text.str.contains(_ROUNDED).arg_true()):
        cause = f"a spreadsheet has rounded the code {text[rows[0]]}; export that column as text"
        raise CellError(rows[0], cause)
    if text.str.contains(r"^\d+\.0$").all():
        return text.str.strip_suffix(".0")
    return text.str.replace(r'^="(.*)"$', "$1")


def without_nulls(text: pl.Series, words: Sequence[str] = _NULLS) -> pl.Series:
    """A database writes a word for a blank, which would make one receipt, or one product, of them all."""
    nulls = text.is_in(words)
    return text.set(nulls, None) if nulls.any() else text


def as_stamps(dates: pl.Series, clocks: pl.Series | None = None) -> pl.Series:
    """A time column, or a date column joined with one for the time of day."""
    if clocks is None:
        return dates if dates.dtype.is_temporal() else as_text(dates)
    days = as_text(dates).str.replace(r"[ T]0?0:00(:00)?(\.0+)?$", "")
    hours = as_text(clocks).str.replace(CLOCK, "$1")
    # A sheet whose cells have lost their format holds a day's number, and a fraction of a day.
    serials, fractions = days.cast(pl.Int64, strict=False), hours.cast(pl.Float64, strict=False)
    if serials.count() == days.count() and serials.is_between(*SPREADSHEET_DAYS).all():
        days = (serials + SPREADSHEET_EPOCH // DAY).cast(pl.Date).cast(pl.String)
    if fractions.count() == hours.count() and fractions.is_between(0, 1, closed="left").all():
        seconds = (fractions * 86_400).round().clip(0, 86_399).cast(pl.Int64)
        hours = (seconds * 10**9).cast(pl.Time).cast(pl.String)
    return (days + " " + hours).fill_null(days)


def lists_of(lengths: Ints, items: pl.Series) -> ItemLists:
    """Lists from a column of text. Each distinct name is tidied once, and blank ones drop out."""
    lists = as_spelled(lengths, items)
    return renamed(lists, tidy(lists.names))


def one_item_each(column: pl.Series) -> ItemLists:
    """Each cell as a list of its item, or of none. Each distinct cell is cleaned once."""
    lists = as_spelled(
        np.ones(len(column), np.int64), column if column.dtype == pl.String else as_text(column)
    )
    try:
        codes = without_nulls(as_code(pl.Series(lists.names, dtype=pl.String)))
    except CellError as error:
        raise CellError(int(np.argmax(lists.items == error.row)), str(error)) from None
    return renamed(lists, tidy(codes.fill_null("").to_list()))


def as_spelled(lengths: Ints, items: pl.Series) -> ItemLists:
    items = items.fill_null("")
    names = items.unique(maintain_order=True)
    numbers = items.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int32)
    return ItemLists(offsets_of(lengths), numbers, names.to_list())


def flattened(lists: pl.Series) -> tuple[Ints, pl.Series]:
    """The lengths of a column's lists, and their entries end to end."""
    lengths = lists.list.len().fill_null(0)
    return lengths.to_numpy().astype(np.int64), lists.filter(lengths > 0).explode()


def renamed(lists: ItemLists, names: Sequence[str]) -> ItemLists:
    """The lists with a new name for each item. Items of one name merge, and those without one drop out."""
    if all(names) and len(set(names)) == len(names):
        return ItemLists(lists.offsets, lists.items, names)
    vocabulary = Vocabulary()
    named = np.fromiter(map(bool, names), np.bool_, len(names))
    numbers = np.full(len(names), -1, np.int32)
    numbers[named] = vocabulary.numbers(filter(None, names))
    merged = ItemLists(lists.offsets, numbers[lists.items], vocabulary.names)
    return merged if named.all() else merged.only(merged.items >= 0)


def without_padding(lists: ItemLists) -> ItemLists:
    """R, pandas and databases fill short rows up with a word. A product of that name would not fill rows."""
    widths = np.unique(lists.lengths[lists.lengths > 0])
    if len(widths) != 1 or widths[0] < 3:
        return lists
    grid = lists.items.reshape(-1, widths[0])
    for number in lists.numbers(NO_VALUE).tolist():
        pads = grid == number
        if pads[:, -2].any() and not (pads[:, :-1] & ~pads[:, 1:]).any():
            return renamed(lists, ["" if at == number else name for at, name in enumerate(lists.names)])
    return lists


def is_purchase(quantities: pl.Series, name: str) -> Mask:
    """Only the sign matters, so 1.234 need not be told from 1,234. A line without a quantity counts."""
    numbers = quantities if quantities.dtype.is_numeric() else as_text(quantities)
    values = numbers.cast(pl.Float64, strict=False)
    spelled = (values.is_null() & numbers.is_not_null()).arg_true()
    if len(spelled):
        texts = numbers.gather(spelled)
        signs = texts.replace_strict({text: _sign(text) for text in texts.unique()}, return_dtype=pl.Float64)
        if signs.has_nulls():
            row = spelled[signs.is_null().arg_true()[0]]
            raise CellError(row, f"in column {name}, {numbers[row][:60]!r} is not a number")
        values = values.scatter(spelled, signs)
    return ~(values.to_numpy() <= 0)


def _sign(text: str) -> float | None:
    parts = _QUANTITY.fullmatch(unicodedata.normalize("NFKC", text).lower())
    if not parts:
        return None
    negative = parts[1] not in ("", "+") or parts[3]
    return -1.0 if negative else float(any(digit.isdecimal() and int(digit) for digit in parts[2]))


def meets(column: pl.Series, condition: Condition) -> Mask:
    text = as_text(column).fill_null("null")
    return text.is_in([value for value in text.unique() if condition.holds(value)]).to_numpy()
