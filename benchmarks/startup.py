"""Whole processes: `--help`, `mine` on Groceries, and the first run ever, which compiles the kernels."""

import os
import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.datasets import public_file
from benchmarks.mining import timed


def seconds(*arguments, cache):
    command, variables = (
        [sys.executable, "-m", "basketstream", *arguments],
        os.environ | {"NUMBA_CACHE_DIR": cache},
    )
    return timed(subprocess.run, command, env=variables, capture_output=True, check=True)[0]


def main():
    with TemporaryDirectory() as cache:
        print(f"--help: {median(seconds('--help', cache=cache) for _ in range(9)):.2f} s")
        print(f"demo, the first run ever: {seconds('demo', cache=cache):.1f} s")
        if groceries := public_file("groceries.csv"):
            mine = "mine", groceries, "--min-support", "0.001", "--min-confidence", "0.5"
            print(f"mine on Groceries: {median(seconds(*mine, cache=cache) for _ in range(9)):.2f} s")


if __name__ == "__main__":
    main()
