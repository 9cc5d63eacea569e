"""Listing rules or itemsets: which measures, in which order, and how many."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pydantic import Field, field_validator

from basketstream.cli.messages import say
from basketstream.errors import OptionError
from basketstream.options.mining import Names
from basketstream.options.output import OutputOptions
from basketstream.spelling import did_you_mean

if TYPE_CHECKING:
    import polars as pl

SCREENFUL = 25


class ResultOptions(OutputOptions):
    measures: Names = Field(
        (), description="Add leverage, conviction, kulczynski, jaccard, zhang, control, p_value, or all."
    )
    sort: str | None = Field(
        None,
        description="A count or measure to list by, best first. Default: lift for a table, else the items.",
    )
    limit: int | None = Field(
        None, ge=0, description=f"Print only the best so many. 0: all. Default: {SCREENFUL} on a terminal."
    )

    @field_validator("measures")
    @classmethod
    def _split_at_commas(cls, measures: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name.strip().lower().replace("-", "_") for name in ",".join(measures).split(",") if name)


def extra_measures(options: ResultOptions, itemsets: str | None = None) -> list[str]:
    """The extra measures to compute. Mistakes are refused before the work starts."""
    from basketstream.columns.measures import ON_REQUEST, USUAL
    from basketstream.columns.rules import COUNTS

    keys = ("count",) if itemsets else (*COUNTS[:3], *USUAL, *ON_REQUEST)
    asked = [("measures", name, (*USUAL, *ON_REQUEST, "all")) for name in options.measures]
    for option, name, known in [*asked, ("sort", options.sort or "count", keys)]:
        if name not in known:
            hint = did_you_mean(name, known) or f"; choose from {', '.join(known)}"
            raise OptionError(f"{option}: {name!r} is unknown{hint}")
    return [name for name in ON_REQUEST if {name, "all"} & {*options.measures, options.sort}]


def write_results(
    parts: Iterable["pl.DataFrame"], options: ResultOptions, itemsets: str | None = None
) -> int:
    """Returns how many rows the parts have. They are held together only to be sorted without a limit."""
    import polars as pl

    from basketstream.cli.output import chosen, write_frame

    is_table, total = chosen(options.format) == "table", 0
    limit = SCREENFUL if options.limit is None and is_table and sys.stdout.isatty() else options.limit
    key = options.sort or (("count" if itemsets else "lift") if is_table or limit else None)

    def best_first(frame: "pl.DataFrame") -> "pl.DataFrame":
        keys = list(dict.fromkeys([key or "count", "count"]))
        descending = [name != "p_value" for name in keys]
        frame = frame.fill_nan(None).sort(keys, descending=descending, nulls_last=True, maintain_order=True)
        return frame.head(limit) if limit else frame

    held = []
    for number, part in enumerate(parts):
        total += len(part)
        if key:
            held.append(best_first(part) if limit else part)
        else:
            write_frame(part, options.format, header=not number)
    if held:
        hidden = {"antecedent_count", "consequent_count", "baskets"} - {key} if is_table else ()
        write_frame(best_first(pl.concat(held)).drop(hidden, strict=False), options.format)
    kind = f"{itemsets} itemsets" if itemsets else "rules"
    if limit and limit < total:
        say(f"the best {limit:,} of {total:,} {kind}, by {key}; --limit 0 prints all")
    elif total:
        say(f"{total:,} {kind.removesuffix('s') if total == 1 else kind}")
    return total
