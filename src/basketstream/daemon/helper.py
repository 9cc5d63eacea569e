"""Decoding, and a process that does it on another core.

The helper only saves time. Whatever goes wrong with it, the daemon then does the same work itself.
"""

import gc
import os
import pickle
import select
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import IO, cast

import numpy as np

from basketstream.columns.items import Ints, Vocabulary
from basketstream.daemon.fetch import Fetch
from basketstream.events.future import without_future
from basketstream.events.intake import Intake
from basketstream.events.reading import Reading
from basketstream.options.daemon import RunOptions
from basketstream.options.windows import micros

_BROKEN = (OSError, EOFError, pickle.UnpicklingError)
Decoded = tuple[Ints, Reading]  # the offsets of a fetch's records, and what they hold


class Decoder:
    def __init__(self, options: RunOptions) -> None:
        self._input, self._max_skew = options.input, micros(options.max_skew)
        self._intake = Intake(options, options.segment_by)

    def __call__(self, fetch: Fetch) -> Decoded:
        records = fetch.records
        offsets = np.fromiter(map(attrgetter("offset"), records), np.int64, len(records))
        reading = self._intake.read(records, fetch.source.topic != self._input)
        return offsets, without_future(reading, self._max_skew)


class Helper:
    """One job at a time. Its process ends with its input, so it cannot outlive a killed daemon."""

    def __init__(self, options: RunOptions) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._jobs = cast(IO[bytes], self._process.stdin)
        self._results = cast(IO[bytes], self._process.stdout)
        self._started = self._busy = False
        self._send(options)

    @staticmethod
    def has_a_core() -> bool:
        return (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1) > 1

    def begin(self, fetches: Sequence[Fetch]) -> None:
        """Does nothing while the process is still starting."""
        if not self._started and select.select([self._results], [], [], 0)[0]:
            self._started = bool(self._results.read(1))
        self._busy = self._started and self._send(fetches)

    def result(self) -> list[Decoded] | None:
        """That of the job begun last, if there is one."""
        busy, self._busy = self._busy, False
        with suppress(*_BROKEN):
            return pickle.load(self._results) if busy else None
        return None

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass

    def _send(self, job: object) -> bool:
        with suppress(*_BROKEN):
            _write(job, self._jobs)
            return True
        return False


def _write(value: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _help(jobs: IO[bytes], results: IO[bytes]) -> None:
    gc.set_threshold(100_000)
    decode = Decoder(pickle.load(jobs))
    results.write(b"!")
    results.flush()
    while True:
        decoded, vocabulary = [], Vocabulary()  # a name that partitions share is then sent and looked up once
        for offsets, reading in map(decode, pickle.load(jobs)):
            events = replace(reading.events, baskets=vocabulary.adopt(reading.events.baskets))
            decoded.append((offsets, replace(reading, events=events)))
        _write(decoded, results)


if __name__ == "__main__":
    _help(sys.stdin.buffer, sys.stdout.buffer)
