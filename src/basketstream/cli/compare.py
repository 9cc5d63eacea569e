"""`compare` and `trend`: what differs between two sets of baskets, and one rule through time."""

import sys
from typing import Annotated

import typer
from pydantic import Field

from basketstream.cli.flags import File
from basketstream.cli.messages import progress, say
from basketstream.cli.results import SCREENFUL
from basketstream.options.compare import CompareOptions, TrendOptions
from basketstream.options.output import OutputOptions


class CompareFlags(OutputOptions, CompareOptions):
    limit: int | None = Field(
        None,
        ge=0,
        description=f"Print so many items, and as many pairs. 0: all. Default: {SCREENFUL} on a terminal.",
    )


class TrendFlags(OutputOptions, TrendOptions):
    pass


def compare(
    file: File,
    options: CompareFlags,
    later: Annotated[str | None, typer.Argument(metavar="LATER", help="A file to hold against FILE.")] = None,
) -> None:
    """Find what really differs between two periods, segments or files.

    With one file and no flags, it holds the last seven days against the seven before.
    """
    with progress(f"Comparing {file}"):
        from basketstream.analysis.compare import comparison_of
        from basketstream.cli.output import chosen, write_frame, write_rows, write_text

        found = comparison_of([file] if later is None else [file, later], options)
    is_table = chosen(options.format) == "table"
    limit = SCREENFUL if options.limit is None and is_table and sys.stdout.isatty() else options.limit
    items, pairs = (part.head(limit or len(part)) for part in (found.items, found.pairs))
    if is_table:
        write_rows(items.for_people(), "table")
        write_text("\n" if items and pairs else "")
        write_rows([row | {"pair": " + ".join(row["pair"])} for row in pairs.for_people()], "table")
    else:
        write_frame(items.to_polars().vstack(pairs.to_polars()), options.format)
    say(found.summary + ("; --limit 0 prints all" if len(items) + len(pairs) < len(found) else ""))


def trend(
    file: File,
    items: Annotated[
        list[str], typer.Argument(metavar="ITEM", help="One item, or a rule's with its right last.")
    ],
    options: TrendFlags,
) -> None:
    """Follow one rule, or one item, through time.

    For the rule {pasta, wine} → cheese: basketstream trend sales.csv pasta wine cheese
    """
    with progress(f"Reading {file}"):
        from basketstream.analysis.trend import trend_of
        from basketstream.cli.output import chosen, write_frame

        found = trend_of(file, items, options)
    write_frame(
        found.for_people() if chosen(options.format) == "table" else found.to_polars(), options.format
    )
    say(f"{found.title}; low to high is the 95% interval")
