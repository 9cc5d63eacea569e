"""`basketstream evaluate`."""

from basketstream.cli.flags import File
from basketstream.cli.messages import progress, say
from basketstream.extras import require
from basketstream.options.evaluation import EvaluateOptions
from basketstream.options.output import OutputOptions


class EvaluateFlags(OutputOptions, EvaluateOptions):
    pass


def evaluate(file: File, options: EvaluateFlags) -> None:
    """Test the suggestions on a file's history.

    It compares the rules with staler ones, with item-kNN, with popularity and with customers' favourites.
    """
    if options.plot:
        require("plot", "a plot")
    with progress(f"Reading {file}") as doing:
        from basketstream.cli.output import chosen, write_rows
        from basketstream.evaluation import report
        from basketstream.evaluation.backtest import backtest
        from basketstream.evaluation.sales import Sales

        result = backtest(Sales.of(file, options, options.segment_by, options.customer_field), options, doing)
    rows = report.rows(result)
    if chosen(options.format) == "table":
        rows = [
            {"method": row["method"]}
            | {
                title: f"{row[name]:6.1%} ({row[f'{name}_low']:.1%} to {row[f'{name}_high']:.1%})"
                for title, name in ((f"hit rate at {options.k}", "hit_rate"), ("coverage", "coverage"))
            }
            | {"outside best sellers": "" if row["tail_hit_rate"] is None else f"{row['tail_hit_rate']:.1%}"}
            | {"items suggested": row["items"]}
            for row in rows
        ]
    write_rows(rows, options.format)
    say("\n".join(report.verdicts(result)))
    if options.plot:
        report.plot(result, options.k, options.plot)
        say(f"drew {options.plot}")
