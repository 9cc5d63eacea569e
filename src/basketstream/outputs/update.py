"""The outcome of one closed window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from basketstream.columns.news import News
from basketstream.columns.related import RelatedList
from basketstream.columns.rules import Rules


class InForce(NamedTuple):
    """What the rules of one window were mined with, so that anyone can recount them."""

    min_counts: Sequence[int] = ()  # for rules of two, three, ... items; the last holds for any longer ones
    max_basket: int | None = None  # baskets with more items are left out...
    left_out: int = 0  # ...and there are this many
    over_budget: bool = False  # the counts are raised, to fit memory_budget


class Changes(NamedTuple):
    """How one model's published rules changed."""

    added: Rules
    updated: Rules
    removed: Rules  # with the counts that were last published
    baskets: int  # in the window
    rules: int  # published, after these changes
    in_force: InForce


@dataclass(frozen=True, slots=True, eq=False)
class Update:
    """One closed window of one model."""

    model: str
    window: int  # counts up from 1 in each model
    start: datetime | None  # None in a count window
    end: datetime | None
    added: Rules
    updated: Rules
    removed: Rules
    baskets: int
    rules: int
    popular: Sequence[tuple[str, int]]  # the most bought items, with their counts
    # These four are those of `InForce`.
    min_counts: Sequence[int] = ()
    max_basket: int | None = None
    left_out: int = 0
    over_budget: bool = False
    # Each item whose list of related items has changed. None: it no longer has one.
    related: Mapping[str, RelatedList | None] = field(default_factory=dict)
    news: Sequence[News] = ()  # the strongest first
