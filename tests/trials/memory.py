"""Settings that explode stay within the budget: `python -m tests.trials.memory [DAYS [CASE...]]`.

A daemon works through Online Retail (Chen, 2015), which the folder BASKET_DATA must hold. The cases that
flood publish a million records a day or more, so they get only the first DAYS of its year, by default 7.
"""

import re
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import polars as pl

from benchmarks.datasets import public_file
from tests.broker import Broker
from tests.daemon.harness import Shop, command

BUDGET, BESIDE_THE_BUDGET = 2 * 2**30, 400 * 10**6
DAILY = {"window": "28d", "slide": "1d"}
FLOODS = {
    "support": {"min_support": 0.01},
    "count-10": {"min_count": 10},
    "count-5": {"min_count": 5},
    "countries": {"min_support": 0.018, "segment_by": "Country", **DAILY},
    "count-20": {"min_count": 20, **DAILY},
}
CASES = {"chosen": {"segment_by": "Country"}, "orders": {"min_count": 5}} | FLOODS


def peak_of(name, options, *arguments):
    """Run a command to its end, and give its peak memory in bytes."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([*command(name, options), *arguments], stdout=log, stderr=log)
        peak = 0
        while process.poll() is None:  # its resource usage would start from this process's own peak
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak = 1024 * int(found[1])
            time.sleep(0.02)
        log.seek(0)
        assert process.returncode == 0, log.read()[-2000:]
    return peak


def sales_of(case, days):
    sales = pl.read_parquet(public_file("online-retail.parquet")).drop("StockCode")
    since_start = pl.col("InvoiceDate") - pl.col("InvoiceDate").min()
    if case == "orders":  # five equal orders of 75 items
        order = sales.filter(pl.col("Quantity") > 0).unique("Description", maintain_order=True).head(75)
        start = pl.lit(sales["InvoiceDate"].min())
        return pl.concat(order.with_columns(InvoiceNo=pl.lit(str(n)), InvoiceDate=start) for n in range(5))
    return sales.filter(since_start < timedelta(days)) if case in FLOODS else sales


def check(broker, case, days):
    options, sales = CASES[case], sales_of(case, days)
    shop = Shop(broker, partitions=3)
    with tempfile.TemporaryDirectory() as folder:
        sales.write_parquet(file := Path(folder, "sales.parquet"))
        peak_of("feed", shop.defaults | ({"segment_by": "Country"} if "segment_by" in options else {}), file)
    peak = peak_of("run", shop.defaults | options | {"until_end": True})
    lines = shop.windows()
    last = [line for line in lines if line["model"] == "all"][-1]
    records = sum(line["added"] + line["updated"] + line["removed"] for line in lines)
    print(
        f"{case} {options}: {peak / 1e6:,.0f} MB, {len(lines):,} windows, {records:,} records; at the end "
        f"{last['baskets']:,} baskets, {last['rules']:,} rules, min_counts {last['min_counts']}",
        flush=True,
    )
    assert peak < (10**9 if case == "chosen" else BUDGET + BESIDE_THE_BUDGET)
    assert last["rules"] and last["end"][:19] > sales["InvoiceDate"].max().isoformat()
    if case == "chosen":
        assert all(line["rules"] for line in lines if line["baskets"] + line["left_out"] >= 100)
    if case == "count-10":
        reader = peak_of("rules", {"bootstrap": broker.bootstrap, "name": shop.name, "limit": 1})
        print(f"  a reader loads them in {reader / 1e6:,.0f} MB", flush=True)
        assert reader < BUDGET + BESIDE_THE_BUDGET


def main(days="7", *cases):
    if not public_file("online-retail.parquet"):
        return print("SKIPPED: BASKET_DATA holds no online-retail.parquet")
    for case in cases or CASES:
        with Broker() as broker:
            check(broker, case, int(days))
    return print("PASS: within the budget, with fresh rules")


if __name__ == "__main__":
    main(*sys.argv[1:])
