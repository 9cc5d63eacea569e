"""The news topic's bytes: a record for each piece of news, keyed by its model and items."""

from collections.abc import Iterator

from pydantic import TypeAdapter

from basketstream.columns.news import News
from basketstream.outputs.feed import json_line
from basketstream.outputs.update import Update

_RECORD = TypeAdapter(News)


def line(news: News) -> str:
    return json_line(_RECORD.dump_python(news, mode="json"))


def records(update: Update) -> Iterator[tuple[bytes, bytes]]:
    for news in update.news:
        yield json_line({"model": news.model, "items": news.items}).encode(), line(news).encode()


def decode(value: bytes) -> News:
    """Raises ValueError for a record of another form."""
    return _RECORD.validate_json(value)
