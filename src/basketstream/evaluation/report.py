"""A backtest as rows, as sentences and as a picture."""

from pathlib import Path
from typing import Any

import numpy as np

from basketstream.evaluation.backtest import WITH_HISTORY, Backtest
from basketstream.evaluation.scores import Estimate
from basketstream.related.miner import BEST_SELLERS

_STRETCHES = 12


def rows(result: Backtest) -> list[dict[str, Any]]:
    def columns(name: str, estimate: Estimate) -> dict[str, float]:
        return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}

    return [
        {"method": name, "carts": len(score.hits)}
        | columns("hit_rate", score.hit_rate)
        | columns("coverage", score.coverage)
        | {"items": len(score.suggested), "tail_hit_rate": score.tail_hit_rate}
        | {"listed": result.listed / max(result.products, 1) if name == "rules" else None}
        for name, score in result.scores.items()
    ]


def verdicts(result: Backtest) -> list[str]:
    """How the fresh rules compare with each other recommender, on the same carts."""
    said = []
    for name in filter(result.scores.__contains__, ("popularity", "item-kNN", "favourites", *result.stale)):
        ours = WITH_HISTORY if name == "favourites" else "rules"
        gain = result.scores[ours].gain_over(result.scores[name])
        interval = f"{100 * gain.low:+.2f} to {100 * gain.high:+.2f}"
        points = f"{100 * gain.value:+.2f} points, 95% interval {interval}"
        if name in result.stale:
            verdict = "Freshness helps" if gain.low > 0 else "Freshness does not measurably help"
            said.append(f"{verdict} against rules refreshed {name.removeprefix('rules, ')} ({points}).")
        else:
            verdict = "beat" if gain.low > 0 else "lose to" if gain.high < 0 else "cannot be told from"
            said.append(f"The {ours} {verdict} {name} ({points}).")
    return [
        *said,
        f"Of the {result.products:,} products in the last window, {result.listed:,} have a list that goes "
        f"beyond the {BEST_SELLERS} best sellers.",
    ]


def plot(result: Backtest, k: int, path: Path) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(10, 3.4), layout="constrained")
    overall, over_time = figure.subplots(1, 2, width_ratios=[2, 3])
    colours = {"rules": "#3b5bdb", "item-kNN": "#c8491c", "popularity": "#808796"}
    colours |= {WITH_HISTORY: "#1b2f8a", "favourites": "#e0a030"}
    colours |= zip(result.stale, ("#8ea4ff", "#4cb3a5"), strict=False)
    stretches = np.array_split(np.arange(len(result.places)), min(_STRETCHES, len(result.places)))
    middles = np.array([result.places[stretch[len(stretch) // 2]] for stretch in stretches])
    for name, score in result.scores.items():
        value, low, high = score.hit_rate
        error = [[max(value - low, 0)], [max(high - value, 0)]]
        overall.bar_label(
            overall.barh(name, value, 0.6, xerr=error, color=colours[name]), fmt="{:.1%}", padding=4
        )
        hits = np.array(score.hits)
        over_time.plot(
            middles.astype("datetime64[us]") if result.by_time else middles,
            [hits[stretch].mean() for stretch in stretches],
            color=colours[name],
            linewidth=2.5 if name == "rules" else 1.2,
        )
    overall.set_title(f"Hit rate at {k}, with 95% intervals", loc="left")
    overall.invert_yaxis()
    overall.margins(x=0.2)
    overall.xaxis.set_major_formatter(PercentFormatter(1))
    over_time.set_title("Through the history", loc="left")
    over_time.set_ylim(bottom=0)
    over_time.yaxis.set_major_formatter(PercentFormatter(1))
    if result.by_time:
        over_time.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
    else:
        over_time.set_xlabel("baskets")
    for axes in (overall, over_time):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
