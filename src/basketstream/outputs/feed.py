"""The change feed's bytes: JSON lines for a file, and keyed records for the rules topic."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from basketstream.columns.items import ItemLists
from basketstream.columns.measures import USUAL
from basketstream.columns.rules import COUNTS, Rules
from basketstream.outputs.update import Update

RULES_AT_ONCE = 4096

# JSON allows these raw, but terminals obey them and some readers break lines at them.
_CONTROLS = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}
_SIGNS = np.array([b'],"negative":false', b'],"negative":true'], object)

Column = Iterable[bytes]  # a piece of text for each rule


def lines(update: Update) -> Iterator[str]:
    """The window's changes, then its `window` line."""
    for kind, rules, identities in _changes(update):
        yield from map(bytes.decode, _values(update, kind, rules, identities))
    yield window_line(update)


def records(update: Update) -> Iterator[tuple[bytes, bytes | None]]:
    """The key and value of each change. A removed rule's value is a tombstone."""
    head = f'{{"model":{quoted(update.model)},'.encode()
    for kind, rules, identities in _changes(update):
        keys = _joined(repeat(head), identities, repeat(b"}"))
        values = repeat(None) if kind == "removed" else _values(update, kind, rules, identities)
        yield from zip(keys, values, strict=False)


def window_line(update: Update, *, popular: bool = False) -> str:
    line: dict[str, Any] = {
        "type": "window",
        "model": update.model,
        "window": update.window,
        "start": _instant(update.start),
        "end": _instant(update.end),
        "baskets": update.baskets,
        "rules": update.rules,
        "added": len(update.added),
        "updated": len(update.updated),
        "removed": len(update.removed),
    }
    if update.min_counts:  # release 0.1.0 did not say
        line["min_counts"] = list(update.min_counts)
    if update.max_basket:
        line |= {"max_basket": update.max_basket, "left_out": update.left_out}
    if update.over_budget:
        line["over_budget"] = True
    if popular:
        line["related"] = len(update.related)
        line["popular"] = [{"item": item, "count": count} for item, count in update.popular]
    return json_line(line)


def json_line(fields: dict[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).translate(_CONTROLS)


def quoted(name: str) -> str:
    text = json.encoder.encode_basestring(name)
    return text if text.isprintable() else text.translate(_CONTROLS)


def _changes(update: Update) -> Iterator[tuple[str, Rules, list[bytes]]]:
    """Some thousands of changes at a time: their kind, their rules, and the fields that identify each."""
    for kind in ("added", "updated", "removed"):
        names = None
        for rules in getattr(update, kind).sorted_parts(RULES_AT_ONCE):
            names = _quoted_names(rules.antecedents.names) if names is None else names
            identities = _joined(
                repeat(b'"antecedent":['),
                *_items(rules.antecedents, names),
                repeat(b'],"consequent":['),
                *_items(rules.consequents, names),
                _SIGNS.take(rules.negative).tolist(),
            )
            yield kind, rules, list(identities)


def _quoted_names(names: Sequence[str]) -> NDArray[np.object_]:
    """Each name as the first of a list, and as a later one. Number -1 is no text at all."""
    texts = "\n".join(map(quoted, names)).encode()
    first, later = texts.split(b"\n"), (b"," + texts.replace(b"\n", b"\n,")).split(b"\n")
    return np.array([[*first, b""], [*later, b""]], object)


def _items(side: ItemLists, names: NDArray[np.object_]) -> list[Column]:
    return [names[min(place, 1)].take(items).tolist() for place, items in enumerate(side.padded().T)]


def _values(update: Update, kind: str, rules: Rules, identities: Column) -> Column:
    head = f'{{"type":"{kind}","model":{quoted(update.model)},"window":{update.window},'.encode()
    fields = () if kind == "removed" else (*COUNTS, *USUAL)
    return _joined(
        repeat(head), identities, *(_field(name, getattr(rules, name)) for name in fields), repeat(b"}")
    )


def _field(name: str, numbers: NDArray[Any]) -> Column:
    label = f',"{name}":'.encode()
    texts = to_json(numbers.tolist(), inf_nan_mode="null")[1:-1]
    return (label + texts.replace(b",", b"\n" + label)).split(b"\n")


def _joined(*columns: Column) -> Column:
    return map(b"".join, zip(*columns, strict=False))


def _instant(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None
