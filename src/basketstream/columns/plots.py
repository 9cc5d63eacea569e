"""Charts whose labels are real product names. It loads Matplotlib, so use `listing.new_plot`."""

import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from textwrap import fill
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

BLUE, RED, GREY = "#3b5bdb", "#c8491c", "#808796"
_WIDTH, _LINE_HEIGHT = 10, 0.17  # inches
_LABEL_WIDTH = 46  # characters


class Plot(Figure):
    """A Matplotlib figure that shows in a notebook without pyplot, so that it leaves no global state."""

    def __init__(self, title: str) -> None:
        super().__init__((_WIDTH, 4), dpi=110, layout="constrained")
        self.suptitle(_literal(fill(title, 112)), x=0.01, ha="left", fontsize=11)

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()

    def bars(self, bars: Sequence[tuple[Sequence[str], float, str]], unit: str) -> Self:
        """Each has its label's lines, a value and a remark. Names wrap, and are never cut."""
        axes = self._axes()
        labels = ["\n".join(fill(line, _LABEL_WIDTH, subsequent_indent="  ") for line in b[0]) for b in bars]
        values = np.nan_to_num([value for _, value, _ in bars], posinf=0, neginf=0)
        heights = np.array([label.count("\n") + 1.8 for label in labels])  # in lines, with a gap
        middles = heights.cumsum() - heights / 2
        axes.barh(middles, values, 1.2, color=[RED if value < 0 else BLUE for value in values])
        axes.set_yticks(middles, list(map(_literal, labels)), fontsize=9)
        remarks = axes.secondary_yaxis("right")
        remarks.set_yticks(middles, [remark for *_, remark in bars], fontsize=9, color="#4a5060")
        remarks.spines[:].set_visible(False)
        for side in axes, remarks:
            side.tick_params(axis="y", length=0)
        axes.set(xlabel=unit, ylim=(max(heights.sum(), 1), 0))
        axes.grid(axis="x", color="#e4e6eb")
        self.set_figheight(1.2 + _LINE_HEIGHT * heights.sum())
        return self

    def shares(self, times: Any, lines: Mapping[str, Any], low: Any, high: Any) -> Self:
        """One or two shares over time, the first with its interval."""
        axes = self._axes()
        for (name, shares), colour in zip(lines.items(), (BLUE, GREY), strict=False):
            axes.plot(times, shares, ".-", color=colour, label=name)
        axes.fill_between(times, low, high, color=BLUE, alpha=0.15, linewidth=0, label="95% interval")
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.xaxis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        self.legend(loc="outside lower center", ncols=3, frameon=False)
        return self

    def _axes(self) -> Axes:
        axes = self.add_subplot(axisbelow=True)
        axes.spines[["top", "right"]].set_visible(False)
        return axes


def _literal(text: str) -> str:
    """Matplotlib takes what stands between two dollar signs for a formula, and copies controls into SVG."""
    return re.sub(r"[\x00-\x09\x0b-\x1f]", "\ufffd", text).replace("$", r"\$")
