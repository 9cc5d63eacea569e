"""The ways in which an unclear file could be read. Each is tried on its first rows before it is offered."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby, takewhile
from typing import Any, TypeAlias

from basketstream.errors import InputError
from basketstream.events.batch import Events
from basketstream.options.files import COLUMN_JOINT, FileOptions
from basketstream.sources import names
from basketstream.sources.cells import DATE, NUMERIC, are_flags
from basketstream.sources.delimited import Delimited
from basketstream.sources.headers import unusual_header
from basketstream.sources.table import Table, UnclearError

Flags: TypeAlias = dict[str, Any]
Read: TypeAlias = Callable[[Table | Delimited, FileOptions], tuple[Events, str]]

_MOST_WAYS = 5


def advise(doubt: UnclearError, cells: Table | Delimited, options: FileOptions, read: Read) -> str:
    """The message of a refusal, with the likeliest way first."""
    offers: dict[tuple[Any, ...], str] = {}  # by the number of baskets, and the first three
    for flags in _for_table(cells) if isinstance(cells, Table) else _for_text(cells, doubt.flags):
        with suppress(InputError):
            tried = options.model_copy(update=flags)
            events, _ = read(cells.start(tried), tried)
            baskets = events.baskets.to_tuples()
            offers.setdefault((len(baskets), *baskets[:3]), _spelled(flags))
    lines = [f"\n  {flags}\n      {' '.join(map(_shown, key[1:]))}" for key, flags in offers.items()]
    ways = "".join(lines[:-1][: _MOST_WAYS - 1] + lines[-1:])  # the last keeps every cell
    columns = "give --id-field and --item-field, each a name or a number from 1"
    if not ways:
        return f"{doubt}; {columns}"
    return f"{doubt}. Give the flags that show its first baskets rightly:{ways}\nFor other columns, {columns}"


def _shown(basket: tuple[str, ...]) -> str:
    items = [" ".join(item.split())[:40] for item in dict.fromkeys(basket)]
    return "{" + " | ".join(items[:6] + ["..."] * (len(items) > 6)) + "}"


def _spelled(flags: Flags) -> str:
    words = []
    for name, given in flags.items():
        for value in given if isinstance(given, tuple) else str(given).split(COLUMN_JOINT):
            words += ["--" + name.replace("_", "-"), {" ": "space", "\t": "tab"}.get(value, value)]
    return shlex.join(words)


def _for_text(text: Delimited, known: Flags) -> Iterator[Flags]:
    """`known` are the flags that remove the first doubt. There may be a second."""
    text = text.start(text.options.model_copy(update=known))
    if text.header_at is not None:
        yield from (known | way for way in ({}, *_for_table(text.table(text.header_at))) if known or way)
        yield {"layout": "lines"}
        return
    titled = known | ({"skip_rows": text.skipped + top} if (top := _title_rows(text.head)) else {})
    text = text.start(text.options.model_copy(update=titled))
    yield from (titled | way for way in _without_usual_names(text) if titled or way)
    yield known | {"layout": "baskets"}
    yield {"layout": "baskets"}


def _title_rows(head: list[list[str]]) -> int:
    """Rows at the top whose cells never come again, and that are one cell each or above a gap."""
    counts = Counter(cell for row in head for cell in row)
    top = list(takewhile(lambda row: all(counts[cell] == 1 for cell in row if cell), head[:5]))
    gaps = [at for at in range(1, len(top)) if not any(top[at]) and any(top[at - 1])]
    lone = list(takewhile(lambda row: not any(row[1:]), top))
    return gaps[-1] if gaps else len(lone) * (any(map(any, lone)) and len(lone) < len(head))


def _without_usual_names(text: Delimited) -> Iterator[Flags]:
    rows = {at: list(filter(None, row)) for at, row in enumerate(text.head) if any(row)}
    if not rows:
        return
    yield {}
    if all(row[-1][-1] in "]})" for row in rows.values()):
        yield {"separator": "\t", "item_field": "1"}
    if all(len(row) == 1 for row in rows.values()):
        yield {"layout": "baskets", "separator": " "}
    elif 4 * max(Counter(len(text.head[at]) for at in rows).values()) > 3 * len(rows):
        header = unusual_header(text.head)
        is_named = header is not None and _may_be_names(rows[header])
        yield from _for_table(text.table(header if is_named else None))
    first, *body = rows.values()
    below = {cell for row in body for cell in row}
    is_header = _may_be_names(first) and below.isdisjoint(first) and not any(map(str.isdecimal, first))
    flags: Flags = {"layout": "baskets"}
    if is_header or (below <= set(first) and len(body) > 3):
        flags["skip_rows"] = text.skipped + min(rows) + 1
    starts = {row[0] for row in body}
    if len(starts) == len(body) > 1 or (len(starts) > 4 and all(starts.isdisjoint(row[1:]) for row in body)):
        yield flags | {"id_field": ("1",)}
    yield flags


def _may_be_names(row: list[str]) -> bool:
    """An id has a digit, and a column's name has one only in a series."""
    return not re.search(r"\d", row[0]) or bool(names.longest_series(row))


