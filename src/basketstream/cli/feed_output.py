"""The change feed on stdout: its own JSON lines, the same as CSV, or a table for people."""

import sys
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import chain, islice

import polars as pl

from basketstream.cli.messages import printable
from basketstream.cli.output import chosen, write_frame, write_text
from basketstream.columns.measures import USUAL
from basketstream.columns.news import News
from basketstream.columns.rules import COUNTS
from basketstream.options.output import Format
from basketstream.outputs import encoding, news
from basketstream.outputs.update import Update
from basketstream.spelling import counted

_LINES_AT_ONCE = 10_000
_RULE_WIDTH = 30
_CSV_COLUMNS = pl.Schema(
    {"type": pl.String(), "model": pl.String(), "window": pl.Int64()}
    | dict.fromkeys(("antecedent", "consequent"), pl.List(pl.String))
    | {"negative": pl.Boolean()}
    | dict.fromkeys(COUNTS, pl.Int64())
    | dict.fromkeys(USUAL, pl.Float64())
    | dict.fromkeys(("start", "end"), pl.String())
    | dict.fromkeys(("rules", "added", "updated", "removed"), pl.Int64())
    | dict.fromkeys(("max_basket", "left_out"), pl.Int64())
    | {"min_counts": pl.List(pl.Int64), "over_budget": pl.Boolean()}
)
_NEWS_COLUMNS = pl.Schema(
    {"type": pl.String(), "model": pl.String(), "window": pl.Int64(), "items": pl.List(pl.String)}
    | dict.fromkeys(("recent_count", "recent_baskets", "earlier_count", "earlier_baskets"), pl.Int64())
    | dict.fromkeys(("expected", "p_value"), pl.Float64())
    | {"direction": pl.String(), "first_window": pl.Int64()}
    | dict.fromkeys(("began", "told", "ended"), pl.String())
    | {"lasting": pl.Boolean()}
)


class FeedPrinter:
    """Writes each window at once to a terminal, and some thousands of lines at a time to a file."""

    def __init__(self, format: Format | None, only_news: bool = False) -> None:
        self._only_news, self._columns = only_news, _NEWS_COLUMNS if only_news else _CSV_COLUMNS
        self._format = chosen(format)
        self._at_once = 1 if sys.stdout.isatty() else _LINES_AT_ONCE
        self._lines: list[str] = []
        self._header = True

    def add(self, update: Update, label: Callable[[str], str] = str) -> None:
        """`label` says how a table shows an item."""
        lines: Iterator[str]
        if self._format == "table":
            lines = map(printable, (_news_table if self._only_news else _table)(update, label))
        else:
            lines = map(news.line, update.news) if self._only_news else encoding.lines(update)
        while some := list(islice(lines, _LINES_AT_ONCE)):
            self._lines += some
            if len(self._lines) >= self._at_once:
                self.flush()

    def flush(self) -> None:
        text = "\n".join([*self._lines, ""])
        if self._format != "csv":
            write_text(text)
        elif text or self._header:
            frame = pl.read_ndjson(text.encode(), schema=self._columns) if text else self._columns.to_frame()
            write_frame(frame, "csv", self._header)
        self._lines, self._header = [], False


def _table(update: Update, label: Callable[[str], str]) -> Iterator[str]:
    title = f"window {update.window}" if update.model == "all" else f"{update.model}, window {update.window}"
    if update.end:
        title += f", to {_moment(update.end)} UTC"
    title += f": {counted(update.baskets, 'basket')}, {counted(update.rules, 'rule')}"
    yield title + (f", counts raised to {update.min_counts}" if update.over_budget else "")
    for sign, rules in (("+", update.added), ("~", update.updated), ("-", update.removed)):
        for rule in chain.from_iterable(rules.sorted_parts(encoding.RULES_AT_ONCE)):
            left, right = (", ".join(map(label, side)) for side in (rule.antecedent, rule.consequent))
            text = f"{left} → {'not ' * rule.negative}{right}"
            if sign != "-":
                text = (
                    f"{text:{_RULE_WIDTH}}  support {_share(rule.support):>6}"
                    f"  confidence {rule.confidence:4.0%}  lift {rule.lift:4.1f}"
                    f"  interest {rule.interest:+.2f}"
                )
            yield f"  {sign} {text}"


def _news_table(update: Update, label: Callable[[str], str]) -> Iterator[str]:
    for one in update.news:
        when = f"{_moment(one.told)} UTC" if one.told else f"window {one.window}"
        where = "" if one.model == "all" else f"{one.model}: "
        numbers = f"{counted(one.recent_count, 'basket')}, {one.expected:,.0f} expected"
        kind = "lasting" if one.lasting else one.type  # "ended" would read as back to the usual
        yield f"{when}  {kind:7}  {where}{' + '.join(map(label, one.items))}: {numbers}{_period(one)}"


def _period(story: News) -> str:
    if story.began and story.ended and not story.lasting:
        return f", from {_moment(story.began)} to {_moment(story.ended)}"
    return f", since {_moment(story.began)}" if story.began else ""


def _moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def _share(share: float) -> str:
    return f"{share:.1%}" if share >= 0.01 else f"{100 * share:.2g}%"
