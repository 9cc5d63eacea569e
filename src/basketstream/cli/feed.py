"""`feed` and `backfill`: files into Kafka."""

from typing import Annotated

import typer

from basketstream.cli.messages import progress, say
from basketstream.errors import InputError, OptionError
from basketstream.options.loading import read_toml
from basketstream.options.sending import BackfillOptions, FeedFileOptions, HistoryOptions

_LIVE_RATE = 100


def feed(
    options: FeedFileOptions,
    file: Annotated[str | None, typer.Argument(metavar="FILE", help="Baskets, or - for stdin.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Send the built-in store instead of a file.")] = False,
    live: Annotated[
        bool, typer.Option("--live", help="Send the baskets as new sales made now, over and over.")
    ] = False,
) -> None:
    """Send a file's baskets to the input topic."""
    if (file is None) != demo:
        raise OptionError("give a FILE or --demo, and not both")

    from basketstream.tools import feed
    from basketstream.tools.sending import send

    with progress("reading") as doing:
        load = feed.from_demo(options, live) if file is None else feed.from_file(file, options, live)
        if live and not load.values:
            raise InputError(f"{file}: it holds no baskets")
        partitions = feed.ensure_input(options, demo)
        if live:
            say(f"Sending to {options.input} until stopped.")
        messages = load.endlessly(partitions) if live else load.messages(partitions, options.in_order)
        rate = options.rate or (_LIVE_RATE if live else None)
        sent = send(options, options.input, messages, rate, lambda sent: doing(f"sent {sent:,} events"))
    say(f"Sent {sent:,} events to {options.input}.")


def backfill(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Past baskets, with their times.")],
    options: BackfillOptions,
    since: Annotated[
        str, typer.Option(metavar="TIME", help="Leave out baskets before this time, or older than, say, 28d.")
    ] = "start",
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Leave out baskets from this on.")] = None,
) -> None:
    """Give the daemon history from files.

    What the input topic also holds counts once.
    """
    from basketstream.tools import backfill
    from basketstream.tools.moments import moment

    reading: HistoryOptions = options
    if file_config := options.file_config:
        try:
            reading = HistoryOptions.checked(**{"segment_by": options.segment_by} | read_toml(file_config))
        except OptionError as error:
            raise OptionError(f"file_config: {error}") from None
    with progress("reading") as doing:
        span = moment("since", since, reading), None if until is None else moment("until", until, reading)
        history = [backfill.history(file, reading, *span) for file in files]
        doing(f"looking for these baskets in {options.input}")
        sent = backfill.load(history, options, until is not None, lambda sent: doing(f"sent {sent:,} events"))
    say(f"Sent {sent:,} events to {options.name}.retry. `basketstream run` reads them before newer ones.")
