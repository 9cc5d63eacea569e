"""A piece of news: an item, or a pair, whose sales have changed by more than chance explains."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, TypeAlias

Direction: TypeAlias = Literal["rising", "falling"]


@dataclass(frozen=True, slots=True)
class News:
    """A story is told when it is found, and once more when it has ended. The second replaces the first."""

    type: Literal["rising", "falling", "ended"]
    model: str
    window: int
    items: tuple[str, ...]  # one or two, sorted by code point
    recent_count: int  # baskets with the items from `began` on, up to `told` or `ended`
    recent_baskets: int
    earlier_count: int  # before `began`, in the window that first told the story
    earlier_baskets: int
    expected: float  # what `recent_count` would be with no change
    p_value: float
    direction: Direction  # of the story, also once it has ended
    first_window: int  # the window that first told the story
    began: datetime | None = None  # the times are None in a count window
    told: datetime | None = None  # the end of `window`
    ended: datetime | None = None
    lasting: bool = False  # it ended as news only: the change has become the usual

    @property
    def excess(self) -> float:
        """Baskets gained, or if negative lost. Its size ranks stories."""
        return self.recent_count - self.expected

    @property
    def ratio(self) -> float | None:
        """How many times the expected count. None if none was expected."""
        return self.recent_count / self.expected if self.expected else None

    def ending(self, window: int, now: datetime | None) -> "News":
        """The record that ends this story."""
        return replace(self, type="ended", window=window, told=now, ended=now)
