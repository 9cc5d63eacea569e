"""The form in which a command prints its results."""

from typing import Literal, TypeAlias

from pydantic import Field

from basketstream.options.base import Options

Format: TypeAlias = Literal["table", "jsonl", "csv"]


class OutputOptions(Options):
    format: Format | None = Field(
        None, description="The form of the results. Default: a table on a terminal, else JSON Lines."
    )
