"""`basketstream.spark` against Spark's own FPGrowth, and on ten times the baskets with small executors.

Each side reads the same Parquet files and writes its rules as Parquet, on two executors of one core each.
"""

import argparse
import os
import threading
import time
from contextlib import suppress
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl
import psutil
from polars.testing import assert_frame_equal
from py4j.protocol import Py4JJavaError
from pyspark.ml.fpm import FPGrowth

import basketstream as bs
from basketstream import spark
from benchmarks.chain import Chain
from benchmarks.datasets import journey_baskets, public_baskets
from benchmarks.scale import apart
from tests.spark.cluster import cluster

BASKETS, FILES = 2_000_000, 8
MIN_COUNT, MIN_CONFIDENCE = 250, 0.3
SAMPLE, SAMPLE_COUNT = 20_000, 20  # for warming up


def repeated(baskets):
    """Whole copies of real baskets, shuffled, up to two million or more."""
    if not baskets:
        raise SystemExit("put retail.dat in the folder that BASKET_DATA names")
    frame = pl.DataFrame({"items": baskets})
    return pl.concat([frame] * ceil(BASKETS / len(frame))).sample(fraction=1, shuffle=True, seed=1)


def chain():
    baskets = Chain()
    return pl.DataFrame(
        {"items": pl.concat(baskets.baskets(10_000).as_sets().to_polars() for _ in range(200))}
    )


DATA = {
    "chain": chain,
    "journey": lambda: repeated(journey_baskets()),
    "retail": lambda: repeated(public_baskets("retail.dat")),
}


def write(name, folder):
    """Returns how many baskets there are, and their bytes in Arrow."""
    frame = DATA[name]()
    for number, part in enumerate(frame.iter_slices(ceil(len(frame) / FILES))):
        part.write_parquet(folder / name / f"{number}.parquet", mkdir=True)
    frame.head(SAMPLE).write_parquet(folder / f"{name}-sample" / "0.parquet", mkdir=True)
    items = frame["items"].explode()
    return len(frame), items.str.len_bytes().sum() + 4 * (len(items) + len(frame))


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # of the driver, the executors and their Python workers
    largest_python: int  # bytes
    load: float

    def against(self, other):
        return f"{self.seconds / other.seconds:.1f}x, and {self.cpu_seconds / other.cpu_seconds:.1f}x in CPU"

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU (load {self.load:.1f})"


def cost_of(work, *arguments):
    """Processes are polled, since Spark's Python workers end without their time reaching a parent."""
    cpu, peaks, done = {}, [0], threading.Event()

    def poll():
        for process in [me := psutil.Process(), *me.children(recursive=True)]:
            with suppress(psutil.Error):
                cpu[process] = sum(process.cpu_times()[:2])
                if "pyspark.daemon" in process.cmdline():
                    peaks.append(process.memory_info().rss)
        return sum(cpu.values())

    def watch():
        while not done.wait(1):
            poll()

    cpu_before, started = poll(), time.monotonic()
    (watcher := threading.Thread(target=watch, daemon=True)).start()
    work(*arguments)
    seconds = time.monotonic() - started
    done.set()
    watcher.join()
    return Cost(seconds, poll() - cpu_before, max(peaks), os.getloadavg()[0])


def ours(session, baskets, min_count=MIN_COUNT):
    frame = session.read.parquet(str(baskets))
    rules = spark.mine(frame, min_count=min_count, min_confidence=MIN_CONFIDENCE, max_length=0)
    rules.write.parquet(f"{baskets}.ours")
    rules.unpersist()


def fpgrowth(session, baskets, size, min_count=MIN_COUNT):
    """Its itemsets are cached, or it would mine them twice. More partitions make its first stage slower."""
    miner = FPGrowth(minSupport=(min_count - 0.5) / size, minConfidence=MIN_CONFIDENCE)
    model = miner.fit(session.read.parquet(str(baskets)))
    itemsets = model.freqItemsets.persist()
    model.associationRules.write.parquet(f"{baskets}.fpgrowth")
    itemsets.unpersist()


