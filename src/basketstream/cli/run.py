"""`run` and `rebuild`."""

import time
from typing import Annotated

import typer

from basketstream.cli.messages import say
from basketstream.errors import OptionError
from basketstream.options.daemon import RunOptions
from basketstream.options.windows import Duration, micros


def run(options: RunOptions) -> None:
    """Read baskets from Kafka, and publish the rules that change."""
    if options.min_support is None and options.min_count is None:
        raise OptionError(
            "give min_count or min_support; `basketstream tune FILE` suggests one from a sample"
        )

    from basketstream.daemon.process import serve

    serve(options)


def rebuild(
    since: Annotated[
        str,
        typer.Option(metavar="TIME", help="When the events reached Kafka: a time, an age (28d) or `start`."),
    ],
    options: RunOptions,
) -> None:
    """Drop the daemon's window, so that `run` reads the input again from a given time."""
    from basketstream.daemon import rebuild

    events = rebuild.rebuild(options, _milliseconds(since, options))
    say(f"The window is empty. `basketstream run` will read {events:,} records again, then go on.")


def _milliseconds(since: str, options: RunOptions) -> int:
    import polars as pl
    from pydantic import TypeAdapter

    from basketstream.events.times import parse_times

    if since == "start":
        return 0
    try:
        moment = time.time_ns() // 1000 - micros(TypeAdapter(Duration).validate_python(since))
    except ValueError:
        moment = parse_times(pl.Series([since]), options)[0]
    if moment is None:
        raise OptionError("since: give a time such as 2027-01-02T09:00:00Z, an age such as 28d, or start")
    return max(int(moment) // 1000, 0)
