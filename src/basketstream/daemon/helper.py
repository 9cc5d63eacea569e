"""Decoding, and a process that does it on another core.

The helper only saves time. If it fails, the daemon logs why and does the same work itself.
"""

import gc
import os
import pickle
import select
import subprocess
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, chain, pairwise
from typing import IO, cast

import numpy as np

from basketstream.columns.items import Ints, end_to_end
from basketstream.daemon.fetch import Fetch
from basketstream.daemon.logs import log
from basketstream.events.future import without_future
from basketstream.events.intake import Intake
from basketstream.events.reading import Reading
from basketstream.options.daemon import RunOptions
from basketstream.options.windows import micros

Decoded = tuple[Ints, Reading]  # the offsets of a fetch's records, and what they hold


class Decoder:
    def __init__(self, options: RunOptions) -> None:
        self._input, self._max_skew = options.input, micros(options.max_skew)
        self._intake = Intake(options, options.segment_by)

    def __call__(self, fetches: Sequence[Fetch]) -> list[Decoded]:
        inputs = iter(self._read_input([fetch for fetch in fetches if fetch.source.topic == self._input]))
        read = (
            next(inputs) if one.source.topic == self._input else self._read_retries(one) for one in fetches
        )
        return [(offsets, without_future(reading, self._max_skew)) for offsets, reading in read]

    def _read_input(self, fetches: list[Fetch]) -> list[Decoded]:
        """All at once, so that a name that partitions share is checked, sent and looked up once."""
        if not fetches:
            return []
        columns = [list(fetch.columns()) for fetch in fetches]
        values: list[bytes | None] = []
        headers: dict[int, list[tuple[str, bytes | None]]] = {}
        for part in chain(*columns):
            headers |= {len(values) + row: part.headers(row) for row in part.with_more_headers_than(0)}
            values += part.values
        millis = end_to_end([part.timestamps for part in chain(*columns)], np.int64)
        reading = self._intake.read_columns(values, millis, headers)
        offsets = [end_to_end([part.offsets for part in parts], np.int64) for parts in columns]
        bounds = pairwise(accumulate(map(len, offsets), initial=0))
        return [(its, reading.slice(*span)) for its, span in zip(offsets, bounds, strict=True)]

    def _read_retries(self, fetch: Fetch) -> Decoded:
        """From its `records`, some of which may have been struck out."""
        offsets = np.array([record.offset for record in fetch.records], np.int64)
        return offsets, self._intake.read(fetch.records, own=True)


class Helper:
    """One job at a time. Its process ends with its input, so it cannot outlive a killed daemon."""

    def __init__(self, options: RunOptions) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a traceback may quote an event
            start_new_session=True,
        )
        self._jobs = cast(IO[bytes], self._process.stdin)
        self._results = cast(IO[bytes], self._process.stdout)
        self._started = self._busy = self._failed = False
        self._send(options)

    @staticmethod
    def has_a_core() -> bool:
        return (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1) > 1

    def begin(self, fetches: Sequence[Fetch]) -> None:
        """Does nothing while the process is still starting, or once it has failed."""
        if not (self._started or self._failed) and select.select([self._results], [], [], 0)[0]:
            self._started = self._receive() is not None
        if self._started and not self._failed:
            self._send(fetches)
            self._busy = not self._failed

    def result(self) -> list[Decoded] | None:
        """That of the job begun last, if there is one."""
        busy, self._busy = self._busy, False
        return self._receive() if busy else None

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass

    def _send(self, job: object) -> None:
        try:
            _write(job, self._jobs)
        except OSError:
            self._fail()

    def _receive(self) -> list[Decoded] | None:
        try:
            answer: list[Decoded] | str = pickle.load(self._results)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._fail()
            return None
        if isinstance(answer, str):
            self._fail(answer)
            return None
        return answer

    def _fail(self, cause: str | None = None) -> None:
        self._failed = True
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self.close()
        cause = cause or f"its process ended with status {self._process.returncode}"
        log.warning("the decoding helper failed, so catching up is slower", cause=cause)


def _write(value: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _help(jobs: IO[bytes], results: IO[bytes]) -> None:
    gc.set_threshold(100_000)
    decode = Decoder(pickle.load(jobs))
    _write([], results)  # ready
    while True:
        _write(decode(pickle.load(jobs)), results)


if __name__ == "__main__":
    try:
        _help(sys.stdin.buffer, sys.stdout.buffer)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        _write(f"{type(error).__name__} in {place.name}, line {place.lineno}", sys.stdout.buffer)
