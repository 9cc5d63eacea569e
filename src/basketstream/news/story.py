"""What is remembered of a change, so that it is told once."""

from typing import NamedTuple, TypeAlias

from basketstream.columns.news import News

Subject: TypeAlias = tuple[str, ...]  # an item or a pair, sorted


class Story(NamedTuple):
    """It is forgotten once its end has left the window."""

    news: News  # as first found
    is_told: bool  # False for the echo of another story, or of a bulk order
    began: int  # a slide
    ended: int | None = None
    is_stale: bool = False  # a rebuild has numbered the slides anew, or one of its items is now ignored
