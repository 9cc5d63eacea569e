"""`basketstream mine`."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from pydantic import Field, field_validator

from basketstream.cli.messages import progress, say
from basketstream.errors import OptionError
from basketstream.options.analysis import AnalysisOptions
from basketstream.options.base import Options
from basketstream.options.mining import Names
from basketstream.options.output import OutputOptions

if TYPE_CHECKING:
    import polars as pl

SCREENFUL = 25

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, JSON Lines, Parquet, xlsx or .dat, perhaps gzipped. - is standard input.",
    ),
]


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


class ItemsetOptions(Options):
    itemsets: Literal["frequent", "closed", "maximal"] | None = Field(
        None, description="Give these itemsets instead of rules."
    )


class MineOptions(ItemsetOptions, ResultOptions, AnalysisOptions):
    pass


def mine(file: File, options: MineOptions) -> None:
    """Find the rules, or the itemsets, of a whole file."""
    measures = extra_measures(options, options.itemsets)
    with progress(f"Reading {file}") as doing:
        from basketstream.analysis.mine import itemsets_of, rules_of
        from basketstream.analysis.study import Study

        study = Study.of(file, options)
        doing(f"Mining {len(study.baskets):,} baskets")
        if options.itemsets:
            frame = itemsets_of(study, options.itemsets).to_polars()
        else:
            rules = rules_of(study)
            doing(f"Sorting {len(rules):,} rules")
            frame = rules.to_polars(measures)
    write_results(frame, options, options.itemsets)


def extra_measures(options: ResultOptions, itemsets: str | None = None) -> list[str]:
    """The extra measures to compute. Mistakes are refused before the work starts."""
    from basketstream.columns.measures import ON_REQUEST, USUAL
    from basketstream.columns.rules import COUNTS
    from basketstream.options.loading import did_you_mean

    keys = ("count",) if itemsets else (*COUNTS[:3], *USUAL, *ON_REQUEST)
    asked = [("measures", name, (*USUAL, *ON_REQUEST, "all")) for name in options.measures]
    for option, name, known in [*asked, ("sort", options.sort or "count", keys)]:
        if name not in known:
            hint = did_you_mean(name, known) or f"; choose from {', '.join(known)}"
            raise OptionError(f"{option}: {name!r} is unknown{hint}")
    return [name for name in ON_REQUEST if {name, "all"} & {*options.measures, options.sort}]


def write_results(frame: "pl.DataFrame", options: ResultOptions, itemsets: str | None = None) -> None:
    from basketstream.cli.output import chosen, write_frame

    is_table, total = chosen(options.format) == "table", len(frame)
    limit = SCREENFUL if options.limit is None and is_table and sys.stdout.isatty() else options.limit
    key = options.sort or (("count" if itemsets else "lift") if is_table or limit else None)
    if key:
        frame = frame.fill_nan(None).sort(
            [*dict.fromkeys([key, "count"])],
            descending=[key != "p_value", True][: 1 + (key != "count")],
            nulls_last=True,
            maintain_order=True,
        )
    if is_table:
        frame = frame.drop({"antecedent_count", "consequent_count", "baskets"} - {key}, strict=False)
    write_frame(frame.head(limit) if limit else frame, options.format)
    kind = f"{itemsets} itemsets" if itemsets else "rules"
    if limit and limit < total:
        say(f"the best {limit:,} of {total:,} {kind}, by {key}; --limit 0 prints all")
    elif total:
        say(f"{total:,} {kind.removesuffix('s') if total == 1 else kind}")
