"""Runs the API on a port."""

import socket
from collections.abc import Awaitable, Callable
from ipaddress import ip_address

import uvicorn
from fastapi import Request, Response
from fastapi.responses import JSONResponse

from basketstream.errors import BasketstreamError
from basketstream.options.serving import ServerOptions
from basketstream.serving.api import app_for
from basketstream.serving.model_views import Table

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Server:
    """Takes the port at once, so that a busy one is reported before any other work."""

    def __init__(self, options: ServerOptions) -> None:
        host, port = options.host, options.port
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            cause = (error.strerror or str(error)).partition(" (while")[0]
            raise BasketstreamError(f"cannot listen on {host}:{port}: {cause}; change host or port") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = self._socket.getsockname()[:2]
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        # A web page elsewhere can point its own name at this machine, and so read what listens on loopback.
        checked = ip_address(address).is_loopback or options.allow_host
        names = {"localhost", "127.0.0.1", "::1", address, host, *options.allow_host}
        self._names = {name.lower() for name in names} if checked else None
        # No access log: the addresses hold customers' carts.
        config = uvicorn.Config(
            "",
            lifespan="off",  # the app has none, and a second Ctrl-C would show its traceback
            log_level="warning",
            access_log=False,
            timeout_graceful_shutdown=5,
            h11_max_incomplete_event_size=2**20,
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self, table: Table) -> None:
        """Until SIGINT, SIGTERM or `stop`."""
        self._uvicorn.config.app = app = app_for(table)
        app.middleware("http")(self._guard)
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    def close(self) -> None:
        self._socket.close()

    async def _guard(self, request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        if self._names and request.url.hostname not in self._names:
            return JSONResponse({"detail": "this host name is not allowed; see allow_host"}, 400)
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response
