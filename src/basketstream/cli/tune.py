"""`basketstream tune`."""

from pydantic import ByteSize

from basketstream.cli.flags import File
from basketstream.cli.messages import progress, say
from basketstream.options.evaluation import TuneOptions
from basketstream.options.output import OutputOptions


class TuneFlags(OutputOptions, TuneOptions):
    pass


def tune(file: File, options: TuneFlags) -> None:
    """Try a range of windows and thresholds on a file, and recommend the best."""
    with progress(f"Reading {file}") as doing:
        from basketstream.analysis.empty import why_no_rules
        from basketstream.cli.output import chosen, write_rows
        from basketstream.evaluation.sales import Sales
        from basketstream.evaluation.tuning import tuning

        sales = Sales.of(file, options, options.segment_by)
        rows, advice = tuning(sales, options, doing)
    if not advice:
        say(
            why_no_rules(
                sales.baskets, sales.options.model_copy(update={"min_count": 2, "min_support": None})
            )
        )
        return
    if chosen(options.format) == "table":
        for row in rows:
            row["memory"] = row["memory"] and ByteSize(row["memory"]).human_readable(separator=" ")
            row["recommended"] = "<--" if row["recommended"] else ""
    write_rows(rows, options.format)
    say(advice)
