"""Events in JSON, read as the daemon reads them."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_json

from basketstream.errors import InputError
from basketstream.events.batch import Events
from basketstream.events.fields import NO_TIME
from basketstream.events.reader import EventReader
from basketstream.events.reading import Refusal
from basketstream.options.files import FileOptions
from basketstream.sources import names
from basketstream.sources.table import Table

_EVENTS_AT_ONCE = 20_000


class Arrays(list[str]):
    """Lines of events that were bare lists of items. An empty one is a basket."""


def is_json(text: str, named_otherwise: bool) -> bool:
    """An item may start with a bracket, so an array does not count against the file's name."""
    is_array = not named_otherwise and re.match(r'\s*\[\s*[\[{"\d\]]', text)
    return bool(is_array or re.match(r'\s*\{\s*["}]', text))


def json_lines(text: str) -> list[str]:
    """One event a line, also where the text is one array, or its events are spread over lines."""
    lines = text.split("\n")
    if re.match(r"\s*(\[\s*[\[{]|\[\s*\]\s*\Z|\{\s*\n)", text):
        values, decoder, at = [], json.JSONDecoder(), 0
        try:
            while start := re.compile(r"\S").search(text, at):
                value, at = decoder.raw_decode(text, start.start())
                values += value if isinstance(value, list) else [value]
        except (ValueError, RecursionError) as error:
            raise InputError(f"not valid JSON: {error}") from None
        lines = list(map(json.dumps, values))
    if next(filter(None, map(str.strip, lines)), "").startswith("["):
        return Arrays(f'{{"items":{line}}}' if line.lstrip().startswith("[") else line for line in lines)
    return lines


def lines_of_dicts(events: Sequence[Any]) -> list[str]:
    """Python's events take the same way in as a file's. Sets and arrays become lists."""

    def plain(value: Any) -> Any:
        return list(value) if getattr(value, "shape", ()) else str(value)

    lines: list[str] = []
    try:
        lines.extend(to_json(event, fallback=plain).decode() for event in events)
    except ValueError as error:
        raise InputError(f"event {len(lines) + 1} cannot be written as JSON: {error}") from None
    return lines


def flat_table(lines: Sequence[str], options: FileOptions) -> Table | None:
    """Flat objects without `items` are till lines, as a database or pandas exports them."""
    if options.layout is None and (options.item_field or options.lines):
        return None
    head = [_object(line) for line in lines[:100] if line.strip()]
    is_nested = any(isinstance(value, dict | list) for row in head for value in row.values())
    if is_nested or not head or not all(row and "items" not in row for row in head):
        return None
    if not (options.layout or names.matching(list(head[0]), names.ITEM)):
        return None
    return table_of(lines)


def table_of(lines: Sequence[str]) -> Table:
    try:
        text = "\n".join(lines).encode()
        keys = pl.scan_ndjson(text, infer_schema_length=None).collect_schema()
        return Table.of(pl.read_ndjson(text, schema=dict.fromkeys(keys, pl.String)))
    except pl.exceptions.PolarsError:
        bad = next((at for at, line in enumerate(lines) if line.strip() and not _object(line)), 0)
        raise InputError(f"line {bad + 1}: not one JSON object") from None


def _object(line: str) -> dict[str, Any]:
    """Empty if the line holds anything else."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def read_events(
    lines: Sequence[str], options: FileOptions, segment_by: str | None, timed: bool
) -> tuple[Events, str]:
    reader = EventReader(options, segment_by)
    parts, places, absent, skipped = [], [], [], 0
    refused: list[Refusal] = []
    for start in range(0, max(len(lines), 1), _EVENTS_AT_ONCE):
        values = [line.encode() if line.strip() else None for line in lines[start : start + _EVENTS_AT_ONCE]]
        reading = reader.read(values)
        refused += [refusal._replace(record=start + refusal.record) for refusal in reading.refused]
        if refused and not options.skip_bad_events:
            advice = "--skip-bad-events passes over such lines"
            raise InputError(f"line {refused[0].record + 1}: {refused[0].detail}; {advice}")
        parts.append(reading.events)
        places.append(start + reading.records)
        absent.append(reading.absent)
        skipped += len(reading.skipped) - values.count(None)
    events = replace(Events.concat(parts), empty_counts=isinstance(lines, Arrays))
    if len(events) and (missing := frozenset.intersection(*absent)):
        raise InputError(f"no event has the field that {min(missing)} names")
    if timed and events.times is not None and len(rows := np.flatnonzero(events.times == NO_TIME)):
        line = np.concatenate(places)[rows[0]] + 1
        raise InputError(f"line {line}: it has no time, though other events do")
    reasons = Counter(refusal.reason for refusal in refused)
    left = [f"{count:,} as {reason}" for reason, count in reasons.items()]
    left += [f"{skipped:,} by the filter"] if skipped else []
    return events, f"{len(events):,} JSON events" + (f", leaving out {', '.join(left)}" if left else "")
