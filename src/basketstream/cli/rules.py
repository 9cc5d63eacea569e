"""`basketstream rules`: the rules that a daemon has published."""

import signal
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from basketstream.cli.messages import progress, say
from basketstream.cli.results import ResultOptions, extra_measures, write_results
from basketstream.errors import BasketstreamError, OptionError
from basketstream.options.connection import ConnectionOptions
from basketstream.options.serving import ModelOptions, ProductOptions
from basketstream.spelling import did_you_mean, tidy

if TYPE_CHECKING:
    from basketstream.serving.model_views import ModelView, Table

_RULES_AT_ONCE = 20_000


class RulesOptions(ResultOptions, ModelOptions, ProductOptions, ConnectionOptions):
    pass


def rules(
    options: RulesOptions,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Print the table as a change feed, and then each change.")
    ] = False,
) -> None:
    """Print the rules that a daemon has published."""
    models = sorted(set(tidy(options.model))) or None
    if follow:
        _follow(options, models)
        return
    measures = extra_measures(options)
    with progress("Loading the rules"):
        import polars as pl

        from basketstream.cli.output import chosen
        from basketstream.columns.rules import Rules
        from basketstream.serving.rule_table import RuleTable

        with RuleTable(options, models=models) as table:
            views = table.models
    shown = {name: views[name].rules for name in chosen_models(models, views)} or {"all": Rules.of([])}
    if chosen(options.format) == "table":
        shown = {name: table.catalog.named(rules) for name, rules in shown.items()}
    hidden = ["model"] if len(shown) == 1 and chosen(options.format) == "table" else []
    parts = (
        part.to_polars(measures).select(pl.lit(name).alias("model"), pl.all()).drop(hidden)
        for name, rules in shown.items()
        for part in (rules.sorted_parts(_RULES_AT_ONCE) if len(rules) else [rules])
    )
    if not write_results(parts, options) and views:
        say("no rules: the window is still too small for the daemon's thresholds, or they are too high")
    say_freshness(table, [views[name] for name in shown if name in views])


def _follow(options: RulesOptions, models: list[str] | None) -> None:
    from basketstream.cli.feed_output import FeedPrinter
    from basketstream.serving.change_feed import ChangeFeed

    if unused := [name for name in ("sort", "limit", "measures") if getattr(options, name)]:
        raise OptionError(f"{unused[0]} does not apply to --follow, which prints the change feed as it is")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    printer = FeedPrinter(options.format)
    with ChangeFeed(options, models) as changes:
        while True:
            for update in changes.updates():
                if not models or update.model in models:
                    printer.add(update, changes.catalog.label)
            printer.flush()


def chosen_models(asked: list[str] | None, views: Mapping[str, "ModelView"]) -> list[str]:
    for name in asked or ():
        if name not in views:
            raise BasketstreamError(no_window(name) + did_you_mean(name, views))
    return asked or sorted(views)


def no_window(model: str) -> str:
    return f"the model {model!r} has published no window"


def say_freshness(table: "Table", views: list["ModelView"]) -> None:
    if (status := table.status).waiting and status.daemon_problem:
        say(status.daemon_problem)
    if not views:
        say("no window has been published yet")
        return
    newest = min(views, key=lambda view: view.age)
    count, unit = next(
        (newest.age // size, unit)
        for unit, size in (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))
        if newest.age >= 2 * size or size == 1
    )
    say(f"{newest.line.model}: window {newest.window:,}, published {count:.0f} {unit} ago")
    for view in views:
        if view.line.over_budget:
            say(f"{view.line.model} has raised its counts to {view.line.min_counts}, to fit memory_budget")
