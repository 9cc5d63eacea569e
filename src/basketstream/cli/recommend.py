"""`recommend` and `related`: what goes with a cart, or with an item."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from basketstream.cli.messages import progress, say
from basketstream.cli.rules import chosen_models, no_window, say_freshness
from basketstream.errors import OptionError
from basketstream.options.connection import ConnectionOptions
from basketstream.options.output import OutputOptions
from basketstream.options.serving import ControlOptions, ModelOptions, ProductOptions, SuggestionOptions
from basketstream.spelling import did_you_mean, tidy

if TYPE_CHECKING:
    from basketstream.columns.recommend import Suggestion
    from basketstream.columns.related import RelatedItem
    from basketstream.serving.catalog import Catalog
    from basketstream.serving.model_views import ModelView, Table

_ROWS_AT_ONCE = 50_000


class RelatedOptions(OutputOptions, ModelOptions, ProductOptions, ConnectionOptions):
    pass


class RecommendOptions(ControlOptions, SuggestionOptions, RelatedOptions):
    pass


def recommend(
    options: RecommendOptions,
    cart: Annotated[list[str] | None, typer.Argument(metavar="ITEM", help="What is in the cart.")] = None,
    history: Annotated[
        list[str] | None,
        typer.Option(metavar="ITEM", help="What this customer has bought before, oldest first. Repeat it."),
    ] = None,
) -> None:
    """Suggest items for a cart, from what a daemon has published."""
    from basketstream.cli.output import chosen, write_rows

    model, *others = set(tidy(options.model)) or ["all"]
    if others:
        raise OptionError("model: `recommend` takes only one")
    table = _loaded(options, [model])
    recommender = table.recommender(model, options)
    views, held = recommender.views, _items(cart or [], table.catalog)
    found = recommender.recommend(held, options.k, (), _items(history or [], table.catalog))
    if model not in table.models and (views or model != "all"):
        say(no_window(model) + ("; using all" if views else ""))
    for item in held if views else ():
        if recommender.related(item)[0] is None:
            _say_no_list(item, views, table.catalog)
    for_people = chosen(options.format) == "table"
    write_rows([_suggestion_row(one, table.catalog, for_people) for one in found], options.format)
    say_freshness(table, views)


def related(
    options: RelatedOptions,
    item: Annotated[str | None, typer.Argument(metavar="ITEM", help="Default: every item.")] = None,
) -> None:
    """Print the items that go with an item, best first."""
    from basketstream.cli.output import chosen, write_rows

    asked = sorted(set(tidy(options.model))) or None
    table = _loaded(options, asked or ["all"])
    models, catalog = chosen_models(asked, table.models), table.catalog
    owners = _items([] if item is None else [item], catalog)
    for_people = chosen(options.format) == "table"

    def rows() -> Iterator[dict[str, Any]]:
        for model in models:
            recommender = table.recommender(model, ControlOptions())
            for owner in owners or sorted(table.models[model].lists.lists):
                source, entries = recommender.related(owner)
                if source is None:
                    _say_no_list(owner, recommender.views, catalog)
                for entry in entries:
                    yield {"model": source} | _entry_row(owner, entry, catalog, for_people)

    every, header = rows(), True
    while some := list(islice(every, _ROWS_AT_ONCE)):
        write_rows(some, options.format, header)
        header = False
    say_freshness(table, [table.models[model] for model in models])


def _loaded(options: RelatedOptions, models: list[str]) -> "Table":
    with progress("Loading the related items"):
        from basketstream.serving.rule_table import RuleTable

        with RuleTable(options, models=models, rules=False) as table:
            return table


def _items(words: Iterable[str], catalog: "Catalog") -> list[str]:
    """A person may give a product's name in place of its item."""
    found = []
    for word in tidy(words):
        named = (
            []
            if word in catalog.items
            else [item for item, name in catalog.names.items() if name.casefold() == word.casefold()]
        )
        if len(named) > 1:
            raise OptionError(f"{len(named):,} products are named {word!r}; give one, such as {min(named)}")
        found += named or [word]
    return found


def _say_no_list(item: str, views: list["ModelView"], catalog: "Catalog") -> None:
    known = {*catalog.names.values(), *(name for view in views for name in view.lists.lists)}
    known.update(name for view in views for name, _ in view.popular)
    known.update(name for view in views for one in view.lists.lists.values() for name in one.items)
    hint = "; put spaces between items, not commas" if "," in item else did_you_mean(item, known)
    is_known = item in known or item in catalog.items
    say(f"{catalog.label(item)!r} has no related items{'' if is_known else hint}")


def _item_columns(column: str, item: str, catalog: "Catalog", for_people: bool) -> dict[str, Any]:
    if for_people:
        return {column: catalog.label(item)}
    return {column: item} | ({f"{column}_name": catalog.name(item)} if catalog.names else {})


def _suggestion_row(suggestion: "Suggestion", catalog: "Catalog", for_people: bool) -> dict[str, Any]:
    rule, row = suggestion.rule, _item_columns("item", suggestion.item, catalog, for_people)
    row |= {"score": suggestion.score, "model": suggestion.model}
    if not for_people:
        row |= {side: list(getattr(rule, side)) if rule else None for side in ("antecedent", "consequent")}
    elif rule:
        row["because"] = f"bought with {suggestion.category or catalog.name(rule.antecedent[0])}"
    else:
        row["because"] = "bought before" if suggestion.score else "popular"
    return row | {name: getattr(rule, name) if rule else None for name in ("count", "confidence", "lift")}


def _entry_row(owner: str, entry: "RelatedItem", catalog: "Catalog", for_people: bool) -> dict[str, Any]:
    return (
        _item_columns("item", owner, catalog, for_people)
        | _item_columns("related", entry.item, catalog, for_people)
        | {name: getattr(entry, name) for name in ("score", "count", "confidence", "lift", "category")}
    )
