"""From a path or standard input to bytes, and from those to text."""

import gzip
import io
import sys
import zlib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from basketstream.errors import InputError
from basketstream.spelling import did_you_mean

_GZIP, _PARQUET, _ZIP, _XLS = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True, slots=True)
class File:
    data: bytes  # after gzip
    suffix: str  # in lower case, and without .gz

    @staticmethod
    def open(path: str | PathLike[str]) -> "File":
        try:
            data = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
        except OSError as error:
            raise InputError(error.strerror) from None
        if data.startswith(_GZIP):
            try:
                data = gzip.decompress(data)
            except (OSError, EOFError, zlib.error) as error:
                raise InputError(f"the gzip data is damaged or cut short: {error}") from None
        return File(data, Path(str(path).lower().removesuffix(".gz")).suffix)

    @property
    def is_parquet(self) -> bool:
        return self.suffix == ".parquet" or (self.data.startswith(_PARQUET) and self.data.endswith(_PARQUET))

    @property
    def is_workbook(self) -> bool:
        return self.data.startswith((_ZIP, _XLS))

    def text(self, encoding: str) -> str:
        """The text, without a byte-order mark, and with every line end as a line feed."""
        advice = "give the file's --encoding, such as cp1252 or utf-16"
        try:
            text = io.TextIOWrapper(io.BytesIO(self.data), encoding).read()
        except UnicodeError as error:
            line = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(f"line {line} is not {encoding} text; {advice}") from None
        return text.removeprefix("\ufeff")

    def sheets(self, wanted: str | None) -> dict[str, str]:
        """The wanted sheet, or all visible ones with cells. Each comes as CSV, to be read as CSV is."""
        import fastexcel

        try:
            book = fastexcel.read_excel(self.data)
            if wanted and wanted not in book.sheet_names:
                hint = did_you_mean(wanted, book.sheet_names) or f"; it has {', '.join(book.sheet_names)}"
                raise InputError(f"no sheet is named {wanted!r}{hint}")
            sheets = (
                book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
                for name in ([wanted] if wanted else book.sheet_names)
            )
            return {
                sheet.name: sheet.to_polars().write_csv(include_header=False)
                for sheet in sheets
                if sheet.height and (wanted or sheet.visible == "visible")
            }
        except fastexcel.FastExcelError:
            raise InputError("it is a damaged or encrypted workbook, or an archive to unpack first") from None
