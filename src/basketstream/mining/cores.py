"""Give half of a large job to a second core. Kernels release the GIL, so a thread will do."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from math import inf
from typing import TypeVar

import numpy as np

from basketstream.mining.compiled import Array

Job = TypeVar("Job")
Result = TypeVar("Result")

WORTH_SPLITTING = 30_000  # steps of a few nanoseconds; with fewer, waking a thread costs more than it saves


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """Keyed by process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="mining")


def in_parts(steps: float, work: Callable[[int, int], Result]) -> list[Result]:
    """The results of `work(part, parts)`, in one part or two. The parts must write to different places."""
    if steps < WORTH_SPLITTING:
        return [work(0, 1)]
    other = _helpers(os.getpid()).submit(work, 1, 2)
    try:
        return [work(0, 2), work(1, 2) if other.cancel() else other.result()]  # it may not have woken yet
    except BaseException:
        if not other.cancel():
            wait([other])  # it must not go on writing behind the caller's back
        raise


def in_spans(size: int, steps_each: float, work: Callable[[int, int], Array]) -> Array:
    """What `work(start, stop)` finds among `size` things, in order."""
    if size * steps_each < WORTH_SPLITTING:
        return work(0, size)
    spans = in_parts(
        size * steps_each, lambda part, parts: work(size * part // parts, size * (part + 1) // parts)
    )
    return np.concatenate(spans)


def each(jobs: Sequence[Job], work: Callable[[Job], Result]) -> list[Result]:
    """The result of each job. Each core takes the next one when it is free."""
    queue, results = enumerate(jobs), dict[int, Result]()  # the GIL lets two threads share an iterator
    in_parts(inf, lambda _part, _parts: results.update((place, work(job)) for place, job in queue))
    return [results[place] for place in range(len(jobs))]
