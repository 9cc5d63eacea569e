"""Deadlines for a client whose calls can wait for ever, and which of its failures may pass."""

import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from kafka import errors

from basketstream.broker.errors import (
    REFUSED_CODEC,
    BrokerError,
    MissingTopicError,
    UnreachableError,
    explained,
)
from basketstream.daemon.logs import log
from basketstream.errors import BasketstreamError

T = TypeVar("T")

# The client's errors that no second try will mend.
_FATAL = (
    errors.AuthorizationError,
    errors.InvalidSessionTimeoutError,
    errors.MessageSizeTooLargeError,
    errors.UnsupportedVersionError,
    *REFUSED_CODEC,
)


def within(seconds: float, doing: str, call: Callable[[], T]) -> T:
    """Give up on the call after this long. Its thread is left behind, so do not use its client again."""
    results: list[T] = []
    failures: list[BaseException] = []

    def work() -> None:
        try:
            results.append(call())
        except BaseException as error:
            failures.append(error)

    (thread := threading.Thread(target=work, name=doing, daemon=True)).start()
    thread.join(seconds)
    if failures:
        # Its traceback leads back to the list: left there, it would keep the call's data alive.
        raise failures.pop()
    if not results:
        raise UnreachableError(f"could not {doing} within {seconds:.0f} s")
    return results[0]


def discard(client: Any) -> None:
    """Close a client that may be broken."""
    with suppress(Exception):
        within(3, "close a client", client.close)


def as_fatal(error: Exception, doing: str) -> BasketstreamError:
    """A failure that will not pass, in words. `doing` completes "could not ..."."""
    try:
        with explained(doing):
            raise error
    except BasketstreamError as ours:
        return ours
    except Exception:
        log.error("unexpected failure", traceback=traceback.format_exc())
        return BasketstreamError(f"could not {doing}: {error!r}")


def is_transient(error: BaseException) -> bool:
    """Whether starting over from Kafka can help."""
    if isinstance(error, UnreachableError | MissingTopicError):
        return True  # a broker that has just started, or has not heard of a new topic yet, says "missing"
    cause = error.__cause__ if isinstance(error, BrokerError) else error
    return isinstance(cause, errors.KafkaError) and not isinstance(cause, _FATAL)