def _for_table(table: Table) -> Iterator[Flags]:
    header = table.header
    columns = {at: column for at, column in enumerate(table.sample) if any(column) and header[at]}
    for at, column in columns.items():
        marks = [mark for cell in column for mark in set(re.findall(r",(?=\D)|(?<=\D),|[;|]", cell))]
        if all(cell[-1:] in "]})" for cell in column):
            yield {"item_field": header[at]}
        elif 4 * len(marks) > len(column):
            yield {"item_field": header[at], "item_separator": max(",;|", key=marks.count)}
    marked = [at for at, cells in columns.items() if are_flags(cells) or 3 * cells.count("0") > len(cells)]
    if 2 * len(marked) > len(columns):
        is_label = 0 in columns and 0 not in marked and len(set(columns[0])) == len(columns[0])
        yield {"layout": "onehot"} | ({"id_field": (header[0],)} if is_label else {})
        yield {"layout": "attributes"}
    elif series := names.longest_series(header):
        yield {"item_field": COLUMN_JOINT.join(header[at] for at in series)}
    elif columns and (header[0] != "1" or all(map(all, columns.values()))):  # not padded baskets
        most = max(len(table.sample[0]) / 2, min(5, len(table.sample[0]) - 1))  # an attribute has few values
        attributes = [{"layout": "attributes"}] * all(len(set(cells)) <= most for cells in columns.values())
        records = list(zip(*columns.values(), strict=True))
        is_likelier = len(columns) > 3 or len(set(records)) < len(records)  # till lines seldom repeat
        lines = list(_as_till_lines(header, columns))
        yield from attributes + lines if is_likelier else lines + attributes


def _as_till_lines(header: list[str], columns: dict[int, list[str]]) -> Iterator[Flags]:
    """A receipt's id comes in runs of lines, whose items differ. Words are likelier items than numbers."""
    usual = names.matching(header, names.ITEM)
    dates = [at for at, column in columns.items() if all(map(DATE.match, filter(None, column)))]
    sizes = {at: len(set(column)) for at, column in columns.items() if at not in dates}
    ids = [at for at, size in sizes.items() if 1 < size < len(columns[at]) and at not in usual]
    in_runs = [at for at in ids if _in_runs(columns[at]) >= 0.9]
    if (receipt := max(in_runs, key=sizes.__getitem__, default=next(iter(ids), None))) is None:
        return
    pairs = {at: len(set(zip(columns[receipt], column, strict=True))) for at, column in columns.items()}
    # One number on several days is a customer's.
    parts = [receipt, *(at for at in dates[:1] if pairs[at] > sizes[receipt])]
    items = [at for at in sizes if pairs[at] > sizes[receipt]]
    items.sort(key=lambda at: (at not in usual, all(map(NUMERIC.fullmatch, columns[at])), -sizes[at]))
    for item in items[: 1 if usual else 2]:
        yield {"id_field": tuple(header[at] for at in parts), "item_field": header[item]}


def _in_runs(column: list[str]) -> float:
    """1 if each value comes in one unbroken run."""
    return round(len(set(column)) / len(list(groupby(column))), 1)
