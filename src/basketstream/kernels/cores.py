"""Share large jobs with a second core. Kernels release the GIL, so a thread will do."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

Result = TypeVar("Result")

WORTH_SPLITTING = 30_000  # steps of a few nanoseconds; with fewer, waking a thread costs more than it saves
_SHORTEST_SPAN, _MOST_SPANS = 40_000, 8


@cache
def _helper(_process: int) -> ThreadPoolExecutor:
    """Keyed by process, since threads do not survive a fork."""
    return ThreadPoolExecutor(1, thread_name_prefix="mining")


def is_worth_splitting(steps: float) -> bool:
    return steps >= WORTH_SPLITTING


def side_by_side(steps: float, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """The jobs' results. Each core takes the next job when it is free, so no two may write to one place."""
    if not is_worth_splitting(steps) or len(jobs) < 2:
        return [job() for job in jobs]
    queue = deque([*enumerate(jobs), None, None])  # an end for each core
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def work() -> None:
        while task := queue.popleft():
            place, job = task
            try:
                if not failures:
                    results[place] = job()
            except BaseException as failure:
                failures.append(failure)

    try:
        other = _helper(os.getpid()).submit(work)
    except RuntimeError:  # the main thread has ended, and with it the helper
        return [job() for job in jobs]
    work()
    # The helper may be busy elsewhere, or not have woken. If it has begun, it must not go on unseen.
    if not other.cancel():
        other.result()
    # Nothing may stay behind: a cancelled `work` waits in the helper's queue, and a failure's traceback
    # leads back to `failures`, in a cycle that would keep the jobs' arrays alive.
    if failures:
        results.clear()
        del failures[1:]
        raise failures.pop()
    return [results.pop(place) for place in range(len(jobs))]


def in_parts(steps: float, work: Callable[[int, int], Result]) -> list[Result]:
    """The results of `work(part, parts)`, in one part or two."""
    if not is_worth_splitting(steps):
        return [work(0, 1)]
    return side_by_side(steps, [partial(work, 0, 2), partial(work, 1, 2)])


def span_jobs(start: int, stop: int, work: Callable[[int, int], Result]) -> list[Callable[[], Result]]:
    """`work(start, stop)`, as jobs that each take a part of that range."""
    size = max(_SHORTEST_SPAN, (stop - start) // _MOST_SPANS + 1)
    return [partial(work, first, min(first + size, stop)) for first in range(start, stop, size)]
