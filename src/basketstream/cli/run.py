"""`run` and `rebuild`."""

import time
from typing import Annotated

import typer

from basketstream.cli.messages import say
from basketstream.errors import OptionError
from basketstream.options.daemon import RunOptions
from basketstream.options.windows import spell


def run(options: RunOptions) -> None:
    """Read baskets from Kafka, and publish the rules that change."""
    from basketstream.daemon.process import run_daemon

    run_daemon(options)


def rebuild(
    since: Annotated[
        str,
        typer.Option(metavar="TIME", help="When the events reached Kafka: a time, an age (28d) or `start`."),
    ],
    options: RunOptions,
) -> None:
    """Make `run` read the input again from a given time.

    It drops the stored window. Stop every instance first, and give the settings that `run` will have.
    """
    from basketstream.daemon import rebuild
    from basketstream.tools.moments import moment

    since_ms = max(moment("since", since, options) // 1000, 0)
    if since_ms > time.time() * 1000:
        raise OptionError(f"since: {since} is still to come, so the whole input would be passed over")
    records = rebuild.rebuild(options, since_ms)
    window, slide = map(spell, options.spans)
    say(f"The window is now {window} by {slide}, and empty.")
    say(f"`basketstream run` with the same settings will read {records:,} records again, then go on.")
    say("The published rules stand until it has caught up.")
