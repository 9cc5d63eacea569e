"""How to read a file or a frame. Each of these is needed only where the file does not show it."""

import codecs
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from basketstream.options.base import REPEATS
from basketstream.options.mapping import MappingOptions
from basketstream.options.windows import ReceiptOptions

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
COLUMN_JOINT = " + "  # between the columns that a repeated `item_field` names


def _joined(given: Any) -> Any:
    return COLUMN_JOINT.join(map(str, given)) or None if isinstance(given, list | tuple) else given


class FileOptions(MappingOptions, ReceiptOptions):
    item_field: Annotated[str | None, BeforeValidator(_joined), REPEATS] = Field(
        None, description=MappingOptions.model_fields["item_field"].description
    )
    layout: Literal["baskets", "lines", "onehot", "attributes"] | None = Field(
        None,
        description="A row is a basket's items, a till line, a basket with a column for each item, "
        "or a record whose cells become items such as size=low.",
    )
    separator: str | None = Field(None, description="The character between cells, or tab, or space.")
    item_separator: str | None = Field(
        None, min_length=1, description="What parts the items within one cell."
    )
    encoding: str = Field("utf-8", description="The file's text encoding, such as cp1252 or utf-16.")
    sheet: str | None = Field(None, description="The name of the workbook's sheet.")
    skip_rows: int = Field(0, ge=0, description="Rows to pass over at the top of a text file or a sheet.")
    comment: str | None = Field(None, min_length=1, description="Pass over rows that start with this text.")
    blank_id: Literal["above", "alone", "skip"] | None = Field(
        None, description="A till line without an id joins the line above, is a basket alone, or is left out."
    )
    skip_bad_events: bool = Field(False, description="Pass over lines of JSON that the daemon would refuse.")

    @property
    def item_columns(self) -> list[str]:
        return self.item_field.split(COLUMN_JOINT) if self.item_field else []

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
