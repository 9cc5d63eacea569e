"""The outcome of one closed window."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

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
