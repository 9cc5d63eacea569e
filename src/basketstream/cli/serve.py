"""`basketstream serve`."""

import signal
import sys
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from basketstream.cli.messages import say
from basketstream.extras import require
from basketstream.options.connection import ConnectionOptions
from basketstream.options.serving import ProductOptions, ServerOptions

if TYPE_CHECKING:
    from basketstream.serving.model_views import Table
    from basketstream.serving.server import Server


class ServeOptions(ServerOptions, ProductOptions, ConnectionOptions):
    pass


def serve(options: ServeOptions) -> None:
    """Serve the published rules and related items: an HTTP API and a live page."""
    require("serve", "serving")
    from basketstream.broker import MissingTopicError
    from basketstream.serving.rule_table import NotLoadedError, RuleTable
    from basketstream.serving.server import Server

    with closing(Server(options)) as server, closing(RuleTable(options)) as table:
        try:
            with suppress(NotLoadedError):  # a long load shows in /readyz
                table.wait(timeout=15)
        except MissingTopicError as error:
            say(f"waiting, because {error}")
        serve_until_stopped(server, table)


def serve_until_stopped(server: "Server", table: "Table") -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    say(f"Serving on {server.url} until Ctrl-C")
    server.run(table)
