"""Rows under a header, whether they come from text, a sheet, Parquet or a frame."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from basketstream.errors import InputError
from basketstream.sources.cells import CellError

SAMPLE_ROWS = 200  # enough to tell the layout
TRIAL_ROWS = 2_000  # enough to try advice on


class UnclearError(InputError):
    """The rows do not show how they make baskets. `flags` are options that would remove this doubt."""

    def __init__(self, cause: str, **flags: Any) -> None:
        super().__init__(cause)
        self.flags = flags


@dataclass(frozen=True)
class Table:
    """Columns go by position, since a file's header may hold a name twice, or none."""

    header: list[str]
    body: pl.LazyFrame
    first_row: int = 1  # the number of the body's first row, as a spreadsheet would show it
    overflow: int = 0  # further columns in the body, to catch cells beyond the header

    @staticmethod
    def of(frame: Any) -> "Table":
        """From a Polars or pandas frame, or an Arrow table."""
        if not hasattr(frame, "index") and hasattr(frame, "__arrow_c_stream__"):
            frame = pl.DataFrame(frame)
        if isinstance(frame, pl.DataFrame | pl.LazyFrame):
            return Table(frame.collect_schema().names(), frame.lazy())
        if not hasattr(frame, "iloc"):
            raise InputError(f"a frame must be from pandas, Polars or Arrow, not {type(frame).__module__}")
        if any(name is not None for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        columns = [_from_pandas(frame.iloc[:, place]).alias(str(place)) for place in range(frame.shape[1])]
        header = [str(name[-1] if isinstance(name, tuple) else name) for name in frame.columns]
        return Table(header, pl.LazyFrame(columns))

    def start(self, options: object) -> "Table":
        return replace(self, body=self.body.head(TRIAL_ROWS))

    @property
    def is_text(self) -> bool:
        return self.overflow > 0

    @cached_property
    def types(self) -> list[pl.DataType]:
        return self.body.collect_schema().dtypes()

    @cached_property
    def sample(self) -> list[list[str]]:
        """Each column's first cells, as text in lower case. Rows that are blank throughout are left out."""
        rows = self.body.head(SAMPLE_ROWS).collect().rows()
        cells = [["" if cell is None else str(cell).strip().lower() for cell in row] for row in rows]
        filled = [row for row in cells if any(row)]
        return [[row[place] for row in filled] for place in range(len(self.header))]

    def fetch(self, places: Iterable[int | None]) -> dict[int, pl.Series]:
        """Only these columns are read."""
        beyond = range(len(self.header), len(self.header) + self.overflow)
        wanted = sorted({*(place for place in places if place is not None), *beyond})
        columns = dict(zip(wanted, self.body.select(pl.nth(wanted)).collect(), strict=True))
        for place in beyond:
            if len(rows := (columns.pop(place).str.strip_chars() != "").arg_true()):
                raise CellError(
                    rows[0], "it has more cells than the header; quote text that holds a separator"
                )
        return columns


def _from_pandas(column: Any) -> pl.Series:
    """Without PyArrow, and whatever mix of types an object column holds."""
    if column.dtype.kind == "M":
        zoned = column.dt.tz is not None
        times = pl.Series((column.dt.tz_convert(None) if zoned else column).to_numpy("datetime64[us]"))
        return times.dt.replace_time_zone("UTC") if zoned else times
    if column.dtype.kind in "biuf" and not column.hasnans and (numbers := column.to_numpy()).dtype != object:
        return pl.Series(numbers)
    cells = column.astype(object).where(column.notna(), None).tolist()
    if set(map(type, cells)) <= {str, type(None)}:
        return pl.Series(cells, dtype=pl.String)
    if any(_is_list(cell) for cell in cells):
        lists = [cell if _is_list(cell) else [cell] for cell in cells]
        return pl.Series([list(map(_text, items)) for items in lists], dtype=pl.List(pl.String))
    return pl.Series(map(_text, cells), dtype=pl.String)


def _is_list(cell: Any) -> bool:
    return hasattr(cell, "__iter__") and not isinstance(cell, str | bytes | dict)


def _text(cell: Any) -> str | None:
    if isinstance(cell, float):
        return None if cell != cell else str(int(cell) if cell.is_integer() else cell)
    return None if cell is None else str(cell)
