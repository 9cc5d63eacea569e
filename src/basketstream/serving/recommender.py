"""Suggestions from the published lists, under the shop's controls."""

from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from basketstream.columns.recommend import ModelLists, Suggestion, as_mined, checked_k, ranked
from basketstream.columns.related import RelatedItem, RelatedList
from basketstream.errors import OptionError
from basketstream.options.serving import ControlOptions
from basketstream.serving.catalog import Catalog
from basketstream.spelling import did_you_mean, tidy

if TYPE_CHECKING:
    from basketstream.serving.model_views import ModelView


def check_model(model: str, known: Mapping[str, Any]) -> None:
    """A segment may have no model yet. But a name that no model can have is a mistake."""
    if model == "all" or model in known:
        return
    given, equals, value = str(model).partition("=")
    field = next((name.partition("=")[0] for name in known if name != "all"), None)  # a daemon has one
    if not equals or field not in (None, given):
        like = f"{field or 'store'}={value.strip() if equals else given}"
        raise OptionError(f"model: no model can be named {model!r}; a segment's name is like {like}")


class Recommender:
    """Answers any number of carts from the same windows: those of `model` and of `all`."""

    def __init__(
        self, models: Mapping[str, "ModelView"], model: str, catalog: Catalog, controls: ControlOptions
    ) -> None:
        check_model(model, models)
        _check_controls(controls, catalog)
        self.views = [models[name] for name in dict.fromkeys([model, "all"]) if name in models]
        self._catalog, self._controls = catalog, controls
        powers = {"price": controls.price_weight, "margin": controls.margin_weight}
        self._weights = [(catalog.relative[amount], power) for amount, power in powers.items() if power]
        self._excluded = frozenset(controls.exclude)

    def recommend(
        self, cart: Iterable[Any], k: int, exclude: Iterable[Any] = (), history: Iterable[Any] = ()
    ) -> list[Suggestion]:
        held = self._as_mined(cart, "cart")
        weight = self._weight if self._weights else None
        bought = self._as_mined(history, "history")
        found = ranked(self._lists_for(held), held, exclude, bought, weight, self._category_best_sellers())
        return list(islice(self._allowed(found), checked_k(k)))

    def related(self, item: Any) -> tuple[str | None, list[RelatedItem]]:
        """The list of the first model that has one, and that model."""
        (held,) = self._as_mined([item], "item")
        for model in self._lists_for([held]):
            if entries := model.related(held):
                barred = {*tidy([held]), held}
                return model.model, [one for one in self._allowed(entries) if one.item not in barred]
        return None, []

    def _as_mined(self, items: Iterable[Any], what: str) -> list[str]:
        return as_mined(items, what, self._catalog.levels)

    def _lists_for(self, cart: Sequence[str]) -> list[ModelLists]:
        """A product that is too new to have a list borrows its category's."""
        models, categories = [view.lists for view in self.views], self._catalog.categories
        if models and categories:
            lists, of_category = models[-1].lists, self.views[-1].category_lists
            borrowed: dict[str, RelatedList] = {
                item: shared
                for item in tidy(cart)
                if item not in lists and (category := categories.get(item, "")) in of_category
                if (shared := of_category[category].for_another_item())
            }
            if borrowed:
                models[-1] = replace(models[-1], lists=ChainMap(borrowed, lists))  # type: ignore[arg-type]
        return models

    def _category_best_sellers(self) -> Iterator[str]:
        """Few categories have a product among a model's best sellers. An item's own list tells its sales."""
        lists, members = self.views[-1].published_lists if self.views else {}, self._catalog.members
        sold = [
            (-count, item)
            for category in self._controls.only_category
            for item in members.get(category, ())
            if (one := lists.get(item)) and not one.never_recommend and (count := one.own_count)
        ]
        for _, item in sorted(sold):
            yield item

    def _weight(self, item: str) -> float:
        weight = 1.0
        for amounts, power in self._weights:
            weight *= amounts.get(item, 1) ** power
        return weight

    def _allowed(self, best_first: Iterable[Any]) -> Iterable[Any]:
        catalog, controls = self._catalog, self._controls
        given: Counter[str | None] = Counter()
        for one in best_first:
            if one.score < controls.min_score:
                return
            category = catalog.categories.get(one.item)
            if (
                one.item not in catalog.unavailable
                and one.item not in self._excluded
                and category not in controls.never_category
                and (not controls.only_category or category in controls.only_category)
                and (category is None or given[category] != controls.max_per_category)
            ):
                given[category] += 1
                yield one


def _check_controls(controls: ControlOptions, catalog: Catalog) -> None:
    """A control that the catalog cannot serve would let through what the shop meant to bar."""
    for names, column, lacking in (
        (("only_category", "never_category", "max_per_category"), catalog.categories, "category"),
        (("price_weight",), catalog.relative.get("price"), "price"),
        (("margin_weight",), catalog.relative.get("margin"), "margin"),
    ):
        for name in names:
            if getattr(controls, name) and not column:
                missing = f"it needs a catalog with a {lacking} column; see catalog_{lacking}"
                raise OptionError(f"{name}: {catalog.unreadable.get(lacking, missing)}")
    for category in tidy([*controls.only_category, *controls.never_category]):
        if category not in (known := catalog.members):
            raise OptionError(f"the catalog has no category {category!r}{did_you_mean(category, known)}")
