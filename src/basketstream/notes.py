"""What a user should know beside a result: how a file was read, which threshold was chosen.

The command line prints every note. Python prints the warnings, and the rest where logging is set up.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

notes = logging.getLogger("basketstream.notes")


@contextmanager
def sent_to(handler: logging.Handler, logger: logging.Logger, level: int | str) -> Iterator[None]:
    """Meanwhile, the logger's records of this level and above go to the handler alone."""
    handlers, propagate, old_level = logger.handlers, logger.propagate, logger.level
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(level)
    try:
        yield
    finally:
        logger.handlers, logger.propagate = handlers, propagate
        logger.setLevel(old_level)
