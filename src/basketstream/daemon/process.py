"""The daemon as a process: logs, signals, and an exit that no stuck thread can hold up."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue
from typing import TYPE_CHECKING

from basketstream.daemon.logs import log, logging_to_stderr
from basketstream.errors import BasketstreamError, OptionError
from basketstream.options.daemon import RunOptions

if TYPE_CHECKING:
    from basketstream.daemon.supervisor import Supervisor

_STOP_SECONDS = 8  # Docker kills after 10


def run_daemon(options: RunOptions) -> None:
    """Run the daemon. If it ends by itself, it leaves the process's signals and logging as it found them."""
    with ExitStack() as stack:
        stack.enter_context(_on_signal(lambda: os._exit(0)))  # while loading, nothing needs cleaning up
        stack.enter_context(logging_to_stderr(options))
        for doubt in options.doubts():
            log.warning(doubt)

        from basketstream.daemon.supervisor import Supervisor

        supervisor = Supervisor(options)
        stack.enter_context(_stopped_by_signal(supervisor))
        try:
            supervisor.run()
        except BasketstreamError as error:
            log.error(str(error))
            raise SystemExit(2 if isinstance(error, OptionError) else 1) from None
        log.info("stopped")


@contextmanager
def _stopped_by_signal(supervisor: "Supervisor") -> Iterator[None]:
    signalled: SimpleQueue[bool] = SimpleQueue()  # a signal handler may take no lock, and this needs none

    def stop_when_signalled() -> None:
        if not signalled.get():
            return
        log.info("stopping")
        supervisor.stopping.set()
        if supervisor.joined:
            time.sleep(_STOP_SECONDS)
            log.warning("stopped without waiting for Kafka; what was not committed will be read again")
        os._exit(0)

    threading.Thread(target=stop_when_signalled, name="stop", daemon=True).start()
    try:
        with _on_signal(lambda: signalled.put(True)):
            yield
    finally:
        signalled.put(False)


@contextmanager
def _on_signal(react: Callable[[], None]) -> Iterator[None]:
    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGINT):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: react()))
        yield
