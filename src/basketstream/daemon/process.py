"""The daemon as a process: logs, signals, and an exit that no stuck thread can hold up."""

import gc
import os
import signal
import threading
from typing import Any

from basketstream.daemon.logs import log, start_logging
from basketstream.errors import BasketstreamError, OptionError
from basketstream.options.daemon import RunOptions

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_STOP_SECONDS = 8  # Docker kills after 10


def serve(options: RunOptions) -> None:
    for number in _SIGNALS:  # loading and compiling take long, and leave nothing to clean up
        signal.signal(number, lambda *_: os._exit(0))
    start_logging(options)
    gc.set_threshold(100_000)  # a poll makes tens of thousands of objects, and none of them is in a cycle

    from basketstream.daemon.supervisor import Supervisor

    supervisor = Supervisor(options)
    signalled = threading.Event()

    def stop_when_signalled() -> None:
        signalled.wait()
        log.info("stopping")
        supervisor.stopping.set()
        if supervisor.joined:
            threading.Event().wait(_STOP_SECONDS)
            log.warning("stopped without waiting for Kafka; what was not committed will be read again")
        os._exit(0)

    def on_signal(*_: Any) -> None:
        signalled.set()

    threading.Thread(target=stop_when_signalled, name="stop", daemon=True).start()
    for number in _SIGNALS:
        signal.signal(number, on_signal)
    try:
        supervisor.run()
    except BasketstreamError as error:
        log.error(str(error))
        raise SystemExit(2 if isinstance(error, OptionError) else 1) from None
    log.info("stopped")
