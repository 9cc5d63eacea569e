"""Text with separators: CSV and its relatives, and .dat."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

import polars as pl

from basketstream.columns.items import ItemLists, Vocabulary
from basketstream.errors import InputError
from basketstream.options.files import FileOptions
from basketstream.sources.cells import CellError, as_code, renamed
from basketstream.sources.columns import HEADER_WITHIN, find_header
from basketstream.sources.table import SAMPLE_ROWS, Table
from basketstream.spelling import tidy

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

_HEAD_SIZE = 2**20  # characters
_ROWS_AT_ONCE = 500  # few enough to be freed before the garbage collector looks at them
_OVERFLOW = 3  # columns


class Delimited:
    def __init__(self, text: str, options: FileOptions, likely: str | None = None) -> None:
        """`likely` is the separator that the file's name suggests."""
        self.options = options
        self.skipped = options.skip_rows
        self.text = text.split("\n", self.skipped)[-1] if text.count("\n", 0) >= self.skipped else ""
        if declared := re.match(r'"?sep=([!#-~\t])"?[,;]*\n', self.text):  # a line for Excel
            self.text, self.skipped = self.text[declared.end() :], self.skipped + 1
        self.separator = options.separator or (declared and declared[1]) or self._find_separator(likely)

    def unwrapped(self) -> "Delimited":
        """A spreadsheet that missed the separator keeps each line in one cell. This is the text inside."""
        cells = [list(filter(None, row)) for row in self.head if any(row)]
        with_mark = max(sum(mark in row[0] for row in cells) for mark in ",;")
        is_wrapped = len(cells) >= 4 and all(len(row) == 1 for row in cells) and 2 * with_mark > len(cells)
        if not is_wrapped or self.options.layout or self.options.item_separator:
            return self
        if find_header(self.head, self.options) is not None:
            return self
        rows = [list(filter(str.strip, row)) for row in self._rows(self.text, self.separator)]
        if any(len(row) > 1 for row in rows):
            return self
        options = self.options.model_copy(update={"separator": None, "skip_rows": 0})
        inner = Delimited("\n".join(map("".join, rows)), options)
        inner.skipped += self.skipped
        return inner

    def _find_separator(self, likely: str | None) -> str:
        """The one that yields a known header, or else the one on most lines."""
        lines = re.sub(r'"[^"\n]*"', "", self.text[: _HEAD_SIZE // 16]).split("\n")
        counts = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
        marks = sorted(filter(counts.__getitem__, counts), key=lambda mark: (mark != likely, -counts[mark]))
        for mark in marks:
            head = self._head(mark, HEADER_WITHIN)
            if (at := find_header(head, self.options)) is not None and len(head[at]) > 1:
                return mark
        if likely == " " and marks[:1] != ["\t"] and 2 * max(counts.values()) < len(lines):
            return " "
        if likely == "\t" and marks[:1] != [";"]:
            return likely
        if marks:
            most = max(marks, key=counts.__getitem__)
            # A mark on few lines is part of a name, in a file of mostly single items.
            return most if 5 * counts[most] >= len(lines) - 1 or not likely else likely
        return " " if re.fullmatch(r"[\d\s]+", "".join(lines)) else likely or ","

    def _head(self, separator: str, rows: int) -> list[list[str]]:
        text = self.text[:_HEAD_SIZE]
        if len(self.text) > _HEAD_SIZE and "\n" in text:
            text = text[: text.rindex("\n")]
        found = islice(self._rows(text, separator, strict=False), rows)
        return [[cell.strip() for cell in row] for row in found]

    @cached_property
    def head(self) -> list[list[str]]:
        return self._head(self.separator, SAMPLE_ROWS)

    def _rows(self, text: str, separator: str, strict: bool = True) -> Iterator[list[str]]:
        if strict and '" ' in text:  # padding after a closing quote
            text = re.sub(
                rf'((?:^|{re.escape(separator)}) *"[^"\n]*") +(?={re.escape(separator)}|$)',
                r"\1",
                text,
                flags=re.M,
            )
        reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=strict)
        line = 0
        try:
            for row in reader:
                yield row
                line = reader.line_num
        except csv.Error as error:
            if strict:
                cause = "a cell that opens with a quote must close with one, and double those inside it"
                if "field limit" in str(error):
                    most = csv.field_size_limit()
                    cause = f"a cell is over {most:,} characters, or its quote is never closed"
                raise InputError(f"line {self.skipped + line + 1}: {cause}") from None

    def baskets(self) -> ItemLists:
        """Each row as a basket."""
        rows: Iterator[list[str]]
        if self.separator == " " and '"' not in self.text:
            rows = map(str.split, _lines(self.text))
        else:
            rows = self._rows(self.text, self.separator)
        vocabulary = Vocabulary()
        parts = [vocabulary.encode([])]
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            parts.append(vocabulary.encode(some))
        try:
            codes = as_code(pl.Series(vocabulary.names, dtype=pl.String)).fill_null("")
        except CellError as error:
            raise InputError(str(error)) from None
        return renamed(ItemLists.concat(parts), tidy(codes.to_list()))

    def table(self, header_at: int | None) -> Table:
        """The rows below the header. Without one, columns are numbered from 1."""
        if header_at is None:
            header, start = [str(place + 1) for place in range(max(map(len, self.head), default=0))], 0
        else:
            header, start = tidy(self.head[header_at]), header_at + 1
        body = pl.scan_csv(
            self._regular().encode(),
            has_header=False,
            separator=self.separator,
            schema={f"column_{place}": pl.String for place in range(len(header) + _OVERFLOW)},
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )
        return Table(header, body.slice(start), self.skipped + start + 1, _OVERFLOW)

    def _regular(self) -> str:
        """Polars takes the quote in `12" pizza` as the start of a cell, so such text is rewritten."""
        mark = f"\\x{ord(self.separator):02x}"
        cell = rf'(?:"(?:[^"]|"")*"|[^"\n{mark}]*)'
        if (
            '"' not in self.text
            or pl.Series([self.text]).str.contains(rf"\A{cell}(?:[\n{mark}]{cell})*\z")[0]
        ):
            return self.text
        out = io.StringIO()
        writer = csv.writer(out, delimiter=self.separator, lineterminator="\n")
        writer.writerows(self._rows(self.text, self.separator))
        return out.getvalue()


def _lines(text: str) -> Iterable[str]:
    """Line by line, without a second copy of the whole text."""
    start = 0
    while start < len(text):
        stop = text.find("\n", start + _HEAD_SIZE) + 1 or len(text)
        yield from io.StringIO(text[start:stop], newline="\n")
        start = stop
