"""The shapes of the HTTP API's answers."""

from pydantic import BaseModel, Field

from basketstream.columns.rules import Rule
from basketstream.serving.contract import RuleKey, RuleNumbers, RuleValue, WindowLine


class ShownRule(RuleNumbers):
    antecedent: list[str]
    consequent: list[str]
    negative: bool

    @staticmethod
    def of(rule: Rule) -> "ShownRule":
        return ShownRule.model_validate(rule, from_attributes=True)


class ModelStatus(WindowLine):
    age: float = Field(description="Seconds since this window was published.")


class TableStatus(BaseModel):
    loaded: bool
    behind: float | None = Field(
        description="Seconds since the table was known to hold all that is published."
    )
    age: float | None = Field(description="Seconds since the newest window of any model was published.")
    problem: str | None = Field(description="Why the table is not following the topic just now.")
    models: list[ModelStatus]


class ShownSuggestion(BaseModel):
    item: str
    score: float = Field(description="Comparable within one model. 0 for an item that is merely popular.")
    model: str
    rule: ShownRule | None = Field(description="The strongest rule behind it. Null for a popular item.")


class Recommendation(BaseModel):
    suggestions: list[ShownSuggestion]
    windows: dict[str, int] = Field(description="The window of each model that was asked.")


class RulePage(BaseModel):
    window: int
    total: int = Field(description="Rules that match, on all pages.")
    rules: list[ShownRule]


class Neighbours(BaseModel):
    items: list[str] = Field(description="Closest first.")
    rules: list[ShownRule] = Field(description="The pair rules among the item and its neighbours.")


class News(BaseModel):
    appeared: list[RuleValue] = Field(description="Newest first, with the numbers that they appeared with.")
    vanished: list[RuleKey] = Field(description="Newest first.")


class Problem(BaseModel):
    detail: str
