"""`basketstream mine`."""

from typing import Literal

from pydantic import Field

from basketstream.cli.flags import File
from basketstream.cli.messages import progress
from basketstream.cli.results import ResultOptions, extra_measures, write_results
from basketstream.options.analysis import AnalysisOptions
from basketstream.options.base import Options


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
        from basketstream.analysis.named_study import for_programs, with_names
        from basketstream.analysis.study import Study
        from basketstream.cli.output import chosen

        if chosen(options.format) == "table":
            study = with_names(file, options)
        elif options.ignore or options.never_recommend:  # they may hold names
            study = for_programs(with_names(file, options))
        else:
            study = Study.of(file, options)
        doing(f"Mining {len(study.baskets):,} baskets")
        if options.itemsets:
            frame = itemsets_of(study, options.itemsets).to_polars()
        else:
            rules = rules_of(study)
            doing(f"Sorting {len(rules):,} rules")
            frame = rules.to_polars(measures)
    write_results([frame], options, options.itemsets)
