"""Text with separators: CSV and its relatives, and .dat."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import polars as pl

from basketstream.columns.items import ItemLists, Vocabulary
from basketstream.errors import InputError
from basketstream.options.files import FileOptions
from basketstream.sources.cells import as_code, as_spelled, flattened
from basketstream.sources.foreign import spmf_names
from basketstream.sources.headers import HEADER_WITHIN, find_header
from basketstream.sources.table import SAMPLE_ROWS, TRIAL_ROWS, Table
from basketstream.spelling import tidy

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
LIKELY_SEPARATOR = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".dat": " "}

_HEAD_SIZE = 2**16  # characters
_ROWS_AT_ONCE = 500  # few enough to be freed before the garbage collector looks at them
_OVERFLOW = 3  # columns
_SPMF_COMMENT = re.compile(r"(?m)^[#%@].*")


class Delimited:
    """Lines that are passed over become empty, so that a row keeps its number."""

    def __init__(self, text: str, options: FileOptions, suffix: str = "", sheet: str = "") -> None:
        self.original, self.options, self.suffix, self.sheet = text, options, suffix, sheet
        self.skipped = options.skip_rows
        self.text = "".join(text.split("\n", self.skipped)[self.skipped :])
        self.separator = "," if sheet else options.separator or ""
        if declared := re.match(r'"?sep=([!#-~\t])"?[,;]*(?=\n)', self.text):  # a line for Excel
            self.text, self.separator = self.text[declared.end() :], self.separator or declared[1]
        # SPMF and others keep comments among rows of numbers.
        are_numbers = re.fullmatch(r"\s*\d[\d\s]*", _SPMF_COMMENT.sub("", self.text[:_HEAD_SIZE]))
        if (are_numbers or spmf_names(text[:999])) and any(mark in text for mark in "#%@"):
            self.text = _SPMF_COMMENT.sub("", self.text)
        if options.comment:
            self.text = re.sub(rf'(?m)^"?{re.escape(options.comment)}.*', "", self.text)
        self._read_head(self.separator or self._find_separator(LIKELY_SEPARATOR.get(suffix)))
        if not (options.separator or options.item_separator or options.layout == "baskets"):
            self._unwrap()

    def _read_head(self, separator: str) -> None:
        self.separator, self.head = separator, self._head(separator)
        self.header_at = find_header(self.head, self.options)

    def start(self, options: FileOptions) -> "Delimited":
        """The first rows, read with other options."""
        return Delimited("".join(islice(_lines(self.original), TRIAL_ROWS)), options, self.suffix, self.sheet)

    def _find_separator(self, likely: str | None) -> str:
        """The one that yields a known header, or else the one on most lines."""
        lines = re.sub(r'"[^"\n]*"', '""', self.text.lstrip("\n")[:_HEAD_SIZE]).split("\n")[:SAMPLE_ROWS]
        counts = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
        marks = sorted(filter(counts.__getitem__, counts), key=lambda mark: (mark != likely, -counts[mark]))
        for mark in marks:
            head = self._head(mark, HEADER_WITHIN)
            if (at := find_header(head, self.options)) is not None and len(head[at]) > 1:
                return mark
        most = max(counts, key=counts.__getitem__)
        if likely == " " and most != "\t" and 2 * counts[most] < len(lines):
            return " "
        if not marks:
            spaced = sum(bool(re.fullmatch(r'[\d\s"]*', line)) for line in lines)
            return " " if 4 * spaced > 3 * len(lines) else likely or ","
        # A mark on few lines is part of a name, in a file of mostly single items.
        is_rare = 5 * counts[most] < sum(map(bool, lines))
        return likely if likely and (is_rare or (likely == "\t" and likely in marks)) else most

    def _unwrap(self) -> None:
        """A spreadsheet that missed the separator keeps each line in one cell. Take the text inside."""
        cells = [list(filter(None, row)) for row in self.head if any(row)]
        with_mark = max(sum(mark in row[0] for row in cells) for mark in ",;")
        is_wrapped = len(cells) >= 4 and all(len(row) == 1 for row in cells) and 2 * with_mark > len(cells)
        if is_wrapped and self.header_at is None:
            rows = [list(filter(str.strip, row)) for row in self._rows(self.text, self.separator)]
            if all(len(row) < 2 for row in rows):
                self.text = "\n".join(map("".join, rows))
                self._read_head(self._find_separator(None))

    def _head(self, separator: str, rows: int = SAMPLE_ROWS) -> list[list[str]]:
        found = islice(self._rows(self.text, separator, strict=False), rows)
        return [[cell.strip() for cell in row] for row in found]

    def _rows(self, text: str, separator: str, strict: bool = True) -> Iterator[list[str]]:
        if separator == " " and '"' not in text:
            yield from map(str.split, _lines(text))
            return
        if strict and '" ' in text:  # padding after a closing quote
            mark = re.escape(separator)
            text = re.sub(rf'(?m)((?:^|{mark}) *"[^"\n]*") +(?={mark}|$)', r"\1", text)
        reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=strict)
        line = 0
        try:
            for row in reader:
                yield row
                line = reader.line_num
        except csv.Error as error:
            cause = "a cell that opens with a quote must close with one, and double those inside it"
            if "field limit" in str(error):
                cause = f"a cell is over {csv.field_size_limit():,} characters, or its quote is never closed"
            if strict:
                raise InputError(f"line {self.skipped + line + 1}: {cause}") from None

    def rows(self) -> ItemLists:
        """Every cell of each row. A blank one has the name "", and a name may have several numbers."""
        if '"' not in self.text:
            lines = pl.Series([self.text]).str.split("\n").explode().str
            cells = lines.extract_all(r"\S+") if self.separator == " " else lines.split(self.separator)
            lists = as_spelled(*flattened(cells))
        else:
            rows, vocabulary = self._rows(self.text, self.separator), Vocabulary()
            batches = iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), [])
            lists = ItemLists.concat([vocabulary.encode(batch) for batch in batches])
        codes = as_code(pl.Series(lists.names, dtype=pl.String)).fill_null("").to_list()
        named = spmf_names(self.original)
        return replace(lists, names=tidy(map(named.get, codes, codes)))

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
        """Polars takes the quote in `12" pizza` as the start of a cell, and each space as a separator."""
        mark = f"\\x{ord(self.separator):02x}"
        cell = rf'(?:"(?:[^"]|"")*"|[^"\n{mark}]*)'
        regular = rf"\A{cell}(?:[\n{mark}]{cell})*\z"
        if self.separator != " " and (
            '"' not in self.text or pl.Series([self.text]).str.contains(regular)[0]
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
