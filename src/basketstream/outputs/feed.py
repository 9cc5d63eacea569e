"""The change feed's bytes: JSON lines for a file, and keyed records for the rules topic."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from basketstream.columns.items import ItemLists, Vocabulary
from basketstream.columns.measures import USUAL
from basketstream.columns.rules import COUNTS, Rules
from basketstream.outputs.update import Update

# JSON allows these raw, but terminals obey them and some readers break lines at them.
_CONTROLS = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}
_NUMBERS = ",".join(f'"{name}":%s' for name in (*COUNTS, *USUAL))


def lines(update: Update) -> list[str]:
    """The window's changes, then its `window` line."""
    return [*(line for _, _, line in _changes(update)), window_line(update)]


def records(update: Update) -> list[tuple[bytes, bytes | None]]:
    """The key and value of each change. A removed rule's value is a tombstone."""
    model = _text(update.model)
    return [
        (f'{{"model":{model},{identity}}}'.encode(), None if kind == "removed" else line.encode())
        for kind, identity, line in _changes(update)
    ]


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
    if update.stale:
        line["stale"] = True
    if popular:
        line["popular"] = [{"item": item, "count": count} for item, count in update.popular]
    return json.dumps(line, ensure_ascii=False, separators=(",", ":")).translate(_CONTROLS)


def read_rules(values: Iterable[bytes]) -> Rules:
    """The rules in these `added` or `updated` lines, in the order given."""
    rows = from_json(b"[" + b",".join(values) + b"]")
    vocabulary = Vocabulary()
    return Rules(
        vocabulary.encode([row["antecedent"] for row in rows]),
        vocabulary.encode([row["consequent"] for row in rows]),
        np.array([row["negative"] for row in rows], np.bool_),
        *(np.array([row[name] for row in rows], np.int64) for name in COUNTS),
    )


def _changes(update: Update) -> Iterator[tuple[str, str, str]]:
    """Each change's kind, the fields that identify its rule, and its line."""
    for kind in ("added", "updated", "removed"):
        if not len(rules := getattr(update, kind)):
            continue
        rules = rules.sorted
        head = f'{{"type":"{kind}","model":{_text(update.model)},"window":{update.window}'
        if kind == "removed":
            yield from ((kind, identity, f"{head},{identity}}}") for identity in _identities(rules))
            continue
        columns = (to_json(getattr(rules, name).tolist(), inf_nan_mode="null") for name in (*COUNTS, *USUAL))
        numbers = zip(*(column[1:-1].decode().split(",") for column in columns), strict=True)
        for identity, row in zip(_identities(rules), numbers, strict=True):
            yield kind, identity, f"{head},{identity},{_NUMBERS % row}}}"


def _identities(rules: Rules) -> list[str]:
    quoted = list(map(_text, rules.antecedents.names))

    def joined(side: ItemLists) -> list[str]:
        flat = list(map(quoted.__getitem__, side.items.tolist()))
        return [",".join(flat[start:stop]) for start, stop in pairwise(side.offsets.tolist())]

    return [
        f'"antecedent":[{left}],"consequent":[{right}],"negative":{"true" if negative else "false"}'
        for left, right, negative in zip(
            joined(rules.antecedents), joined(rules.consequents), rules.negative.tolist(), strict=True
        )
    ]


def _text(name: str) -> str:
    quoted = json.encoder.encode_basestring(name)
    return quoted if quoted.isprintable() else quoted.translate(_CONTROLS)


def _instant(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None
