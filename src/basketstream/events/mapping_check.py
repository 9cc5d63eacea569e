"""Whether the mapping fits the events. A new one that reads almost nothing is stopped before any commit."""

import json
from collections import Counter
from hashlib import sha256

import numpy as np
from pydantic import BaseModel

from basketstream.errors import BasketstreamError
from basketstream.events.reading import Reading
from basketstream.options.daemon import RunOptions
from basketstream.options.mapping import MappingOptions

# How many records are evidence enough: while more are coming, and once the input is read to its end.
_ENOUGH, _ENOUGH_AT_END = 100, 20
_ALL_SKIPPED, _ALL_SKIPPED_AT_END = 100_000, 1_000
_YEAR_1974 = 126_230_400 * 10**6  # a time that is read in too small a unit falls before this


class MappingError(BasketstreamError):
    """The settings do not fit the events."""


class MappingStats(BaseModel):
    """What one mapping has made of some records."""

    mapping: str = ""  # a digest of its settings
    proven: bool = False
    read: int = 0  # events
    empty: int = 0  # those of them that hold no purchase
    dated_1970: int = 0  # those of them that are dated about then, in a record that is not
    skipped: int = 0  # records that the filter left out
    itemless: int = 0  # those of them that have no lines
    refused: Counter[str] = Counter()
    absent: frozenset[str] | None = None  # the settings that name a field which no event has

    def count(self, reading: Reading) -> None:
        events = reading.events
        self.read += len(events)
        meant_empty = sum(int(mask.sum()) for mask in (events.voids, events.removals) if mask is not None)
        self.empty += int(np.count_nonzero(events.baskets.lengths == 0)) - meant_empty
        if events.times is not None and reading.record_times is not None:
            sent = reading.record_times[reading.records[events.times < _YEAR_1974]]
            self.dated_1970 += int(np.count_nonzero((sent >= _YEAR_1974) | (sent <= 0)))
        self.skipped += len(reading.filtered)
        self.itemless += len(reading.itemless)
        self.refused.update(f"{refusal.reason}: {refusal.detail}" for refusal in reading.refused)
        if len(events):
            self.absent = reading.absent if self.absent is None else self.absent & reading.absent

    def fault(self, options: RunOptions, enough: int = 1, all_skipped: int = 1) -> str | None:
        """What shows that the mapping is wrong, going by at least this many records."""
        refused = self.refused.total()
        judged = self.read + refused
        if judged >= enough and refused > options.max_refused * judged:
            causes = "".join(f"\n  {count:,} {cause}" for cause, count in self.refused.most_common(3))
            return f"{refused:,} of {judged:,} events are refused:{causes}"
        if self.absent and self.read >= enough:
            fields = " or ".join(_setting(options, name) for name in sorted(self.absent))
            return f"none of {self.read:,} events has {fields}"
        if self.read >= enough and self.dated_1970 > options.max_refused * self.read:
            return self._on_times(options)
        if not judged and self.skipped >= all_skipped:
            return self._on_skipping(options)
        return None

    def doubt(self, options: RunOptions) -> str | None:
        """What suggests it: most events count for nothing, though they are not refused."""
        if 2 * self.dated_1970 > self.read:
            return self._on_times(options)
        if self.skipped + self.empty > options.max_skipped * (self.skipped + self.read):
            return f"{self._on_skipping(options)}. If that is as it should be, raise max_skipped"
        return None

    def _on_times(self, options: RunOptions) -> str:
        return (
            f"{self.dated_1970:,} of {self.read:,} events are dated before 1974; check "
            f"{_setting(options, 'time_field')} and time_unit ({options.time_unit}), which can be days"
        )

    def _on_skipping(self, options: RunOptions) -> str:
        total, itemless = self.skipped + self.read, self.itemless + self.empty
        items = _setting(options, "item_field")
        causes = [f"{itemless:,} of {total:,} events hold no items at {items}"] if itemless else []
        if self.skipped:
            share = "all" if self.skipped == total else f"{self.skipped:,}"
            causes.append(f"{_setting(options, 'filter')} leaves out {share} of {total:,} events")
        return ", and ".join(causes)


class MappingCheck:
    """Stops a mapping that has not yet proved itself, and has doubts about any.

    Keep `stats` in the checkpoint and hand them back at the next start. A proven mapping is then trusted, so
    a burst of bad events cannot keep the daemon down. An unproven one cannot eat a slow topic a few events
    at each restart. A changed one is judged afresh.
    """

    def __init__(self, options: RunOptions, stats: MappingStats | None = None) -> None:
        self._options = options
        mapping = _fingerprint(options)
        self.stats = stats if stats and stats.mapping == mapping else MappingStats(mapping=mapping)
        self._recent = MappingStats()
        self._may_stop = not self.stats.proven and options.max_refused < 1
        self.undecided = self._may_stop  # commit nothing meanwhile

    def observe(self, *readings: Reading, at_end: bool = False) -> str | None:
        """Raises MappingError, or returns any doubt about the latest records.

        Give all partitions' readings at once, so that one broken till does not speak for the topic.
        `at_end`, when there is no more to read for now, too few events to judge are let through.
        """
        enough = _ENOUGH_AT_END if at_end else _ENOUGH
        for reading in readings:
            self._recent.count(reading)
            if self._may_stop:
                self.stats.count(reading)
        if self._may_stop:
            self._judge(enough, _ALL_SKIPPED_AT_END if at_end else _ALL_SKIPPED)
        self.undecided &= self._may_stop and not at_end
        if self._recent.read + self._recent.skipped < enough:
            return None
        recent, self._recent = self._recent, MappingStats()
        return recent.doubt(self._options)

    def _judge(self, enough: int, all_skipped: int) -> None:
        stats = self.stats
        if fault := stats.fault(self._options, enough, all_skipped):
            raise MappingError(
                f"the settings do not fit the input, so reading stops here: {fault}\n"
                "Try settings with `basketstream check`. To go on regardless, set max_refused to 1."
            )
        if stats.read + stats.refused.total() >= _ENOUGH and not stats.absent:
            self.stats, self._may_stop = MappingStats(mapping=stats.mapping, proven=True), False


def _setting(options: RunOptions, name: str) -> str:
    value = getattr(options, name) or {"item_field": "items", "time_field": "timestamp"}.get(name, "unset")
    return f"{name} ({', '.join(value) if isinstance(value, tuple) else value})"


def _fingerprint(options: RunOptions) -> str:
    names = {*MappingOptions.model_fields, "schema_registry", "lines", "segment_by", "input"}
    settings = options.model_dump(mode="json", include=names, exclude_defaults=True)
    return sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
