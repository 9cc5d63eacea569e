"""How many records `tolerance` and `retain` save: a year of Complete Journey through a 28-day window.

python -m benchmarks.churn
"""

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.events.batch import Events
from basketstream.options.windows import StreamOptions
from basketstream.pipeline import Pipeline
from benchmarks.datasets import journey_receipts

SETTINGS = [
    (0, 1),
    (0.05, 1),
    (0.1, 1),
    (0.25, 1),
    (0.5, 1),
    (0.1, 0.8),
    (0.25, 0.8),
    (0.25, 0.6),
    (0.5, 0.6),
]


def published(events: Events, slide: str, tolerance: float, retain: float) -> np.ndarray:
    """For each window: the rules added, updated and removed, and those that then stand."""
    options = StreamOptions(window="28d", slide=slide, min_count=5, tolerance=tolerance, retain=retain)
    updates = Pipeline(options).replay(events)
    return np.array([(len(u.added), len(u.updated), len(u.removed), u.rules) for u in updates])


def main() -> None:
    receipts = journey_receipts()
    events = Events(ItemLists.of(receipts["items"].to_list()), receipts["timestamp"].dt.epoch().to_numpy())
    for slide in ("1d", "1h"):
        results = {setting: published(events, slide, *setting) for setting in SETTINGS}
        exact = results[0, 1]
        print(
            f"\nSlide {slide}: {len(exact):,} windows, {exact[:, 3].sum():,} records to send each in full\n"
        )
        print("| `tolerance` | `retain` | added | updated | removed | records | saved | mean rules |")
        print("|" + "--:|" * 8)
        for setting, windows in results.items():
            changes = windows[:, :3].sum(axis=0)
            counts = [f"{count:,}" for count in (*changes, changes.sum())]
            saved = f"{1 - changes.sum() / exact[:, :3].sum():.1%}"
            print("|", " | ".join(map(str, [*setting, *counts, saved, f"{windows[:, 3].mean():,.0f}"])), "|")


if __name__ == "__main__":
    main()
