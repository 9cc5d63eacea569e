"""`serve`, and the demo on the live page."""

import signal
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from basketstream.cli.messages import say
from basketstream.extras import require
from basketstream.options.connection import ConnectionOptions
from basketstream.options.windows import StreamOptions

if TYPE_CHECKING:
    from basketstream.serving.server import Server
    from basketstream.serving.table import Table

DEFAULT_PORT = 8080
# More rules and finer slides than the demo prints, since a page has room for them.
_PAGE_SETTINGS = {"window": "2d", "slide": "1h", "min_support": 0.012, "min_confidence": 0.1}
_SECONDS_A_SLIDE = 1.0
_HEAD_START = 1 / 4  # of the demo's baskets are replayed at once, so that the page opens with a history

Host = Annotated[str, typer.Option(metavar="ADDRESS", help="Listen on this address. Anyone there can read.")]
Port = Annotated[
    int, typer.Option(metavar="N", min=0, max=65_535, help="Listen on this port. 0: a free one.")
]


def serve(
    options: ConnectionOptions,
    host: Host = "127.0.0.1",
    port: Port = DEFAULT_PORT,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Answer under this host name, besides localhost. Repeat for more."),
    ] = None,
) -> None:
    """Serve the published rules: a read-only HTTP API, and a live page."""
    require("serve", "serving")
    from basketstream.broker import MissingTopicError
    from basketstream.serving.rule_table import NotLoadedError, RuleTable
    from basketstream.serving.server import Server

    with closing(Server(host, port, allow_host or ())) as server, closing(RuleTable(options)) as table:
        try:
            with suppress(NotLoadedError):  # a long load shows in /readyz
                table.wait(timeout=15)
        except MissingTopicError as error:
            say(f"waiting, because {error}")
        _run(server, table)


def serve_demo(given: Mapping[str, Any], host: str, port: int) -> None:
    require("serve", "the live page")
    from basketstream.serving.server import Server
    from basketstream.serving.table import Table
    from basketstream.sources.demo import STORY, demo_settings

    settings = demo_settings(given, _PAGE_SETTINGS)
    options = StreamOptions.checked(**{name: value for name, value in settings.items() if name != "format"})
    with closing(Server(host, port)) as server:
        say(f"{STORY}\nA slide passes each second, and the story starts again at its end.")
        table = Table()
        threading.Thread(target=_play_demo, args=(options, table), daemon=True).start()
        _run(server, table)


def _run(server: "Server", table: "Table") -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    say(f"Serving on {server.url} until Ctrl-C")
    server.run(table)


def _play_demo(options: StreamOptions, table: "Table") -> None:
    from basketstream.pipeline import Pipeline
    from basketstream.serving.table import Window
    from basketstream.sources.demo import demo_events

    events = demo_events()
    while True:
        pipeline, afresh = Pipeline(options), True
        slide: list[Window] = []
        for update in pipeline.replay(events):
            # Models come by name within a slide, so a name that is no greater begins the next.
            begins_slide = slide and update.model <= slide[-1].line.model
            if begins_slide and pipeline.tally.total() > _HEAD_START * len(events):
                table.apply(slide, afresh)
                slide, afresh = [], False
                time.sleep(_SECONDS_A_SLIDE)
            slide.append(Window.of(update))
        table.apply(slide, afresh)
        time.sleep(5 * _SECONDS_A_SLIDE)
