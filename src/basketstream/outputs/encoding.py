"""A window's changes as bytes: JSON lines for a file, and keyed records for the rules topic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from json.encoder import encode_basestring

import numpy as np
import orjson

from basketstream.columns.items import Floats, Ints, row_order
from basketstream.columns.measures import USUAL, Measures
from basketstream.columns.rules import COUNTS, Rules, ranked_by_name
from basketstream.columns.texts import Texts, joined
from basketstream.outputs.feed import quoted, window_line
from basketstream.outputs.update import Update

RULES_AT_ONCE = 4096
_BYTES_AT_ONCE = 2**22  # of item names, if every rule were as long as the longest can be
_KINDS = "added", "updated", "removed"
_KEY_ENDINGS = Texts.of([b'],"negative":false}', b'],"negative":true}'])


@dataclass(frozen=True)
class _Counts(Measures[Floats]):
    count: Ints
    antecedent_count: Ints
    consequent_count: Ints
    baskets: Ints


def lines(update: Update) -> Iterator[str]:
    """The window's changes, then its `window` line."""
    for keys, kinds, counts in _changes(update):
        yield from map(bytes.decode, _values(update, keys, kinds, counts).as_list())
    yield window_line(update)


def records(update: Update) -> Iterator[tuple[Texts, Texts]]:
    """The keys and values of the changes, some thousands at a time. A removed rule's value is a tombstone."""
    for keys, kinds, counts in _changes(update):
        yield keys, _values(update, keys, kinds, counts) if counts else Texts.repeat(None, len(keys))


def _changes(update: Update) -> Iterator[tuple[Texts, Ints, _Counts | None]]:
    """Some thousands at a time, by kind and then sorted: their keys, kinds and, unless removed, counts."""
    parts = [getattr(update, kind) for kind in _KINDS]
    if not any(parts):
        return
    rules, kinds = Rules.merged(parts), np.repeat(np.arange(len(parts), dtype=np.int8), list(map(len, parts)))
    used, left, right = ranked_by_name(rules.antecedents, rules.consequents)
    order, names = row_order([kinds, *left.T, *right.T, rules.negative]), _quoted_names(used)
    longest = int(names.lengths.max()) * (left.shape[1] + right.shape[1])
    size = min(RULES_AT_ONCE, _BYTES_AT_ONCE // longest + 1)
    first_removed = len(rules) - len(update.removed)
    for start in range(0, len(rules), size):
        rows = order[start : start + size]
        keys = joined(
            len(rows),
            b'{%b"antecedent":[' % _model_field(update),
            *_names_by_position(left.take(rows, 0), names),
            b'],"consequent":[',
            *_names_by_position(right.take(rows, 0), names),
            _KEY_ENDINGS.take(rules.negative[rows].view(np.int8)),
        )
        split = max(first_removed - start, 0)
        counted, removed = slice(split), slice(split, None)
        if len(some := rows[counted]):
            yield keys.take(counted), kinds[some], _Counts(*(getattr(rules, name)[some] for name in COUNTS))
        if len(some := rows[removed]):
            yield keys.take(removed), kinds[some], None


def _model_field(update: Update) -> bytes:
    return f'"model":{quoted(update.model)},'.encode()


def _quoted_names(names: Sequence[str]) -> Texts:
    """Each name as JSON, after a comma. An empty text comes last, so that the padding, -1, gives nothing."""
    quote = encode_basestring if "".join(names).isprintable() else quoted  # the first is quicker
    return Texts.split(("," + "\n,".join(map(quote, names)) + "\n").encode(), b"\n")


def _names_by_position(padded: Ints, names: Texts) -> list[Texts]:
    """A column with the first name of each list, without its comma, then one with the second, and so on."""
    first, *later = map(names.take, padded.T.astype(np.int64, order="C"))
    return [first.trimmed(1, 0), *later]


def _values(update: Update, keys: Texts, kinds: Ints, counts: _Counts | None) -> Texts:
    """Each is its type, the model and the window, then the rest of its key's fields, then its numbers."""
    model = _model_field(update)
    openings = Texts.of(
        b'{"type":"%b",%b"window":%d,' % (kind.encode(), model, update.window) for kind in _KINDS
    )
    numbers = [*_fields(counts, COUNTS), *_fields(counts, USUAL)] if counts else []
    return joined(len(keys), openings.take(kinds), keys.trimmed(1 + len(model), 1), *numbers, b"}")


def _fields(counts: _Counts, names: Sequence[str]) -> Iterator[bytes | Texts]:
    """The label and the numbers of each of these columns, which must be of one type."""
    numbers, size = np.concatenate([getattr(counts, name) for name in names]), len(counts.count)
    texts = Texts.split(orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1], b",")
    for place, name in enumerate(names):
        yield f',"{name}":'.encode()
        yield texts.take(slice(place * size, (place + 1) * size))
