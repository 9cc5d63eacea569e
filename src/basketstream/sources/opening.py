"""From a path or standard input to its cells: a table, text with separators, or lines of JSON."""

import gzip
import io
import sys
import zlib
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import polars as pl

from basketstream.errors import InputError
from basketstream.options.files import FileOptions
from basketstream.sources import jsonl
from basketstream.sources.delimited import LIKELY_SEPARATOR, Delimited
from basketstream.sources.foreign import refuse_foreign
from basketstream.sources.table import Table
from basketstream.spelling import did_you_mean

Cells: TypeAlias = Table | Delimited | list[str]  # the list is of lines of JSON

_GZIP, _PARQUET, _ZIP, _XLS = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def open_cells(path: str | PathLike[str], options: FileOptions) -> Cells:
    data, suffix = _bytes(path), Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix == ".parquet" or (data.startswith(_PARQUET) and data.endswith(_PARQUET)):
        return Table.of(pl.scan_parquet(data))
    if data.startswith((_ZIP, _XLS)):
        return _sheet(data, options)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), options.encoding).read().removeprefix("\ufeff")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        advice = "give the file's --encoding, such as cp1252 or utf-16"
        raise InputError(f"line {line} is not {options.encoding} text; {advice}") from None
    if suffix in (".jsonl", ".ndjson", ".json") or jsonl.is_json(text, suffix in LIKELY_SEPARATOR):
        return jsonl.json_lines(text)
    if not options.layout:
        refuse_foreign(text, suffix)
    return Delimited(text, options, suffix)


def _bytes(path: str | PathLike[str]) -> bytes:
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
        return gzip.decompress(data) if data.startswith(_GZIP) else data
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the gzip data is damaged or cut short: {error}") from None
    except OSError as error:
        raise InputError(error.strerror) from None


def _sheet(data: bytes, options: FileOptions) -> Delimited:
    """The given sheet, the only visible one with cells, or the only one with a header. It is read as CSV."""
    import fastexcel

    sheets = []
    try:
        book = fastexcel.read_excel(data)
        if options.sheet and options.sheet not in book.sheet_names:
            hint = did_you_mean(options.sheet, book.sheet_names) or f"; it has {', '.join(book.sheet_names)}"
            raise InputError(f"no sheet is named {options.sheet!r}{hint}")
        for name in [options.sheet] if options.sheet else book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.height and (options.sheet or sheet.visible == "visible"):
                sheets.append(
                    Delimited(sheet.to_polars().write_csv(include_header=False), options, sheet=name)
                )
    except fastexcel.FastExcelError:
        raise InputError("it is a damaged or encrypted workbook, or an archive to unpack first") from None
    tables = [sheet for sheet in sheets if sheet.header_at is not None]
    if len(sheets) > 1 and len(tables) != 1:
        found = ", ".join(sheet.sheet for sheet in sheets)
        raise InputError(f"it has several sheets ({found}); choose one with --sheet")
    return (tables or sheets or [Delimited("", options)])[0]
