"""Runs the API on a port."""

import socket
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

import uvicorn
from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from basketstream.errors import BasketstreamError
from basketstream.options.serving import ServerOptions
from basketstream.serving.api import app_for
from basketstream.serving.model_views import Table

LARGEST_HEAD, LARGEST_BODY = 2**20, 8 * 2**20
_HEADERS = {
    b"content-security-policy": b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    b"x-content-type-options": b"nosniff",
    b"cache-control": b"no-cache",
}


class _Protocol(HttpToolsProtocol):
    """By itself, httptools refuses a cart of over 64 KiB in the address, and takes headers without end."""

    _unread = 0  # bytes received since the last headers, or piece of a body, were complete

    def data_received(self, data: bytes | memoryview) -> None:
        self._unread += len(data)
        super().data_received(data)
        if self._unread > LARGEST_HEAD and not self.transport.is_closing():
            self.send_400_response(f"a request's address and headers may have at most {LARGEST_HEAD:,} bytes")

    def on_headers_complete(self) -> None:
        self._unread = 0
        self.url, _, query = self.url.partition(b"?")
        super().on_headers_complete()
        self.scope["query_string"] = query

    def on_body(self, body: bytes) -> None:
        self._unread = 0
        super().on_body(body)


@lru_cache(64)
def _hostname(host: bytes) -> str | None:
    try:
        return urlsplit(f"//{host.decode('latin-1')}").hostname
    except ValueError:
        return None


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
            http=_Protocol,
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self, table: Table) -> None:
        """Until SIGINT, SIGTERM or `stop`."""
        self._uvicorn.config.app = app = app_for(table)
        app.add_middleware(self._guarding)
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    def close(self) -> None:
        self._socket.close()

    def _guarding(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            size = 0

            async def limit_body() -> Message:
                nonlocal size
                size += len((message := await receive()).get("body", b""))
                if size > LARGEST_BODY:
                    raise HTTPException(413, f"a request may have at most {LARGEST_BODY:,} bytes")
                return message

            async def add_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    message["headers"] = [*message["headers"], *_HEADERS.items()]
                await send(message)

            host = dict(scope["headers"]).get(b"host", b"localhost")
            if self._names and _hostname(host) not in self._names:
                refusal = JSONResponse({"detail": "this host name is not allowed; see allow_host"}, 400)
                await refusal(scope, receive, send)
            else:
                await app(scope, limit_body, add_headers)

        return guarded
