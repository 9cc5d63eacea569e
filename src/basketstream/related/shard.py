"""The lists of all of a shard's models, and the little that must be stored for them."""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256

import numpy as np
from pydantic import BaseModel
from pydantic_core import to_json

from basketstream.columns.items import Ints, Vocabulary
from basketstream.columns.related import Lists
from basketstream.index.basket_index import BasketIndex
from basketstream.options.windows import StreamOptions
from basketstream.related.miner import Mined, RelatedMiner, Slide
from basketstream.related.products import Products
from basketstream.related.settings import ListSettings
from basketstream.related.table import ITEM, OWNER, ListTable, NamedLists, blank

_BUDGET_A_BYTE = 8  # lists take an eighth of a model's memory at most
_SHAPING = ("min_support", "min_count", "max_basket", "max_p", "level")  # besides the width and the limits


class RelatedState(BaseModel):
    settings: str = ""  # a digest of all that shapes a list
    first_row: int = 0  # in the log, of the baskets that came with the last slide
    afresh: list[str] = []  # models whose next window publishes every list, since the settings have changed


class ShardLists:
    def __init__(
        self, options: StreamOptions, slides: int, vocabulary: Vocabulary, categories: Mapping[str, str]
    ) -> None:
        self._settings = settings = ListSettings(options, slides, options.tolerance)
        self._vocabulary = vocabulary
        self._products = Products(vocabulary, {} if options.level else categories, options.never_recommend)
        self._miners: dict[str, RelatedMiner] = {}
        shaping = [settings.width, repr(settings.limits(1)), [getattr(options, name) for name in _SHAPING]]
        shaping += [sorted(set(options.ignore)), sorted(set(options.never_recommend))]
        self._digest = sha256(to_json([shaping, sorted(categories.items())])).hexdigest()[:16]
        self._budget_a_list = _BUDGET_A_BYTE * sum(part.nbytes for part in blank(1, settings.width))
        self._afresh: set[str] = set()
        self.first_row = 0

    @property
    def nbytes(self) -> int:
        return self._products.nbytes + sum(miner.table.nbytes for miner in self._miners.values())

    @property
    def state(self) -> RelatedState:
        return RelatedState(settings=self._digest, first_row=self.first_row, afresh=sorted(self._afresh))

    def restore(self, state: RelatedState, models: Iterable[str]) -> None:
        """If the settings have changed, the next window of each of these models publishes all its lists."""
        self.first_row = state.first_row
        self._afresh = set(state.afresh if state.settings == self._digest else models)

    def resume(self, model: str, published: Lists) -> None:
        """Go on from lists that an earlier process published."""
        width = max(self._settings.width, 1)
        self._miner(model).table = ListTable.of(published, width, self._vocabulary, self._products.categories)

    def close(self, model: str, mined: Mined, window: int, allowance: int) -> NamedLists | dict[str, None]:
        """The model's lists that change with this window. If not all fit, the rarest items go without."""
        afresh = model in self._afresh
        self._afresh.discard(model)
        if not self._settings.width and model not in self._miners:
            return {}
        index, most, least_sold = mined.index, allowance // self._budget_a_list, 1
        if index.known > most:
            least_sold += int(np.partition(index.counts, -most - 1)[-most - 1])
        slide = Slide(window, self.first_row, afresh, least_sold, mined)
        changed = (miner := self._miner(model)).close(index, slide)
        if not len(miner.table):
            del self._miners[model]
        return changed

    def budget_needed(self, index: BasketIndex) -> int:
        """The allowance under which every item of this model can have its list."""
        return int(np.count_nonzero(index.counts)) * self._budget_a_list if self._settings.width else 0

    def published(self, model: str) -> Lists | None:
        """None if lists are turned off."""
        if not self._settings.options.related:
            return None
        return self._miners[model].published() if model in self._miners else {}

    def items_in_use(self) -> Iterator[Ints]:
        yield self._products.barred_numbers
        for miner in self._miners.values():
            yield miner.table.heads[:, OWNER]
            yield miner.table.entries[:, :, ITEM]

    def _miner(self, model: str) -> RelatedMiner:
        if model not in self._miners:
            # Nearly every item is rare in one store, and readers fall back on the chain's lists anyway.
            self._miners[model] = RelatedMiner(self._settings, self._products, with_categories=model == "all")
        return self._miners[model]