def finishes(session, seconds, work, *arguments):
    (timer := threading.Timer(seconds or threading.TIMEOUT_MAX, session.sparkContext.cancelAllJobs)).start()
    try:
        work(session, *arguments)
        return True
    except Py4JJavaError as error:
        if "cancelled" not in str(error):
            raise
        return False
    finally:
        timer.cancel()


def assert_same(rules, others):
    """Each is a frame, or a folder of Parquet files."""

    def in_order(one):
        sides = pl.col("antecedent", "consequent").list.sort().list.join(" ")
        frame = one if isinstance(one, pl.DataFrame) else pl.read_parquet(f"{one}/*.parquet")
        return frame.select(sides, "support", "confidence", "lift").sort("antecedent", "consequent")

    rules = in_order(rules)
    assert len(rules)
    assert_frame_equal(rules, in_order(others), rel_tol=1e-12, abs_tol=0)
    return len(rules)


def against_fpgrowth(folder, names, patience):
    sizes, ratios = {name: write(name, folder)[0] for name in names}, []
    with cluster(2, 4096, {}) as session:
        for sample in (folder / f"{name}-sample" for name in names):
            fpgrowth(session, sample, SAMPLE, SAMPLE_COUNT)
            ours(session, sample, SAMPLE_COUNT)
            print(f"{sample.name}: the same {assert_same(f'{sample}.ours', f'{sample}.fpgrowth'):,} rules")
        costs = {name: cost_of(ours, session, folder / name) for name in names}
        for name, cost in costs.items():
            baskets, finished = folder / name, []
            options = {"min_count": MIN_COUNT, "min_confidence": MIN_CONFIDENCE, "max_length": 0}
            mined = bs.mine(pl.read_parquet(f"{baskets}/*.parquet"), **options).to_polars()
            rules = assert_same(f"{baskets}.ours", mined)
            print(f"{name}, {sizes[name]:,} baskets, the {rules:,} rules of bs.mine: {cost}", flush=True)
            job = session, patience and patience * cost.seconds, fpgrowth, baskets, sizes[name]
            theirs = cost_of(lambda finished=finished, job=job: finished.append(finishes(*job)))
            if all(finished):
                assert_same(f"{baskets}.ours", f"{baskets}.fpgrowth")
            ratios.append(theirs.seconds / cost.seconds)
            outcome = "the same rules" if all(finished) else "stopped, unfinished"
            print(f"  FPGrowth {theirs}: {outcome}; {theirs.against(cost)}", flush=True)
    return min(ratios) >= 5


def ten_times(folder, megabytes=512):
    """The large input is the small one ten times over, so at the same support it has the same rules."""
    size, nbytes = write("chain", folder)
    (folder / "large").mkdir()
    for file in list((folder / "chain").iterdir()):
        for copy in range(10):
            (folder / "large" / f"{copy}-{file.name}").hardlink_to(file)
    costs = []
    with cluster(2, megabytes, {}) as session:
        ours(session, folder / "chain-sample", SAMPLE_COUNT)
        for name, copies in ("chain", 1), ("large", 10):
            costs.append(cost := cost_of(ours, session, folder / name, copies * MIN_COUNT))
            print(f"{copies * size:,} baskets, {copies * nbytes / 2**20:,.0f} MiB in Arrow: {cost}")
            print(
                f"  heaps of {megabytes} MiB, Python workers of up to {cost.largest_python / 2**20:,.0f}",
                flush=True,
            )
    assert_same(folder / "chain.ours", folder / "large.ours")
    small, large = costs
    print(f"The same rules; {large.against(small)}")
    return large.seconds <= 12 * small.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*DATA, "scale"], default=[*DATA, "scale"])
    parser.add_argument("--patience", type=float, help="stop FPGrowth after so many times our time")
    only, patience, met = *vars(parser.parse_args()).values(), []
    if names := [name for name in only if name in DATA]:
        with TemporaryDirectory() as folder:
            met.append(apart(against_fpgrowth, Path(folder), names, patience))
    if "scale" in only:
        with TemporaryDirectory() as folder:
            met.append(apart(ten_times, Path(folder)))
    raise SystemExit(
        0 if all(met) else "missed: 5 times FPGrowth, or ten times the baskets in 12 times as long"
    )


if __name__ == "__main__":
    main()
