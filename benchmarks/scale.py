"""A chain's month in one window, 300 store models beside it, and a run long enough to need rebuilds.

Each case runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import multiprocessing
import resource
import sys
from statistics import fmean, median

import numpy as np
import polars as pl

import basketstream as bs
from basketstream.events.batch import Events
from basketstream.pipeline import Pipeline
from benchmarks.chain import Chain
from benchmarks.mining import timed
from benchmarks.peers import remine
from benchmarks.workloads import CONFIDENCE, MAX_LENGTH

SLIDE = 10_000
RULES_ALONE = {"related": 0, "recent": 0}


def peak_gigabytes():
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def describe(times):
    return (
        f"{fmean(times) * 1e3:,.1f} ms a slide (mean of {len(times)}; "
        f"median {median(times) * 1e3:,.1f}, slowest {max(times) * 1e3:,.0f})"
    )


def month(window=10_000_000, slides=500):
    chain, miner = Chain(), bs.Miner(window=window, slide=SLIDE, min_count=200, max_length=3, **RULES_ALONE)
    times = [timed(miner.push, chain.rows(SLIDE))[0] for _ in range(window // SLIDE + slides)]
    filling, sliding = times[:-slides], times[-slides:]
    print(
        f"{window:,} baskets, {len(miner.rules):,} rules: filled in {sum(filling):.0f} s, "
        f"then {describe(sliding)}"
    )
    print(f"  peak memory {peak_gigabytes():.2f} GB")


def long_run(window=100_000, slides=1000):
    options = {"min_count": 10, "min_confidence": CONFIDENCE, "max_length": MAX_LENGTH}
    chain, miner = Chain(), bs.Miner(window=window, slide=window // 100, **options, **RULES_ALONE)
    rows = chain.rows(window + slides * window // 100)
    miner.push(rows[:window])
    times = [
        timed(miner.push, rows[at : at + window // 100])[0] for at in range(window, len(rows), window // 100)
    ]
    return len(miner.rules), times, rows[-window:]


def as_events(baskets, stores):
    return [
        {"store": store, "items": list(items)}
        for store, items in zip(stores, baskets.to_tuples(), strict=True)
    ]


def as_frame(baskets, stores):
    return pl.DataFrame({"store": stores.tolist(), "items": baskets.to_polars()})


def as_numbers(baskets, stores):
    return Events(baskets, segments=stores)


# What `bs.Miner` takes with segments, and then the pipeline alone, which users cannot call.
FORMS = {"events as dicts": as_events, "a frame": as_frame, "items already numbered": as_numbers}


def stores(form, segment_by, window=3_000_000, slide=30_000, slides=50):
    """Mean slide, peak memory and each model's rules. Stores differ in size by a factor of three."""
    options = {"min_support": 0.002, "min_confidence": CONFIDENCE, "max_length": 3, "segment_by": segment_by}
    miner = bs.Miner(window=window, slide=slide, **options, **RULES_ALONE)
    chain, rng, pipeline = Chain(), np.random.default_rng(2), Pipeline(miner.options)
    names, sizes = np.array([str(store) for store in range(300)], object), np.linspace(1, 3, 300)

    def push(baskets):
        if form is not as_numbers:
            return [update.rules for update in miner.push(baskets)]
        pipeline.push(baskets)
        return [update.rules for update in pipeline.advance()]

    outcomes = [
        timed(push, form(chain.baskets(slide), rng.choice(names, slide, p=sizes / sizes.sum())))
        for _ in range(window // slide + slides)
    ]
    return fmean(seconds for seconds, _ in outcomes[-slides:]), peak_gigabytes(), outcomes[-1][1]


def compare_stores(name, form):
    time, memory, (rules,) = apart(stores, form, None)
    time_with, memory_with, each = apart(stores, form, "store")
    print(f"`all` alone from {name}, {rules:,} rules: {time * 1e3:,.0f} ms a slide, {memory:.2f} GB")
    print(
        f"  with {len(each) - 1} stores of {min(each):,} rules or more, {sum(each):,} in all: "
        f"{time_with * 1e3:,.0f} ms ({time_with / time:.1f}x), "
        f"{memory_with:.2f} GB ({memory_with / memory:.1f}x)"
    )


def apart(work, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["month", "stores", "long"])
    only = parser.parse_args().only
    if only in (None, "long"):
        rules, times, window = apart(long_run)
        peer, _ = remine("pyfim", window, 10)
        print(f"Ten turnovers of 100,000 baskets, {rules:,} rules: {describe(times)}")
        print(
            f"  pyfim {peer * 1e3:,.0f} ms: {peer / fmean(times):.0f}x the mean, "
            f"{peer / max(times):.1f}x the slowest"
        )
    if only in (None, "stores"):
        for name, form in FORMS.items():
            compare_stores(name, form)
    if only in (None, "month"):
        apart(month)


if __name__ == "__main__":
    main()
