"""Structured logs on stderr: a fixed message, and fields. Neither ever holds an event's content."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partialmethod
from typing import Any

from basketstream.notes import notes, sent_to
from basketstream.options.daemon import DaemonOptions

_LOGGER = logging.getLogger("basketstream.daemon")
_LOGGER.addHandler(logging.NullHandler())


class _Log:
    def _write(self, level: int, message: str, /, **fields: Any) -> None:
        _LOGGER.log(level, message, extra={"fields": fields})

    debug = partialmethod(_write, logging.DEBUG)
    info = partialmethod(_write, logging.INFO)
    warning = partialmethod(_write, logging.WARNING)
    error = partialmethod(_write, logging.ERROR)


log = _Log()


class _Lines(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
        level, message = record.levelname.lower(), record.getMessage()
        fields = getattr(record, "fields", {"logger": record.name})
        if self._as_json:
            return json.dumps({"time": time, "level": level, "message": message} | fields)
        pairs = (f"{key}={json.dumps(value)}" for key, value in fields.items())
        return " ".join((time, f"{level:7}", message, *pairs))


@contextmanager
def logging_to_stderr(options: DaemonOptions) -> Iterator[None]:
    """The daemon's log, and the library's notes in the same form."""
    as_json = options.log_format == "json" if options.log_format else not sys.stderr.isatty()
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Lines(as_json))
    with ExitStack() as stack:
        stack.enter_context(sent_to(handler, _LOGGER, options.log_level.upper()))
        stack.enter_context(sent_to(handler, notes, logging.INFO))
        if options.log_level == "debug":
            stack.enter_context(sent_to(handler, logging.getLogger("kafka"), logging.WARNING))
        yield
