"""How many records the rules topic gets: a year of Complete Journey through a 28-day window.

python -m benchmarks.churn
"""

from dataclasses import replace
from typing import Any

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.events.batch import Events
from basketstream.options.windows import StreamOptions
from basketstream.pipeline import Pipeline
from benchmarks.datasets import journey_receipts


def row(title: str, events: Events, slide: str, **mining: Any) -> str:
    updates = Pipeline(StreamOptions(window="28d", slide=slide, related=0, recent=0, **mining)).replay(events)
    windows = np.array([(len(u.added), len(u.updated), len(u.removed), u.rules) for u in updates])
    changes = windows[:, :3].sum(axis=0)
    figures = *changes, changes.sum(), windows[:, 3].mean()
    return f"| {title} | {' | '.join(f'{figure:,.0f}' for figure in figures)} |"


def main() -> None:
    receipts = journey_receipts()
    events = Events(ItemLists.of(receipts["items"].to_list()), receipts["timestamp"].dt.epoch().to_numpy())
    # Each basket gets another's time, so nothing really changes through the year.
    shuffled = replace(events, baskets=events.baskets.take(np.random.default_rng(0).permutation(len(events))))
    for slide in ("1d", "1h"):
        print(f"\n| slide {slide} | added | updated | removed | records | mean rules |\n|---|{'--:|' * 5}")
        print(row("No thresholds", events, slide), flush=True)
        print(row("`min_count` 5", events, slide, min_count=5), flush=True)
        print(row("`min_count` 5, `tolerance` 0", events, slide, min_count=5, tolerance=0), flush=True)
        print(row("No thresholds, baskets shuffled in time", shuffled, slide), flush=True)


if __name__ == "__main__":
    main()
