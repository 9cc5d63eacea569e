"""The related topic's bytes: a keyed record for each item's list."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import orjson
from pydantic_core import from_json

from basketstream.columns.related import RelatedList
from basketstream.outputs.feed import escaped
from basketstream.outputs.update import Update

_LARGEST_RECORD = 990_000  # of key and value; with the headers, the million bytes that our topics must take


def records(update: Update) -> Iterator[tuple[bytes, bytes | None]]:
    """The key and value of each list that changed, by item. A removed list's value is a tombstone."""
    for item in sorted(update.related):
        key, related = {"model": update.model, "item": item}, update.related[item]
        yield _json(key), _value(key, update.window, related) if related else None


def decode(keys: Iterable[bytes | None], values: Iterable[bytes | None]) -> dict[str, RelatedList | None]:
    """The changes that one model's records make. Raises ValueError for a record of another form."""
    try:
        return {
            sys.intern(from_json(key or b"")["item"]): read_list(value)[2] if value else None
            for key, value in zip(keys, values, strict=True)
        }
    except (KeyError, TypeError, OverflowError) as error:
        raise ValueError("not a list of related items") from error


def apply(lists: dict[str, RelatedList], changes: Mapping[str, RelatedList | None]) -> None:
    """The newest stay last."""
    for item, related in changes.items():
        lists.pop(item, None)
        if related:
            lists[item] = related


def read_list(value: bytes) -> tuple[str, str, RelatedList]:
    """A record's model, item and list."""
    record = from_json(value)
    entries = (
        (sys.intern(entry["item"]), entry["score"], entry["count"], entry["consequent_count"])
        for entry in record["related"]
    )
    own_pairs = None
    if category := record.get("category"):
        own = (entry for entry in record["related"] if "antecedent_count" in entry)
        own_pairs = {sys.intern(entry["item"]): entry["antecedent_count"] for entry in own} or None
    marks = category, record.get("never_recommend", False), own_pairs
    related = RelatedList.of(entries, record["antecedent_count"], record["baskets"], *marks)
    return record["model"], record["item"], related


def _value(key: dict[str, str], window: int, related: RelatedList) -> bytes:
    """A list of very long names loses its weakest entries, since a refused record would stop the daemon."""
    fields = {**key, "window": window, **_fields(related)}
    value, entries = _json(fields), fields["related"]
    if len(value) < _LARGEST_RECORD // 2:  # the key is the shorter
        return value
    excess = len(_json(key)) + len(value) - _LARGEST_RECORD
    while excess > 0 and len(entries) > 1:
        excess -= len(_json(entries.pop()))
    return _json(fields)


def _json(fields: dict[str, Any]) -> bytes:
    return escaped(orjson.dumps(fields).decode()).encode()


def _fields(related: RelatedList) -> dict[str, Any]:
    items, scores, counts, totals, antecedent_count, baskets, category, never_recommend, _ = related
    entries = []
    for item, score, count, total in zip(items, scores, counts, totals, strict=True):
        entry = {"item": item, "score": score, "count": count}
        antecedents, its_category = related.source(item)
        if its_category != category:
            entry["antecedent_count"] = antecedents
        entry["consequent_count"] = total
        entry["confidence"], entry["lift"] = count / antecedents, count * baskets / (antecedents * total)
        entries.append(entry)
    fields: dict[str, Any] = {"category": category} if category else {}
    if never_recommend:
        fields["never_recommend"] = True
    return fields | {"antecedent_count": antecedent_count, "baskets": baskets, "related": entries}
