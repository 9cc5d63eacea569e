"""The lists of a fixed set of baskets, by the same code that follows a stream."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from basketstream.columns.items import ItemLists
from basketstream.columns.log import BasketLog
from basketstream.columns.recommend import ModelLists
from basketstream.columns.related import Lists, RelatedList
from basketstream.index.basket_index import BasketIndex
from basketstream.options.mining import MiningOptions
from basketstream.related.miner import RelatedMiner, Slide
from basketstream.related.products import Products
from basketstream.related.settings import ListSettings


@dataclass(frozen=True, eq=False, repr=False)
class SnapshotLists(Mapping[str, RelatedList]):
    """They are counted when first asked for, since many who mine want only the rules."""

    baskets: ItemLists
    options: MiningOptions
    categories: Mapping[str, str] = field(default_factory=dict)
    names: Sequence[str] | None = None  # to show in place of the baskets' own

    def __len__(self) -> int:
        return len(self._lists)

    def __iter__(self) -> Iterator[str]:
        return iter(self._lists)

    def __getitem__(self, item: str) -> RelatedList:
        return self._lists[item]

    def model(self, name: str) -> ModelLists:
        """With the best sellers, ready to recommend from."""
        index = self._index()
        return ModelLists(
            self._counted(index), index.most_bought(self.options.never_recommend), name, len(index)
        )

    @cached_property
    def _lists(self) -> Lists:
        return self._counted(self._index())

    def _index(self) -> BasketIndex:
        index = BasketIndex(log := BasketLog(self.baskets), self.options.ignore)
        index.add(log.append(self.baskets))
        index.rebuild()
        return index

    def _counted(self, index: BasketIndex) -> Lists:
        products = Products(self.baskets, self.categories, self.options.never_recommend)
        miner = RelatedMiner(ListSettings(self.options), products, with_categories=True)
        return replace(
            miner.close(index, Slide(1, len(self.baskets))), names=self.names or self.baskets.names
        )
