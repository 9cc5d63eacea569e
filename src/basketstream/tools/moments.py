"""Times as `--since` and `--until` take them."""

import time
from contextlib import suppress

import polars as pl
from pydantic import TypeAdapter

from basketstream.errors import OptionError
from basketstream.events.times import parse_times
from basketstream.options.mapping import TimeOptions
from basketstream.options.windows import Duration, micros


def moment(flag: str, text: str, options: TimeOptions) -> int:
    """A time, an age or `start`, in microseconds since the epoch."""
    if text == "start":
        return 0
    if len(text) >= len("20270131") or not text.isdecimal():  # 28 is a slip for 28d, and no second of 1970
        with suppress(ValueError):
            return time.time_ns() // 1000 - micros(TypeAdapter(Duration).validate_python(text))
        if (parsed := parse_times(pl.Series([text]), options)[0]) is not None:
            return int(parsed)
    raise OptionError(
        f"{flag}: give a time such as 2027-01-31 or 2027-01-31T09:15:00Z, an age such as 28d, or start"
    )
