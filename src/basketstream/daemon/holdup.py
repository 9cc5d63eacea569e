"""Says so when one partition's events keep every window from closing.

The clock waits for a partition for as long as it speaks, so a till whose own clock is stuck or slow stops
the feed, with no error anywhere.
"""

import numpy as np

from basketstream.daemon.logs import log
from basketstream.events.times import spell_times
from basketstream.options.windows import StreamOptions, micros


class Holdup:
    """All times are microseconds since the epoch."""

    def __init__(self, options: StreamOptions) -> None:
        slide = options.spans[1]
        self._applies = options.by_time  # a count window waits for no clock
        self._patience = micros(options.max_skew + options.idle)
        # Times that are only dates stand still for a day, which a daily slide does not mind.
        self._longest_stand = max(self._patience, 0 if isinstance(slide, int) else micros(slide))
        self._partition: int | None = None
        self._mark = self._moved_at = self._level_at = 0
        self._reported = False

    def note(self, partition: int, mark: int, newest: int, heard: int) -> None:
        """This partition holds the clock at `mark`, although it is read to its end.

        `newest` is the greatest mark of any partition, and `heard` the wall time of this one's last event.
        """
        if partition != self._partition:
            self.clear()
            self._partition, self._moved_at, self._level_at = partition, heard, heard
        if mark != self._mark:
            self._mark, self._moved_at = mark, heard
        if newest - mark <= self._patience:
            self._level_at = heard
        if heard - self._level_at <= self._patience and heard - self._moved_at <= self._longest_stand:
            self._report_end()
        elif self._applies and not self._reported:
            self._reported = True
            log.warning(
                "one partition holds back every window; check the clocks of its tills",
                partition=partition,
                its_time=_spelled(mark),
                newest_time=_spelled(newest),
            )

    def clear(self) -> None:
        """No partition holds the clock."""
        self._report_end()
        self._partition = None

    def _report_end(self) -> None:
        if self._reported:
            log.info("the partition no longer holds windows back", partition=self._partition)
        self._reported = False


def _spelled(time: int) -> str:
    return str(spell_times(np.array([time]))[0])
