"""`rules` and `recommend`: what a daemon has published."""

import signal
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import Field

from basketstream.cli.messages import progress, say
from basketstream.cli.results import ResultOptions, extra_measures, write_results
from basketstream.errors import BasketstreamError, OptionError
from basketstream.options.connection import ConnectionOptions
from basketstream.options.mining import Names
from basketstream.options.output import OutputOptions
from basketstream.options.serving import ModelOptions, SuggestionOptions
from basketstream.spelling import did_you_mean, tidy

if TYPE_CHECKING:
    from basketstream.columns.recommend import Suggestion
    from basketstream.serving.model_views import ModelView


class RulesOptions(ResultOptions, ModelOptions, ConnectionOptions):
    pass


class RecommendOptions(OutputOptions, SuggestionOptions, ModelOptions, ConnectionOptions):
    exclude: Names = Field((), description="Items never to suggest.")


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
    for name in models or ():
        if name not in views:
            raise BasketstreamError(_no_window(name) + did_you_mean(name, views))
    shown = {name: views[name].rules for name in models or sorted(views)} or {"all": Rules.of([])}
    frame = pl.concat(
        rules.to_polars(measures).select(pl.lit(name).alias("model"), pl.all())
        for name, rules in shown.items()
    )
    if len(shown) == 1 and chosen(options.format) == "table":
        frame = frame.drop("model")
    write_results(frame, options)
    if views and frame.is_empty():
        say("no rules: the window is still too small for the daemon's thresholds, or they are too high")
    _say_freshness([views[name] for name in shown if name in views])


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
                    printer.add(update)
            printer.flush()


def recommend(
    options: RecommendOptions,
    cart: Annotated[list[str] | None, typer.Argument(metavar="ITEM", help="What is in the cart.")] = None,
) -> None:
    """Suggest items for a cart, from the published rules."""
    model, *others = set(tidy(options.model)) or ["all"]
    if others:
        raise OptionError("model: `recommend` takes only one")
    with progress("Loading the rules"):
        from basketstream.cli.output import chosen, write_rows
        from basketstream.serving.model_views import consulted
        from basketstream.serving.rule_table import RuleTable

        with RuleTable(options, models=[model]) as table:
            views = consulted(table.models, model)
            found = table.recommend(cart or [], options.k, model=model, exclude=options.exclude)
    if model not in table.models and (views or model != "all"):
        say(_no_window(model) + ("; using all" if views else ""))
    known = {item for view in views for item in (*view.rules.antecedents.names, *dict(view.rules.popular))}
    for item in tidy(cart or []) if views else ():
        if item not in known:
            hint = "; put spaces between items, not commas" if "," in item else did_you_mean(item, known)
            say(f"no rule holds {item!r}{hint}")
    write_rows([_row(suggestion, chosen(options.format) == "table") for suggestion in found], options.format)
    _say_freshness(views)


def _no_window(model: str) -> str:
    hint = "" if model == "all" or "=" in model else f" (a segment's name is like store={model})"
    return f"the model {model!r} has published no window{hint}"


def _row(suggestion: "Suggestion", for_people: bool) -> dict[str, Any]:
    rule = suggestion.rule
    row: dict[str, Any] = {"item": suggestion.item, "score": suggestion.score, "model": suggestion.model}
    if for_people:
        row["because"] = f"bought with {', '.join(rule.antecedent)}" if rule else "popular"
    else:
        row |= {side: list(getattr(rule, side)) if rule else None for side in ("antecedent", "consequent")}
    return row | {name: getattr(rule, name) if rule else None for name in ("count", "confidence", "lift")}


def _say_freshness(views: list["ModelView"]) -> None:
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
        if view.line.stale:
            say(f"{view.line.model} is stale: it is over memory_budget, and the last good rules stand")
