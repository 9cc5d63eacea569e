"""`basketstream tune`."""

from dataclasses import asdict
from datetime import timedelta

from pydantic import ByteSize, Field

from basketstream.cli.flags import File
from basketstream.cli.messages import progress, say
from basketstream.options.analysis import AnalysisOptions
from basketstream.options.output import OutputOptions
from basketstream.options.windows import Span


class TuneOptions(OutputOptions, AnalysisOptions):
    window: Span | None = Field(
        None, description="Use only the file's last window: a duration (28d) or a number of baskets."
    )


def tune(file: File, options: TuneOptions) -> None:
    """Try a range of thresholds on a file, and recommend one."""
    with progress(f"Reading {file}") as doing:
        from basketstream.analysis import tune as analysis
        from basketstream.analysis.empty import why_no_rules
        from basketstream.analysis.study import Study
        from basketstream.cli.output import chosen, write_rows

        study = Study.of(file, options, timed=isinstance(options.window, timedelta))
        baskets, mining = analysis.last_window(study, options.window), study.options
        if options.window:
            say(f"the last window holds {len(baskets):,} baskets")
        outcomes = []
        for outcome in analysis.over_counts(baskets, mining) if len(baskets) else ():
            outcomes.append(outcome)
            doing(f"Trying counts below {outcome.min_count:,}, which gives {outcome.rules:,} rules")
        if not (best := analysis.recommended(outcomes, mining)):
            say(why_no_rules(baskets, mining.model_copy(update={"min_count": 2, "min_support": None})))
            return
        doing(f"Trying confidences at count {best.min_count:,}")
        outcomes += analysis.over_confidences(baskets, mining, best.min_count)

    rows = [asdict(outcome) | {"recommended": outcome is best} for outcome in outcomes]
    if chosen(options.format) == "table":
        for row in rows:
            row["memory"] = ByteSize(row["memory"]).human_readable(separator=" ")
            row["recommended"] = "<--" if row["recommended"] else ""
    write_rows(rows, options.format)
    say(
        f"recommended for {len(baskets):,} baskets: --min-count {best.min_count} --min-confidence "
        f"{best.min_confidence:g} ({best.rules:,} rules, "
        f"with something to add to {best.coverage:.0%} of baskets)"
    )
