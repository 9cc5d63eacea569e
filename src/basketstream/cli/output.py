"""What goes to stdout: results as a table, JSON Lines or CSV. It loads Polars, so import it late."""

import io
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
import polars.selectors as cs

from basketstream.cli.messages import UNPRINTABLE, printable
from basketstream.options.output import Format

_ROWS_AT_ONCE = 100_000
_WIDEST_COLUMN = 60  # a longer cell pushes only its own row out of line


def chosen(format: Format | None) -> Format:
    return format or ("table" if sys.stdout.isatty() else "jsonl")


def write_rows(rows: Sequence[Mapping[str, Any]], format: Format | None, header: bool = True) -> None:
    if rows:
        write_frame(pl.DataFrame(rows, infer_schema_length=None), format, header)


def write_frame(frame: pl.DataFrame, format: Format | None, header: bool = True) -> None:
    """Print a frame. In a table, `negative` becomes a "not" before the consequent."""
    frame = frame.with_columns(pl.when(cs.float().is_finite()).then(cs.float()))
    if chosen(format) == "table":
        if len(frame):
            write_text(_table(frame, header))
        return
    for start in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
        part, data = frame.slice(start, _ROWS_AT_ONCE), io.BytesIO()
        if format == "csv":
            _for_csv(part).write_csv(data, include_header=header and not start)
        else:
            part.write_ndjson(data)
        if sys.stdout.isatty():
            write_text(re.sub(UNPRINTABLE, lambda match: f"\\u{ord(match[0]):04x}", data.getvalue().decode()))
        else:
            _write_bytes(data.getbuffer())


def write_text(text: str) -> None:
    """UTF-8 and bare line feeds on every system: the same input gives the same bytes."""
    _write_bytes(memoryview(text.encode()))


def _write_bytes(rest: memoryview) -> None:
    try:
        sys.stdout.flush()
        while rest:  # an unbuffered stdout may take only a part
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        sys.exit(0)  # the reader has all that it wanted


def _for_csv(frame: pl.DataFrame) -> pl.DataFrame:
    """A list is a JSON array, and text that a spreadsheet would run gets an apostrophe before it."""
    lists = [_as_json(name) for name, dtype in frame.schema.items() if dtype.is_nested()]
    texts = cs.string().str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")
    return frame.with_columns(texts, *lists)


def _as_json(name: str) -> pl.Expr:
    """Polars encodes only structs, so the value is cut out of one."""
    encoded = pl.struct(pl.col(name).alias("")).struct.json_encode().str.slice(len('{"":')).str.head(-1)
    return pl.when(pl.col(name).is_not_null()).then(encoded).alias(name)


def _table(frame: pl.DataFrame, header: bool) -> str:
    """Laid out in columns here, since Rich takes a millisecond a row."""
    frame = frame.with_columns(cs.list().cast(pl.List(pl.String)).list.join(", "))
    if {"negative", "consequent"} <= set(frame.columns):
        negated = pl.when("negative").then("not " + pl.col("consequent")).otherwise("consequent")
        frame = frame.with_columns(consequent=negated).drop("negative")
    columns = []
    for column in frame:
        cells = pl.concat([pl.Series(column.name, [column.name]), _cells(column).fill_null("-")])
        widths = _widths(cells)
        width = min(int(widths.to_numpy().max()), _WIDEST_COLUMN)
        gap = pl.lit("").str.pad_end((width - pl.lit(widths)).clip(0))
        columns.append(gap + pl.lit(cells) if column.dtype.is_numeric() else pl.lit(cells) + gap)
    lines = pl.select(pl.concat_str(columns, separator="  ").str.strip_chars_end(" ")).to_series()
    return f"{lines.slice(0 if header else 1).str.join(chr(10)).item()}\n"


def _cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        # Three decimals, and three digits for the small values that those would hide.
        cells = column.cast(pl.Decimal(38, 3), strict=False).cast(pl.String)
        small = ((column.abs() < 0.01) & (column != 0)).arg_true()
        values = column.gather(small)
        spelled = {value: f"{value:.3g}" for value in values.unique()}
        return cells.scatter(small, values.replace_strict(spelled)) if spelled else cells
    cells = column.cast(pl.String)
    odd = cells.str.contains(rf"\n|{UNPRINTABLE}").arg_true()
    return cells.scatter(odd, [printable(cell) for cell in cells.gather(odd)]) if len(odd) else cells


def _widths(cells: pl.Series) -> pl.Series:
    widths = cells.str.len_chars().cast(pl.Int64)
    beyond_ascii = (cells.str.len_bytes() != widths).arg_true()
    if not len(beyond_ascii):
        return widths
    from rich.cells import cell_len

    return widths.scatter(beyond_ascii, [cell_len(cell) for cell in cells.gather(beyond_ascii)])
