"""A window's changes as bytes: JSON lines for a file, and keyed records for the rules topic."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import orjson

from basketstream.columns.items import ItemLists
from basketstream.columns.measures import USUAL
from basketstream.columns.rules import COUNTS, Rules
from basketstream.columns.texts import Texts, joined
from basketstream.outputs.feed import quoted, window_line
from basketstream.outputs.update import Update

RULES_AT_ONCE = 4096
_BYTES_AT_ONCE = 2**22  # of item names, if every rule were as long as the longest can be
_SIGNS = Texts.of([b'],"negative":false}', b'],"negative":true}'])


def lines(update: Update) -> Iterator[str]:
    """The window's changes, then its `window` line."""
    for kind, rules, keys in _changes(update):
        yield from map(bytes.decode, _values(update, kind, rules, keys).as_list())
    yield window_line(update)


def records(update: Update) -> Iterator[tuple[Texts, Texts]]:
    """The keys and values of the changes, some thousands at a time. A removed rule's value is a tombstone."""
    for kind, rules, keys in _changes(update):
        yield keys, Texts.repeat(None, len(keys)) if kind == "removed" else _values(update, kind, rules, keys)


def _changes(update: Update) -> Iterator[tuple[str, Rules, Texts]]:
    """Some thousands of changes at a time: their kind, their rules, and their keys."""
    opening = b'{%b"antecedent":[' % _model(update)
    for kind in ("added", "updated", "removed"):
        names = None
        for part in getattr(update, kind).sorted_parts(RULES_AT_ONCE):
            names = names or _quoted_names(part.antecedents.names)
            longest = int(
                names.lengths.max() * (part.antecedents.lengths.max() + part.consequents.lengths.max())
            )
            for rules in _in_pieces(part, _BYTES_AT_ONCE // longest + 1):
                left, right = _listed(rules.antecedents, names), _listed(rules.consequents, names)
                signs = _SIGNS.take(rules.negative.view(np.int8))
                yield kind, rules, joined(len(rules), opening, *left, b'],"consequent":[', *right, signs)


def _in_pieces(rules: Rules, size: int) -> Iterable[Rules]:
    if len(rules) <= size:
        return [rules]
    return map(rules.take, np.split(np.arange(len(rules)), range(size, len(rules), size)))


def _model(update: Update) -> bytes:
    return f'"model":{quoted(update.model)},'.encode()


def _quoted_names(names: Sequence[str]) -> Texts:
    """Each after a comma. Number -1 is no text at all."""
    return Texts.split(("," + "\n,".join(map(quoted, names)) + "\n").encode(), b"\n")


def _listed(side: ItemLists, names: Texts) -> list[Texts]:
    """The first name of each list, the second, and so on."""
    first, *later = map(names.take, side.padded().T.astype(np.int64, order="C"))
    return [first.trimmed(1, 0), *later]


def _values(update: Update, kind: str, rules: Rules, keys: Texts) -> Texts:
    model = _model(update)
    opening = b'{"type":"%b",%b"window":%d,' % (kind.encode(), model, update.window)
    numbers = [] if kind == "removed" else [*_fields(rules, COUNTS), *_fields(rules, USUAL)]
    return joined(len(rules), opening, keys.trimmed(1 + len(model), 1), *numbers, b"}")


def _fields(rules: Rules, names: Sequence[str]) -> Iterator[bytes | Texts]:
    """The label and the numbers of each of these columns, which must be of one type."""
    numbers = np.concatenate([getattr(rules, name) for name in names])
    texts = Texts.split(orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1], b",")
    for place, name in enumerate(names):
        yield f',"{name}":'.encode()
        yield texts.take(slice(place * len(rules), (place + 1) * len(rules)))
