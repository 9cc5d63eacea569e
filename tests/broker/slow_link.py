"""A link of limited speed to the tests' broker."""

import socket
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Direction:
    """All connections share its speed."""

    def __init__(self, bytes_a_second):
        self.bytes_a_second, self.carried, self._turn = bytes_a_second, 0, threading.Lock()

    def carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(16_384):
                with self._turn:
                    self.carried += len(data)
                    time.sleep(len(data) / self.bytes_a_second)
                sink.sendall(data)
        hang_up(sink)


def hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def slow_link(broker, bytes_a_second):
    """Gives the address to bootstrap from, and each way. It stands where the astray listener points."""
    up, down = Direction(bytes_a_second), Direction(bytes_a_second)

    class Relay(BaseRequestHandler):
        def handle(self):
            stack.callback(hang_up, self.request)
            with socket.create_connection(broker.astray.split(":")) as far:
                threading.Thread(target=down.carry, args=(far, self.request), daemon=True).start()
                up.carry(self.request, far)

    class Server(ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True

    with ExitStack() as stack:
        server = stack.enter_context(Server(("127.0.0.1", broker.astray_port), Relay))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        stack.callback(server.shutdown)
        yield f"127.0.0.1:{broker.astray_port}", up, down
