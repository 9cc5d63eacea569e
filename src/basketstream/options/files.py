"""How to read a file or a frame. Each of these is needed only where the file does not show it."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from basketstream.options.mapping import MappingOptions
from basketstream.options.windows import ReceiptOptions

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}


class FileOptions(MappingOptions, ReceiptOptions):
    layout: Literal["baskets", "lines", "onehot"] | None = Field(
        None, description="A row is a basket's items, a till line, or a basket with a column for each item."
    )
    separator: str | None = Field(None, description="The character between cells, or tab, or space.")
    item_separator: str | None = Field(
        None, min_length=1, description="What parts the items within one cell."
    )
    encoding: str = Field("utf-8", description="The file's text encoding, such as cp1252 or utf-16.")
    sheet: str | None = Field(None, description="The name of the workbook's sheet.")
    skip_rows: int = Field(0, ge=0, description="Rows to pass over at the top of a text file or a sheet.")
    blank_id: Literal["above", "alone", "skip"] | None = Field(
        None, description="A till line without an id joins the line above, is a basket alone, or is left out."
    )
    skip_bad_events: bool = Field(False, description="Pass over lines of JSON that the daemon would refuse.")

    @field_validator("separator", "item_separator")
    @classmethod
    def _spelled_out(cls, separator: str | None) -> str | None:
        return separator and _SPELLED.get(separator, separator)

    @field_validator("separator")
    @classmethod
    def _is_one_character(cls, separator: str | None) -> str | None:
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise ValueError("must be one ASCII character other than a quote, or tab, or space")
        return separator

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError(f"{encoding!r} is not a text encoding, such as utf-8 or cp1252") from None
        return codecs.lookup(encoding).name
