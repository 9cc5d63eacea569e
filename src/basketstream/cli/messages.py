"""What goes to stderr: messages and progress."""

import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from basketstream.notes import notes, sent_to

# Control characters, line separators and the marks that reverse the direction of text.
UNPRINTABLE = r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"


def printable(text: str) -> str:
    """Users' text on one line, with nothing in it that a terminal would obey."""
    return re.sub(rf"\n|{UNPRINTABLE}", lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_notes() -> AbstractContextManager[None]:
    """Print what the library logs to `basketstream.notes`, such as how a file was read."""
    return sent_to(_Say(), notes, logging.INFO)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[str], None]]:
    """On a terminal, show what is going on and for how long. Yields a function that changes the words."""
    if not sys.stderr.isatty():
        yield lambda doing: None
        return

    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as shown:
        task = shown.add_task(printable(doing))
        yield lambda doing: shown.update(task, description=printable(doing))
