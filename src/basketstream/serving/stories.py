"""The news that is worth showing now.

It follows from the latest record of each story and the model's window alone. So it is the same in every
reader, whenever that started and whatever compaction has removed.
"""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from datetime import timedelta

from basketstream.columns.news import News
from basketstream.serving.contract import WindowLine

MOST_KEPT = 10_000  # of a model's stories, the last told
_LEAST_LIFE = timedelta(days=7)  # of a story, where the window is shorter
_LIFE_IN_WINDOWS = 100  # where they have no time


class Stories:
    def __init__(self) -> None:
        self._latest: dict[str, OrderedDict[tuple[str, ...], News]] = defaultdict(OrderedDict)
        self._lock = threading.Lock()

    def add(self, told: Iterable[News]) -> None:
        with self._lock:
            for news in told:
                latest = self._latest[news.model]
                latest[news.items] = news
                latest.move_to_end(news.items)
                if len(latest) > MOST_KEPT:
                    latest.popitem(last=False)

    def current(self, line: WindowLine) -> list[News]:
        """By the share of baskets gained or lost, which counts for less as a story ages."""
        with self._lock:
            aged = [(news, _age(news, line)) for news in self._latest[line.model].values()]
        weights = {
            news: abs(news.excess) / max(news.recent_baskets, 1) * (1 - age)
            for news, age in aged
            if 0 <= age < 1
        }
        return sorted(weights, key=lambda news: (-weights[news], news.items))


def _age(news: News, line: WindowLine) -> float:
    """From 0 when it is told, to 1 when it is no longer shown."""
    if news.told and line.start and line.end:
        return (line.end - news.told) / max(line.end - line.start, _LEAST_LIFE)
    return (line.window - news.window) / _LIFE_IN_WINDOWS
