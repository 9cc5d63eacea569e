"""/metrics, /healthz and /readyz."""

import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from basketstream.daemon.logs import log
from basketstream.errors import BasketstreamError

Check = Callable[[], list[str]]  # gives what is wrong


@contextmanager
def listening(address: str, registry: CollectorRegistry, checks: Mapping[str, Check]) -> Iterator[None]:
    host, _, port = address.rpartition(":")

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, generate_latest(registry), CONTENT_TYPE_LATEST)
            elif path in checks:
                problems = checks[path]()
                self._answer(503 if problems else 200, "\n".join([*(problems or ["ok"]), ""]).encode())
            else:
                self._answer(404, b"try /metrics, /healthz or /readyz\n")

        def _answer(self, status: int, body: bytes, kind: str = "text/plain; charset=utf-8") -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any, **__: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: Any, **__: Any) -> None:
            log.debug("a health or metrics request failed")

    try:
        server = Server((host.strip("[]"), int(port)), Handler)
    except OSError as error:
        raise BasketstreamError(f"cannot listen on {address}: {error.strerror}; change listen") from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], name="endpoints", daemon=True).start()
        log.info("listening", address=f"{host}:{server.server_port}")
        try:
            yield
        finally:
            server.shutdown()
