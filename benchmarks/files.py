"""Time reading each file format and writing rules in each output format, at one size and ten times that.

    python -m benchmarks.files [--baskets 100000] [--rules 1000000]

A growth near 10 is linear. The files are seeded and synthetic, and each must read back to the same size.
"""

import argparse
import gzip
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from basketstream.cli.results import ResultOptions, write_results
from basketstream.columns.items import ItemLists, offsets_of
from basketstream.columns.rules import Rules
from basketstream.options.files import FileOptions
from basketstream.sources import read

ITEMS = 50_000
ONEHOT_ITEMS = 100
SHEET_SHARE = 10  # a sheet ends at about a million rows, so it gets a tenth of the baskets


def receipts(count: int) -> pl.DataFrame:
    """Baskets of ten items on average, with skewed popularity, one every two seconds."""
    chance = np.random.default_rng(0)
    owners = np.repeat(np.arange(count), chance.geometric(0.1, count))
    items = (ITEMS ** chance.random(len(owners))).astype(np.int64)
    lines = pl.DataFrame({"id": owners, "items": items}).unique(maintain_order=True)
    return (
        lines.group_by("id", maintain_order=True)
        .agg(pl.col("items").cast(pl.String))
        .with_columns(timestamp=pl.from_epoch(1_800_000_000 + 2 * pl.col("id")), store=pl.col("id") % 300)
    )


def files(count: int, folder: Path) -> Iterator[tuple[str, Path, int]]:
    """Each format's name, its file, and the number of purchases in it."""
    events = receipts(count)
    lines = events.explode("items").rename({"items": "item"}).with_columns(quantity=1)
    sheet = lines.filter(pl.col("id") < count // SHEET_SHARE)
    onehot = pl.DataFrame((np.random.default_rng(0).random((count, ONEHOT_ITEMS)) < 0.1).astype(np.int8))
    onehot.columns = [f"{number}-pack" for number in range(ONEHOT_ITEMS)]

    def joined(mark: str, path: Path) -> None:
        path.write_text("\n".join(events["items"].list.join(mark)))

    def zipped(path: Path) -> None:
        path.write_bytes(gzip.compress(lines.write_csv().encode(), 1))

    writers: dict[str, tuple[Callable[[Path], object], int]] = {
        "baskets.csv": (partial(joined, ","), len(lines)),
        "baskets.dat": (partial(joined, " "), len(lines)),
        "lines.csv": (lines.write_csv, len(lines)),
        "quoted-lines.csv": (partial(lines.write_csv, quote_style="always"), len(lines)),
        "day-first-lines.csv": (partial(lines.write_csv, datetime_format="%d/%m/%Y %H:%M:%S"), len(lines)),
        "lines.csv.gz": (zipped, len(lines)),
        "lines.parquet": (lines.write_parquet, len(lines)),
        "lines.xlsx": (sheet.write_excel, len(sheet)),
        "onehot.csv": (onehot.write_csv, onehot.sum_horizontal().cast(pl.Int64).sum()),
        "events.jsonl": (events.write_ndjson, len(lines)),
    }
    for name, (write, purchases) in writers.items():
        write(folder / name)
        yield name, folder / name, purchases
        (folder / name).unlink()


def time_reading(count: int) -> dict[str, tuple[int, float]]:
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, path, purchases in files(count, Path(folder)):
            start = time.perf_counter()
            events = read(path, FileOptions(), timed=True)
            found[f"read {name}"] = purchases, time.perf_counter() - start
            assert len(events.baskets.items) == purchases, name
    return found


def random_rules(count: int) -> Rules:
    chance = np.random.default_rng(0)
    names = [f"product {number}" for number in range(ITEMS)]
    left, right = (
        ItemLists(offsets_of(lengths), chance.integers(ITEMS, size=lengths.sum(), dtype=np.int32), names)
        for lengths in (chance.integers(1, 4, count), np.ones(count, np.int64))
    )
    joint = chance.integers(5, 100, count)
    sides = (joint + chance.integers(0, 2000, count) for _ in range(2))
    return Rules(left, right, np.zeros(count, np.bool_), joint, *sides, np.full(count, 10**6))


def time_writing(count: int) -> dict[str, tuple[int, float]]:
    """From unsorted columns to the last byte, as `mine` does it."""
    found = {}
    for format in ("jsonl", "csv", "table"):
        rules = random_rules(count)
        with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
            start = time.perf_counter()
            write_results([rules.to_polars()], ResultOptions(format=format))
            found[f"write {format}"] = count, time.perf_counter() - start
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--baskets", type=int, default=100_000)
    parser.add_argument("--rules", type=int, default=1_000_000)
    sizes = parser.parse_args()
    print(f"{'job':<26}{'lines or rules':>16}{'seconds':>10}{'at 10x':>10}{'growth':>8}")
    for measure, size in ((time_reading, sizes.baskets), (time_writing, sizes.rules)):
        measure(1000)  # imports, and Polars' first calls
        usual, larger = measure(size), measure(10 * size)
        for job, (units, seconds) in usual.items():
            more = larger[job][1]
            print(f"{job:<26}{units:>16,}{seconds:>10.2f}{more:>10.2f}{more / seconds:>8.1f}", flush=True)


if __name__ == "__main__":
    main()
