"""A window's line of the change feed, and the JSON text that all the published topics share."""

import json
from datetime import datetime
from typing import Any

from basketstream.outputs.update import Update

# JSON allows these raw, but terminals obey them and some readers break lines at them.
_CONTROLS = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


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
    return escaped(json.dumps(fields, ensure_ascii=False, separators=(",", ":")))


def quoted(name: str) -> str:
    return escaped(json.encoder.encode_basestring(name))


def escaped(text: str) -> str:
    """The same JSON, with no raw control character."""
    return text if text.isprintable() else text.translate(_CONTROLS)


def _instant(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None
