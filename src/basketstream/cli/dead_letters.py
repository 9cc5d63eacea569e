"""`dead-letters` and `retry`."""

from collections import Counter, deque
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import typer
from pydantic import Field

from basketstream.cli.messages import say
from basketstream.errors import OptionError
from basketstream.options.connection import ConnectionOptions
from basketstream.options.output import OutputOptions

Reasons = Annotated[
    list[str] | None,
    typer.Option(metavar="TEXT", help="Only dead letters with this reason. Repeat for more."),
]
_TABLE_EVENT = 80  # characters
_TABLE_ROWS = 50


class DeadLetterOptions(ConnectionOptions, OutputOptions):
    last: int | None = Field(
        None, ge=0, description=f"Print only the newest so many. Default: all, or {_TABLE_ROWS} in a table."
    )


def dead_letters(options: DeadLetterOptions, reason: Reasons = None) -> None:
    """List the events that the daemon refused, and why."""
    from basketstream.cli.output import chosen, write_rows
    from basketstream.tools.dead_letters import listed

    table = chosen(options.format) == "table"
    counts: Counter[str] = Counter()
    last = _TABLE_ROWS if table and options.last is None else options.last
    rows: deque[dict[str, Any]] = deque(maxlen=last)
    for letter, retried in listed(options, _known(reason)):
        row = _row(letter, retried, _TABLE_EVENT if table else None)
        counts[row["reason"]] += 1
        rows.append(row)
        if rows.maxlen is None and len(rows) == 10_000:
            write_rows(rows, options.format, header=counts.total() == len(rows))
            rows.clear()
    write_rows(rows, options.format, header=rows.maxlen is not None or counts.total() == len(rows))
    reasons = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
    say(f"Dead letters: {reasons or 'none'}.")


def retry(options: ConnectionOptions, reason: Reasons = None) -> None:
    """Send dead letters through the daemon again.

    Mend their cause first. Each is sent once, however often this runs.
    """
    from basketstream.tools import dead_letters

    outcomes = dead_letters.retry(options, _known(reason))
    say(f"Sent {outcomes['sent']:,} dead letters to {options.name}.retry.")
    if outcomes["retried"]:
        say(f"{outcomes['retried']:,} had been retried before.")
    if outcomes["truncated"]:
        say(f"{outcomes['truncated']:,} were cut short, and cannot be sent.")


def _known(reasons: list[str] | None) -> list[str]:
    from basketstream.events.reading import Reason

    if unknown := set(reasons or ()) - set(Reason):
        raise OptionError(f"reason: {min(unknown)!r} is not one of {', '.join(Reason)}")
    return reasons or []


def _row(letter: Any, retried: bool, width: int | None) -> dict[str, Any]:
    from basketstream.events.dead_letters import headers_of

    headers = headers_of(letter)
    refused = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=letter.timestamp)
    return {
        "refused_at": f"{refused:%Y-%m-%dT%H:%M:%SZ}",
        "reason": headers.get("reason", ""),
        "topic": headers.get("topic"),
        **{
            name: int(headers[name]) if headers.get(name, "").isdecimal() else None
            for name in ("partition", "offset")
        },
        "retried": retried,
        "truncated": "truncated" in headers,
        "detail": headers.get("detail"),
        "event": (letter.value or b"").decode(errors="backslashreplace")[:width],
    }
