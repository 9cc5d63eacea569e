"""`basketstream replay`: the daemon's pipeline in one process, from a file to the change feed."""

import sys
from collections.abc import Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from basketstream.cli.flags import File
from basketstream.cli.messages import progress, say
from basketstream.errors import InputError, OptionError
from basketstream.options.files import FileOptions
from basketstream.options.output import Format, OutputOptions
from basketstream.options.windows import StreamOptions, micros, spell

if TYPE_CHECKING:
    from basketstream.events.batch import Events
    from basketstream.pipeline import Pipeline
    from basketstream.sources.till import TableReader

OnlyNews = Annotated[bool, typer.Option("--news", help="Print the news, and no rules.")]


class ReplayOptions(StreamOptions, FileOptions, OutputOptions):
    pass


def replay(file: File, options: ReplayOptions, news: OnlyNews = False) -> None:
    """Print the changes that the daemon would publish for a file."""
    from basketstream.cli.output import chosen
    from basketstream.events.future import up_to_now
    from basketstream.sources import read
    from basketstream.sources.purchases import Purchases

    names: dict[str, str] = {}

    def note_names(reader: "TableReader") -> None:
        if chosen(options.format) == "table" and not options.level:
            names.update(Purchases(reader).names().iter_rows())

    with progress("reading"):
        in_file = read(file, options, options.segment_by, timed=options.by_time, on_lines=note_names)
    events = up_to_now(in_file, micros(options.max_skew))
    if future := len(in_file) - len(events):
        why = f"{future:,} of the {len(in_file):,} events in {file} are dated over max_skew in the future"
        if not len(events):
            raise InputError(f"{why}; check --time-field and --time-zone, or raise --max-skew")
        say(f"{why}, and are left out.")
    if options.by_time and events.times is None and len(events):
        raise OptionError(
            f"a window of {spell(options.spans[0])} needs each basket's time, and {file} has none: "
            "name their column with --time-field, or count baskets, as in --window 10000 --slide 1000"
        )
    if options.segment_by and events.segments is None and len(events):
        raise OptionError(f"segment_by: no basket in {file} has {options.segment_by!r}")
    print_feed(events, options, options.format, news, names)


def print_feed(
    events: "Events", options: StreamOptions, format: Format | None, only_news: bool, names: Mapping[str, str]
) -> None:
    """A table shows the catalog's name of an item, or else the one in `names`."""
    from basketstream.cli.feed_output import FeedPrinter
    from basketstream.pipeline import Pipeline
    from basketstream.serving.catalog import Catalog
    from basketstream.sources import read_categories
    from basketstream.windows.slides import CUT_SHORT

    if only_news and not options.recent_slides:
        cause = "a window of several slides: give --slide" if options.recent else "a --recent above 0"
        raise OptionError(f"--news needs {cause}")
    for doubt in options.doubts():
        say(doubt)
    pipeline = Pipeline(options, categories=read_categories(options))
    windows = added = news = over_budget = unmodelled = 0
    # On a terminal the windows themselves show the progress.
    with nullcontext(lambda words: None) if sys.stdout.isatty() else progress("replaying") as doing:
        printer = FeedPrinter(format, only_news)
        catalog = Catalog(names={**names, **Catalog.of_names(options, events.baskets.names).names})
        for update in pipeline.replay(events):
            printer.add(update, catalog.label)
            windows, added = windows + 1, added + len(update.added)
            news += len(update.news)
            over_budget += update.over_budget
            unmodelled = max(unmodelled, pipeline.unmodelled)
            doing(f"{pipeline.tally.total() / len(events):.0%} replayed, {windows:,} windows")
        printer.flush()

    say(_summary(pipeline, windows))
    if only_news:
        say(f"Pieces of news: {news:,}.")
    elif over_budget:
        say(f"{over_budget:,} windows raised their counts to fit memory_budget: see their min_counts.")
    elif windows and not added:
        say(_why_no_rules(events, options))
    if pipeline.slides.cut_short:
        say(f"{CUT_SHORT.capitalize()}.")
    if unmodelled:
        say(f"--max-models {options.max_models} left segments without a model: up to {unmodelled:,}.")


def _why_no_rules(events: "Events", options: StreamOptions) -> str:
    from basketstream.analysis.empty import why_no_rules
    from basketstream.windows.history import fullest_window

    if options.by_evidence:
        return "No window had solid evidence for a rule. Lengthen the window, or give a low --min-count."
    if not options.all_model:
        return "No segment had a rule. Lower the thresholds, or lengthen the window."
    return f"Even the fullest window has {why_no_rules(fullest_window(events, options), options.mining)}"


def _summary(pipeline: "Pipeline", windows: int) -> str:
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in pipeline.tally.most_common() if count)
    return f"Windows: {windows:,}. Events: {outcomes or 'none'}."
