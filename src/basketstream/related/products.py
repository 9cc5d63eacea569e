"""What all models' lists need to know of each item, by its number in the vocabulary."""

from collections.abc import Collection, Mapping, Sequence
from zlib import adler32, crc32

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Vocabulary
from basketstream.related.counting import Scratch
from basketstream.related.table import NO_CATEGORY

_UNKNOWN = -1


def name_hash(name: str) -> int:
    """The same in every process, unlike an item's number."""
    text = name.encode(errors="surrogatepass")
    return adler32(text) << 31 ^ crc32(text)


class Products:
    def __init__(
        self, vocabulary: Vocabulary | ItemLists, categories: Mapping[str, str], barred: Collection[str]
    ) -> None:
        self.vocabulary, self.barred_numbers = vocabulary, vocabulary.numbers(barred)
        self.categories = Vocabulary()
        self._category_of = {item: self.categories[category] for item, category in categories.items()}
        self.category_hashes = np.array(list(map(name_hash, self.categories.names)), np.int64)
        self._forget(0)
        self._scratch = _scratch(0, 0)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.hashes, self.category, self.barred, *self._scratch))

    def hashes_of(self, numbers: Ints) -> Ints:
        """This also makes `hashes`, `category` and `barred` valid for these items."""
        names = self.vocabulary.names
        if names is not self._names or len(names) > len(self.hashes):  # numbers were freed, or added
            self._forget(len(names) + len(names) // 2)
        hashes = self.hashes.take(numbers)
        if len(new := np.flatnonzero(hashes == _UNKNOWN)):
            named = [names[number] for number in numbers[new].tolist()]
            self.hashes[numbers[new]] = hashes[new] = list(map(name_hash, named))
            self.category[numbers[new]] = [self._category_of.get(name, NO_CATEGORY) for name in named]
        return hashes

    def scratch(self, items: int, width: int) -> Scratch:
        if len(self._scratch.met) <= items or len(self._scratch.strengths) < width:
            self._scratch = _scratch(items + items // 2, width)
        return self._scratch

    def _forget(self, size: int) -> None:
        self._names: Sequence[str] = self.vocabulary.names
        size = max(size, len(self._names))
        self.hashes, self.category = np.full(size, _UNKNOWN, np.int64), np.empty(size, np.int32)
        self.barred = np.zeros(size, np.bool_)
        self.barred[self.barred_numbers.astype(np.intp)] = True


def _scratch(items: int, width: int) -> Scratch:
    return Scratch(
        np.zeros((items + 1, 2), np.int64),
        np.zeros(items + 1, np.bool_),
        np.empty(items + 1, np.uint32),
        np.empty(width),
    )
