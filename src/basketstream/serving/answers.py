"""The shapes of the HTTP API's questions and answers."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr, model_validator

from basketstream.columns.rules import Rule
from basketstream.options.serving import ControlOptions
from basketstream.serving.contract import NewsValue, RelatedEntry, RuleKey, RuleNumbers, RuleValue, WindowLine
from basketstream.serving.liveness import DaemonState

MOST_ITEMS = 5_000
_MOST_SUGGESTIONS = 100_000
_HISTORY = "What the customer has bought before, oldest first. Repeats count."


class ShownRule(RuleNumbers):
    model_config = ConfigDict(from_attributes=True)
    antecedent: list[str]
    consequent: list[str]
    negative: bool

    @staticmethod
    def of(rule: Rule) -> "ShownRule":
        return ShownRule.model_validate(rule)


class ModelStatus(WindowLine):
    age: float = Field(description="Seconds since this window was published.")


class TableStatus(BaseModel):
    loaded: bool
    behind: float | None = Field(
        description="Seconds since the table was known to hold all that is published."
    )
    age: float | None = Field(description="Seconds since the newest window of any model was published.")
    problem: str | None = Field(description="Why the table is not following the topic just now.")
    daemon: DaemonState = Field(
        description="`stalled`: it has committed nothing for 5 min, with events waiting."
    )
    waiting: int | None = Field(description="Records of the input that the daemon has not committed.")
    daemon_problem: str | None = Field(description="In words, why `daemon` is not `running`.")
    models: list[ModelStatus]
    products: int = Field(description="How many the catalog lists.")
    catalog_problem: str | None = Field(description="Why the catalog in use is older than its file.")


class Question(ControlOptions):
    model_config = ConfigDict(defer_build=False)
    k: int = Field(10, ge=1, le=1000, description="Suggestions for each cart.")
    model: str = Field("all", description="`all`, or a segment such as `store=s12`, which refines it.")


class OneCart(Question):
    item: list[str] = Field([], max_length=MOST_ITEMS, description="Repeat it for each thing in the cart.")
    history: list[str] = Field([], max_length=MOST_ITEMS, description=_HISTORY)


class Cart(BaseModel):
    model_config = ConfigDict(extra="forbid")
    items: list[StrictStr | StrictInt] = Field(max_length=MOST_ITEMS)
    history: list[StrictStr | StrictInt] = Field([], description=_HISTORY)
    exclude: list[StrictStr | StrictInt] = Field([], description="Items not to suggest for this cart.")


class ManyCarts(Question):
    carts: list[Cart] = Field(max_length=1000)

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if self.k * len(self.carts) > _MOST_SUGGESTIONS:
            raise ValueError(f"k times the number of carts must be at most {_MOST_SUGGESTIONS:,}")
        return self


class ShownSuggestion(BaseModel):
    item: str
    name: str = Field(description="From the catalog, or else the item itself.")
    score: float = Field(description="0 for an item that is merely popular.")
    model: str = Field(description="The model that the rule, or the popularity, is from.")
    rule: ShownRule | None = Field(
        description="The strongest rule behind it. Null for a popular item, or one from `history` alone."
    )
    category: str | None = Field(description="The rule is this category's, on behalf of a rare product.")


class Sourced(BaseModel):
    windows: dict[str, int] = Field(description="The window of each model that was asked.")
    fallback: bool = Field(description="The model asked for has no window, so it had no part in the answer.")


class Suggestions(BaseModel):
    suggestions: list[ShownSuggestion]


class Recommendation(Sourced, Suggestions):
    pass


class Recommendations(Sourced):
    carts: list[Suggestions] = Field(description="In the order asked.")


class ShownEntry(RelatedEntry):
    name: str
    category: str | None = Field(description="The counts are this category's, on behalf of a rare product.")


class Related(Sourced):
    model: str | None = Field(description="The model whose list this is. Null if the item has none.")
    related: list[ShownEntry]


class RulePage(BaseModel):
    window: int
    total: int = Field(description="Rules that match, on all pages.")
    rules: list[ShownRule]


class Neighbours(BaseModel):
    items: list[str] = Field(description="Closest first.")
    rules: list[ShownRule] = Field(description="The pair rules among the item and its neighbours.")


class Story(NewsValue):
    excess: float = Field(description="Baskets gained, or if negative lost: recent_count minus expected.")
    ratio: float | None = Field(description="recent_count / expected. Null if none was expected.")


class News(BaseModel):
    stories: list[Story] = Field(description="The changes that chance cannot explain, the greatest first.")
    total: int = Field(description="How many stories there are, with those beyond `limit`.")
    problem: str | None = Field(description="Why the news topic cannot be read. There are no stories then.")
    appeared: list[RuleValue] = Field(description="Present rules, newest first, with their first numbers.")
    vanished: list[RuleKey] = Field(description="Rules that are gone, the last to go first.")


class Problem(BaseModel):
    detail: str
