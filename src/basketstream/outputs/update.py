"""The outcome of one closed window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from basketstream.columns.related import RelatedList
from basketstream.columns.rules import Rules


class Changes(NamedTuple):
    """How one model's published rules changed."""

    added: Rules
    updated: Rules
    removed: Rules  # with the counts that were last published
    baskets: int  # in the window
    rules: int  # published, after these changes
    stale: bool  # over the memory budget: nothing changed, and the last good rules stand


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
    stale: bool
    popular: Sequence[tuple[str, int]]  # the most bought items, with their counts
    # Each item whose list of related items has changed. None: it no longer has one.
    related: Mapping[str, RelatedList | None] = field(default_factory=dict)
