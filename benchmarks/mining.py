"""A slide, a mine and a tumbling window against the fastest peer's re-mine, all with the same rules."""

import argparse
import gc
import time
from pathlib import Path
from statistics import fmean, geometric_mean, median

import basketstream as bs
from benchmarks.peers import PEERS, digest, remine
from benchmarks.workloads import WORKLOADS

MEASURES = {"1% slide": 100, "0.1% slide": 300, "bs.mine": 6, "tumbling": 3}  # with the ratio aimed at


def timed(work, *arguments, **options):
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def slide_times(workload, rows, slide, slides):
    """The time of each slide after the first window, and the last window with its rules."""
    miner = bs.Miner(window=workload.window, slide=slide, related=0, recent=0, **workload.options)
    miner.push(rows[: workload.window])
    starts = range(workload.window, len(rows) - slide + 1, slide)[:slides]
    times = [timed(miner.push, rows[start : start + slide])[0] for start in starts]
    return times, rows[starts[-1] + slide - workload.window : starts[-1] + slide], miner.rules


def tumbling_time(workload, rows):
    """No data set holds two whole windows, so its first and last take turns."""
    miner = bs.Miner(window=workload.window, related=0, recent=0, **workload.options)
    times = [
        timed(miner.push, window)[0] for window in [rows[: workload.window], rows[-workload.window :]] * 4
    ]
    return fmean(times[2:])


def digest_of(rules, baskets):
    sides = rules.antecedents.to_tuples(), (right for (right,) in rules.consequents.to_tuples())
    return digest(zip(*sides, rules.count.tolist(), strict=True), baskets)


def measure(workload, rows, peers):
    one, window, slid = slide_times(workload, rows, workload.window // 100, 60)
    tenth, tenth_window, tenth_slid = slide_times(workload, rows, workload.window // 1000, 300)
    assert len(one) >= 50
    mined = bs.mine(window, **workload.options)
    expected = digest_of(mined, len(window))
    assert slid.to_polars().equals(mined.to_polars())
    assert tenth_slid.to_polars().equals(bs.mine(tenth_window, **workload.options).to_polars())
    seconds = {
        "1% slide": fmean(one),
        "0.1% slide": fmean(tenth),
        "bs.mine": fmean(timed(bs.mine, window, **workload.options)[0] for _ in range(5)),
        "tumbling": tumbling_time(workload, rows),
    }
    others = {}
    for peer in peers:
        if outcome := remine(peer, window, workload.min_count):
            others[peer], found = outcome
            assert found == expected, f"{peer} gives other rules on {workload.name}"
    ratios = {name: min(others.values()) / time for name, time in seconds.items()}
    cells = [workload.name, f"{len(mined):,}"]
    cells += [f"{others[peer] * 1e3:,.0f}" if peer in others else "gave up" for peer in peers]
    cells += [
        f"{seconds[name] * 1e3:,.{1 + (seconds[name] < 0.01)}f} ({ratios[name]:,.1f}x)" for name in MEASURES
    ]
    print_row([*cells, f"{max(one) / median(one):.1f}"])
    return ratios


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def plot(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.6), layout="constrained")
    axes = figure.subplots()
    for place, name in enumerate(["0.1% slide", "1% slide", "bs.mine"]):
        rows = [row + (place - 1) * 0.28 for row in range(len(results))]
        ratios = [ratios[name] for ratios in results.values()]
        bars = axes.barh(rows, [ratio - 1 for ratio in ratios], 0.28, left=1, label=name)
        axes.bar_label(bars, [f"{ratio:,.{int(ratio < 10)}f}x" for ratio in ratios], padding=2, fontsize=8)
    axes.set(
        xscale="log", xlabel="times faster than the fastest peer's re-mine", ylabel="data, window, min_count"
    )
    axes.set_yticks(range(len(results)), list(results))
    axes.invert_yaxis()
    axes.margins(x=0.1)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--plot", type=Path, help="write a picture of the ratios here")
    arguments = parser.parse_args()

    header = ["data, window, min_count", "rules", *arguments.peers, *MEASURES, "slowest 1% slide / median"]
    print("Milliseconds, and how many times faster than the fastest peer.\n")
    print_row(header)
    print_row(["---"] * len(header))
    results = {}
    for workload in WORKLOADS:
        if rows := workload.rows():
            gc.freeze()  # the input is not ours to collect
            results[workload.name] = measure(workload, rows, arguments.peers)
        else:
            print_row([workload.name, "not found in BASKET_DATA"])
    print()
    for name, target in MEASURES.items():
        ratios = [ratios[name] for ratios in results.values()]
        print(
            f"{name}: geometric mean {geometric_mean(ratios):.1f}x (aim {target}x), worst {min(ratios):.1f}x"
        )
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
