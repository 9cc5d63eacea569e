"""What each mining option costs, in a mine and in a 1% slide, at one size and ten times that."""

from statistics import fmean

import basketstream as bs
from benchmarks.chain import Chain
from benchmarks.mining import print_row, timed

CASES = [
    {},
    {"max_consequent": 0},
    {"ignore": ["sku-0"]},
    {"never_recommend": ["sku-0"]},
    {"min_lift": 2, "min_interest": 0.1},
    {"compact": "closed"},
    {"compact": "maximal"},
    {"max_p": 0.01, "p_adjust": "bh"},
    {"drop_redundant": True},
    {"top_k": 3},
    {"negative_interest": 0.05},
]
SLIDES = 10


def measure(rows, window, options):
    options = {"min_count": 50, "min_confidence": 0.1, "max_length": 3, **options}
    slide, miner = window // 100, bs.Miner(window=window, slide=window // 100, related=0, recent=0, **options)
    mine, rules = timed(bs.mine, rows[:window], **options)
    miner.push(rows[:window])
    starts = range(window, window + SLIDES * slide, slide)
    return len(rules), mine, fmean(timed(miner.push, rows[start : start + slide])[0] for start in starts)


def main():
    rows = Chain().rows(1_000_000 * (100 + SLIDES) // 100)
    header = [
        "options",
        *(
            f"{what}, {size}"
            for size in ("100,000", "1,000,000")
            for what in ("rules", "mine ms", "slide ms")
        ),
    ]
    print_row(header)
    print_row(["---"] * len(header))
    for options in CASES:
        measure(rows, 1000, options | {"min_count": 3})  # loads the kernels
        cells = [", ".join(f"{name}={value}" for name, value in options.items()) or "none"]
        for rules, mine, slide in (measure(rows, window, options) for window in (100_000, 1_000_000)):
            cells += [f"{rules:,}", f"{mine * 1e3:,.0f}", f"{slide * 1e3:,.1f}"]
        print_row(cells)


if __name__ == "__main__":
    main()
