"""Many byte strings as one buffer, so that none of them needs a Python object."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketstream.columns.items import Ints, Mask, offsets_of

NULL = -1  # the length of None, as in Kafka
_SPARE = 32  # bytes after the last text, so that `read` seldom needs a longer copy

_random = Random(0)


@dataclass(frozen=True, slots=True, eq=False)
class Texts:
    """Text `i` is `data[starts[i]:][:lengths[i]]`, or None."""

    data: bytes | memoryview  # read-only
    starts: Ints  # both are int64
    lengths: Ints

    @staticmethod
    def of(texts: Iterable[bytes | None]) -> "Texts":
        if isinstance(texts, Texts):
            return texts
        texts = list(texts)
        lengths = np.array([NULL if text is None else len(text) for text in texts], np.int64)
        return Texts(b"".join(filter(None, texts)), offsets_of(np.maximum(lengths, 0))[:-1], lengths)

    @staticmethod
    def split(data: bytes, separator: bytes) -> "Texts":
        """As `bytes.split`, at a single byte."""
        found = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(separator))
        bounds = np.concatenate([[-1], found, [len(data)]]) + 1
        return Texts(data + bytes(_SPARE), bounds[:-1], bounds[1:] - bounds[:-1] - 1)

    @staticmethod
    def repeat(text: bytes | None, count: int) -> "Texts":
        length = NULL if text is None else len(text)
        return Texts(text or b"", np.zeros(count, np.int64), np.full(count, length, np.int64))

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[bytes | None]:
        texts: list[Any] = self.as_list()
        for row in np.flatnonzero(self.lengths == NULL).tolist():
            texts[row] = None
        return iter(texts)

    def __getitem__(self, row: int) -> bytes | None:
        start, length = self.starts.item(row), self.lengths.item(row)
        return None if length == NULL else bytes(self.data[start : start + length])

    @property
    def stops(self) -> Ints:
        return self.starts + self.lengths

    @property
    def codes(self) -> NDArray[np.uint8]:
        """The bytes of `data`, as an array."""
        return np.frombuffer(self.data, np.uint8)

    @property
    def arrays(self) -> tuple[NDArray[np.uint8], Ints, Ints]:
        """For a kernel."""
        return self.codes, self.starts, self.lengths

    def as_list(self) -> list[bytes]:
        """None becomes empty."""
        data, stops = bytes(self.data), self.starts + np.maximum(self.lengths, 0)
        return [data[start:stop] for start, stop in zip(self.starts.tolist(), stops.tolist(), strict=True)]

    def take(self, rows: Ints | slice) -> "Texts":
        return Texts(self.data, self.starts[rows], self.lengths[rows])

    def trimmed(self, front: int, back: int | Ints) -> "Texts":
        return Texts(self.data, self.starts + front, self.lengths - (front + back))

    def hold(self, word: bytes, places: Ints) -> Mask:
        """For each text `i`, whether the eight bytes of `word` lie within it, at `data[places[i]]`."""
        held: Mask = self.read(np.maximum(places, 0), 8).view(np.uint64) == np.frombuffer(word, np.uint64)
        return held & (places >= self.starts) & (places + 8 <= self.stops)

    def all_hold(self, part: bytes, places: Ints) -> bool:
        """Whether every text holds `part` at its place, as in `hold`. The part may be of any length."""
        within = (places >= self.starts).all() and (places + len(part) <= self.stops).all()
        return bool(within) and self.read(places, len(part)).tobytes() == part * len(self)

    def padded(self) -> NDArray[np.uint64]:
        """A row of 8-byte words for each text, filled up with zeros. None of the texts may be None."""
        width = 8 * (int(self.lengths.max()) // 8 + 1)
        masks = Texts.of([b"\xff" * width + bytes(width)]).read(width - self.lengths, width)
        words = self.read(self.starts, width).view(np.uint64) & masks.view(np.uint64)
        return words.reshape(len(self), -1)

    def distinct(self) -> tuple[list[bytes], Ints]:
        """The different texts, and each row's place among them. No text may be None, or hold a zero byte."""
        words = self.padded()
        equal_rows, waiting = np.empty(len(self), np.int64), np.arange(len(self))
        # Each row is hashed to a slot, which keeps one row to stand for all that equal it, in `equal_rows`.
        # Those that differ from it wait for the next round, with another hash.
        while len(waiting):
            factors = np.frombuffer(_random.randbytes(words[0].nbytes), np.uint64) | 1
            bits = len(waiting).bit_length()
            slots = ((words ^ words >> 32) @ factors >> 64 - bits).view(np.int64)
            table = np.empty(1 << bits, np.int64)
            table[slots] = np.arange(len(waiting))
            kept = table[slots]
            equal_rows[waiting] = waiting[kept]
            differs = np.zeros(len(waiting), np.bool_)
            differs[np.flatnonzero(words != words.take(kept, 0)) // words.shape[1]] = True
            waiting, words = waiting[differs], words.compress(differs, 0)
        firsts = np.flatnonzero(equal_rows == np.arange(len(self)))
        numbers = np.empty(len(self), np.int32)
        numbers[firsts] = np.arange(len(firsts))
        return self.take(firsts).as_list(), numbers[equal_rows]

    def read(self, places: Ints, width: int) -> NDArray[np.void]:
        """`width` bytes of `data` from each place on, with zeros past the end."""
        data = self.data
        if (missing := int(places.max()) + width - len(data)) > 0:
            data = b"".join([data, bytes(missing)])
        return _all_spans(data, width)[places]


def joined(count: int, *parts: bytes | Texts) -> Texts:
    """`count` texts, each made of all the parts. It takes as much memory as if each were the longest.

    Every text of a part is copied as if it were the longest, and the next part overwrites the excess.
    """
    widths = [len(part) if isinstance(part, bytes) else int(part.lengths.max()) for part in parts]
    result, starts = np.empty(count * sum(widths), np.uint8).data, np.arange(count) * sum(widths)
    stops = starts.copy()
    for part, width in zip(parts, widths, strict=True):
        if isinstance(part, bytes):
            _all_spans(result, width)[stops] = np.void(part)
            stops += width
        else:
            _all_spans(result, width)[stops] = part.read(part.starts, width)
            stops += part.lengths
    return Texts(result.toreadonly(), starts, stops - starts)


def _all_spans(data: bytes | memoryview, width: int) -> NDArray[np.void]:
    """A view whose element `i` is `data[i : i + width]`. Indexing it copies many spans in one step."""
    return np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
