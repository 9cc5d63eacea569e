"""What `compare` reports for each week against the week before: in real time, and with the times shuffled.

    python -m benchmarks.compare

Shuffled, nothing differs but by chance. Then it times whole files, from reading to the result.
"""

import itertools
import logging
import time
from collections.abc import Iterator

import polars as pl

import basketstream as bs
from benchmarks.datasets import journey_file, journey_receipts, public_file


def weekly_reports(receipts: pl.DataFrame) -> tuple[int, int]:
    """The numbers of items and of pairs, summed over the weeks."""
    weeks = (
        receipts.with_columns(week=pl.col("timestamp").dt.truncate("1w")).sort("week").partition_by("week")
    )
    found = [bs.compare(a.select("items"), b.select("items")) for a, b in itertools.pairwise(weeks)]
    return sum(len(one.items) for one in found), sum(len(one.pairs) for one in found)


def datasets() -> Iterator[tuple[str, pl.DataFrame, object, dict[str, object]]]:
    """Each one's name, its receipts, its file, and the options for its largest job."""
    if path := public_file("online-retail.parquet"):
        lines = pl.read_parquet(path).filter(pl.col("Quantity") > 0)
        receipts = lines.group_by("InvoiceNo").agg(timestamp=pl.min("InvoiceDate"), items="StockCode")
        yield "Online Retail", receipts.sort("InvoiceNo"), path, {"segment": "Country=Germany"}
    receipts = journey_receipts().filter(pl.col("items").list.len() > 0)
    options = {"segment": "store=367", "catalog": journey_file("products")}
    yield "Complete Journey", receipts, journey_file("transactions"), options


def main() -> None:
    logging.disable(logging.WARNING)
    for name, receipts, path, options in datasets():
        shuffled = receipts.with_columns(pl.col("timestamp").shuffle(seed=0))
        print(f"{name}: items and pairs {weekly_reports(receipts)}, shuffled {weekly_reports(shuffled)}")
        for job, given in ("the last week", {}), ("a segment against the rest", options):
            start = time.perf_counter()
            bs.compare(path, **given)
            print(f"  {job}: {time.perf_counter() - start:.1f} s", flush=True)


if __name__ == "__main__":
    main()
