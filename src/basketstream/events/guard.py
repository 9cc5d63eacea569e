"""Stops a new mapping that reads almost nothing, before offsets are committed past the events."""

import json
from collections import Counter
from hashlib import sha256

from basketstream.errors import BasketstreamError
from basketstream.events.future import without_future
from basketstream.events.reading import Reading
from basketstream.options.daemon import RunOptions
from basketstream.options.mapping import MappingOptions
from basketstream.options.windows import micros

# How many records are evidence enough: while more are coming, and once the input is read to its end.
_ENOUGH, _ENOUGH_AT_END = 100, 20
_ALL_SKIPPED, _ALL_SKIPPED_AT_END = 100_000, 1_000


class MappingError(BasketstreamError):
    """The settings do not fit the events."""


class StartGuard:
    """Judges a mapping until it has proved itself.

    Keep `proven` in the checkpoint and hand it back at the next start. The same mapping is then trusted,
    so a burst of bad events cannot keep a restarted daemon down, while a changed one is judged afresh.
    """

    def __init__(self, options: RunOptions, proven: str | None = None) -> None:
        self._options = options
        self._mapping = _fingerprint(options)
        self.proven = self._mapping if proven == self._mapping else None
        self._watching = not self.proven and options.max_refused < 1
        self.undecided = self._watching  # commit nothing meanwhile
        self._read = self._skipped = 0
        self._refused: Counter[str] = Counter()
        self._absent: frozenset[str] | None = None

    def observe(self, *readings: Reading) -> None:
        """Give all partitions' readings at once, so that one broken till does not speak for the topic."""
        if not self._watching:
            return
        for reading in readings:
            self.count(without_future(reading, micros(self._options.max_skew)))
        self._judge(_ENOUGH, _ALL_SKIPPED)
        if self._read + self._refused.total() >= _ENOUGH and not self._absent:
            self.proven, self._watching, self.undecided = self._mapping, False, False

    def count(self, reading: Reading) -> None:
        self._read += len(reading.events)
        self._skipped += len(reading.skipped)
        self._refused.update(f"{refusal.reason}: {refusal.detail}" for refusal in reading.refused)
        if len(reading.events):
            self._absent = reading.absent if self._absent is None else self._absent & reading.absent

    def at_end(self) -> None:
        """There is no more to read for now. Too few events to judge are let through, still watched."""
        if self._watching:
            self._judge(_ENOUGH_AT_END, _ALL_SKIPPED_AT_END)
        self.undecided = False

    def fault(self, enough: int = 1, all_skipped: int = 1) -> str | None:
        """What is wrong with the mapping, going by at least this many records."""
        refused = self._refused.total()
        judged = self._read + refused
        if judged >= enough and refused > self._options.max_refused * judged:
            causes = "".join(f"\n  {count:,} {cause}" for cause, count in self._refused.most_common(3))
            return f"{refused:,} of {judged:,} events are refused:{causes}"
        if self._absent and self._read >= enough:
            fields = " or ".join(f"{name} ({self._setting(name)})" for name in sorted(self._absent))
            return f"none of {self._read:,} events has {fields}"
        if self._options.filter and not judged and self._skipped >= all_skipped:
            return f"filter ({self._setting('filter')}) leaves out all of {self._skipped:,} events"
        return None

    def _judge(self, enough: int, all_skipped: int) -> None:
        if fault := self.fault(enough, all_skipped):
            raise MappingError(
                f"the settings do not fit the input, so reading stops here: {fault}\n"
                "Try settings with `basketstream check`. To go on regardless, set max_refused to 1."
            )

    def _setting(self, name: str) -> str:
        value = getattr(self._options, name, "")
        return ", ".join(value) if isinstance(value, tuple) else str(value)


def _fingerprint(options: RunOptions) -> str:
    names = {*MappingOptions.model_fields, "schema_registry", "lines", "segment_by", "input"}
    settings = options.model_dump(mode="json", include=names, exclude_defaults=True)
    return sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
