"""The records of the published topics. `python -m` this module with a folder to write the schemas."""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field


class RuleKey(BaseModel):
    """The key of a record in NAME.rules."""

    model: str = Field(description="`all`, or `FIELD=value` for a segment.")
    antecedent: list[str] = Field(min_length=1, description="X, sorted by code point.")
    consequent: list[str] = Field(min_length=1, description="Y, sorted by code point.")
    negative: bool = Field(description="The rule is X → not Y. Its numbers are still those of X → Y.")


class RuleNumbers(BaseModel):
    count: int = Field(ge=0, description="Baskets with X and Y.")
    antecedent_count: int = Field(ge=1, description="Baskets with X.")
    consequent_count: int = Field(ge=1, description="Baskets with Y.")
    baskets: int = Field(ge=1, description="Baskets in the window.")
    support: float | None = Field(description="count / baskets.")
    confidence: float | None = Field(description="count / antecedent_count.")
    lift: float | None = Field(description="Confidence divided by Y's support.")
    interest: float | None = Field(description="Confidence minus Y's support.")


class RuleValue(RuleNumbers, RuleKey):
    """The value of a record in NAME.rules. A removed rule has no value."""

    type: Literal["added", "updated"]
    window: int = Field(ge=1, description="The window that the numbers date from.")


class RelatedKey(BaseModel):
    """The key of a record in NAME.related."""

    model: str = Field(description="`all`, or `FIELD=value` for a segment.")
    item: str = Field(description="X, whose list this is.")


class RelatedEntry(BaseModel):
    item: str = Field(description="Y.")
    score: float = Field(ge=0, description="To rank a cart, add these up over its items' lists.")
    count: int = Field(ge=1, description="Baskets with X and Y.")
    antecedent_count: int | None = Field(
        None, ge=1, description="Only in a category's list, on the pairs of the item itself: its baskets."
    )
    consequent_count: int = Field(ge=1, description="Baskets with Y.")
    confidence: float = Field(description="count / antecedent_count.")
    lift: float = Field(description="Confidence divided by Y's support.")


class RelatedValue(RelatedKey):
    """The value of a record in NAME.related. An item that no longer has a list has no value."""

    window: int = Field(ge=1, description="The window that the numbers date from.")
    category: str | None = Field(None, description="X sold too little, so this category stands for it.")
    never_recommend: bool = Field(False, description="X itself must not be suggested.")
    antecedent_count: int = Field(ge=1, description="Baskets with X.")
    baskets: int = Field(ge=1, description="Baskets in the window.")
    related: list[RelatedEntry] = Field(min_length=1, description="Best first.")


class NewsKey(BaseModel):
    """The key of a record in NAME.news."""

    model: str = Field(description="`all`, or `FIELD=value` for a segment.")
    items: list[str] = Field(min_length=1, max_length=2, description="An item or a pair, by code point.")


class NewsValue(NewsKey):
    """The value of a record in NAME.news. It replaces the last one with its key. There are no tombstones."""

    type: Literal["rising", "falling", "ended"]
    window: int = Field(ge=1, description="The window that told this.")
    recent_count: int = Field(ge=0, description="Baskets with the items, from `began` to `ended` or `told`.")
    recent_baskets: int = Field(ge=0, description="All baskets of that time.")
    earlier_count: int = Field(ge=0, description="Baskets with the items before `began`, in `first_window`.")
    earlier_baskets: int = Field(ge=1, description="All baskets of that time.")
    expected: float = Field(ge=0, description="What recent_count would be with no change.")
    p_value: float = Field(ge=0, le=1, description="Of the change, when it was first told.")
    direction: Literal["rising", "falling"] = Field(description="Of the story, also once it has ended.")
    first_window: int = Field(ge=1, description="The window that first told the story.")
    began: datetime | None = Field(description="When the change most likely began. Null in a count window.")
    told: datetime | None = Field(description="The end of `window`. Null in a count window.")
    ended: datetime | None = Field(description="When it likely ended. Null before, or in a count window.")
    lasting: bool = Field(description="It ended as news only: the change has become the usual.")


class WindowLine(BaseModel):
    type: Literal["window"]
    model: str
    window: int = Field(ge=1, description="Counts up from 1 in each model.")
    start: datetime | None = Field(description="Event time, inclusive. Null in a count window.")
    end: datetime | None = Field(description="Event time, exclusive. Null in a count window.")
    baskets: int = Field(ge=0)
    rules: int = Field(ge=0, description="How many rules the model has after this window.")
    added: int = Field(ge=0)
    updated: int = Field(ge=0)
    removed: int = Field(ge=0)
    related: int | None = Field(
        None, ge=0, description="How many records this window wrote to NAME.related. 0.1.0 leaves it out."
    )
    min_counts: list[int] = Field(
        [], description="The least count for rules of two, three, ... items. The last holds for longer ones."
    )
    max_basket: int | None = Field(None, description="Baskets with more items are left out of every count.")
    left_out: int = Field(0, ge=0, description="How many baskets of the window that leaves out.")
    over_budget: bool = Field(False, description="min_counts are raised, to fit memory_budget.")


class Popular(BaseModel):
    item: str
    count: int = Field(ge=1)


class WindowValue(WindowLine):
    """The value of a record in NAME.windows, whose key is the model's name as plain text."""

    popular: list[Popular] = Field(description="The most bought items that may be recommended, best first.")


def schemas() -> dict[str, str]:
    """The text of each schema's file."""
    models: dict[str, type[BaseModel]] = {
        "rule-key": RuleKey,
        "rule": RuleValue,
        "related-key": RelatedKey,
        "related": RelatedValue,
        "news-key": NewsKey,
        "news": NewsValue,
        "window": WindowValue,
    }
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.json": json.dumps(draft | model.model_json_schema(), indent=2, ensure_ascii=False) + "\n"
        for name, model in models.items()
    }


if __name__ == "__main__":
    for file, text in schemas().items():
        Path(sys.argv[1], file).write_text(text, "utf-8")
