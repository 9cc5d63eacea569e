"""The form in which a command prints its results."""

from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field

from basketstream.options.base import Options

Format: TypeAlias = Literal["table", "jsonl", "csv"]


def _can_be_written(plot: Path | None) -> Path | None:
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError("must end in .png, .svg or .pdf")
    if plot and not plot.parent.is_dir():
        raise ValueError(f"there is no folder {plot.parent}")
    return plot


PlotFile = Annotated[
    Path | None,
    AfterValidator(_can_be_written),
    Field(description="Draw the result in this .png, .svg or .pdf file."),
]


class OutputOptions(Options):
    format: Format | None = Field(
        None, description="The form of the results. Default: a table on a terminal, else JSON Lines."
    )
