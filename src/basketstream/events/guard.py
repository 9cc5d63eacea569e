"""Stops a new mapping that reads almost nothing, before offsets are committed past the events."""

import json
from collections import Counter
from hashlib import sha256

from pydantic import BaseModel

from basketstream.errors import BasketstreamError
from basketstream.events.reading import Reading
from basketstream.options.daemon import RunOptions
from basketstream.options.mapping import MappingOptions

# How many records are evidence enough: while more are coming, and once the input is read to its end.
_ENOUGH, _ENOUGH_AT_END = 100, 20
_ALL_SKIPPED, _ALL_SKIPPED_AT_END = 100_000, 1_000


class MappingError(BasketstreamError):
    """The settings do not fit the events."""


class Trial(BaseModel):
    """What has been seen of one mapping."""

    mapping: str  # a digest of its settings
    proven: bool = False
    read: int = 0
    skipped: int = 0
    refused: Counter[str] = Counter()
    absent: frozenset[str] | None = None


class StartGuard:
    """Judges a mapping until it has proved itself.

    Keep `trial` in the checkpoint and hand it back at the next start. A proven mapping is then trusted, so
    a burst of bad events cannot keep the daemon down. An unproven one cannot eat a slow topic a few events
    at each restart. A changed one is judged afresh.
    """

    def __init__(self, options: RunOptions, trial: Trial | None = None) -> None:
        self._options = options
        mapping = _fingerprint(options)
        self.trial = trial if trial and trial.mapping == mapping else Trial(mapping=mapping)
        self._watching = not self.trial.proven and options.max_refused < 1
        self.undecided = self._watching  # commit nothing meanwhile

    def observe(self, *readings: Reading) -> None:
        """Give all partitions' readings at once, so that one broken till does not speak for the topic."""
        if not self._watching:
            return
        for reading in readings:
            self.count(reading)
        self._judge(_ENOUGH, _ALL_SKIPPED)
        if self.trial.read + self.trial.refused.total() >= _ENOUGH and not self.trial.absent:
            self.trial = Trial(mapping=self.trial.mapping, proven=True)
            self._watching = self.undecided = False

    def count(self, reading: Reading) -> None:
        trial = self.trial
        trial.read += len(reading.events)
        trial.skipped += len(reading.skipped)
        trial.refused.update(f"{refusal.reason}: {refusal.detail}" for refusal in reading.refused)
        if len(reading.events):
            trial.absent = reading.absent if trial.absent is None else trial.absent & reading.absent

    def at_end(self) -> None:
        """There is no more to read for now. Too few events to judge are let through, still watched."""
        if self._watching:
            self._judge(_ENOUGH_AT_END, _ALL_SKIPPED_AT_END)
        self.undecided = False

    def fault(self, enough: int = 1, all_skipped: int = 1) -> str | None:
        """What is wrong with the mapping, going by at least this many records."""
        trial = self.trial
        refused = trial.refused.total()
        judged = trial.read + refused
        if judged >= enough and refused > self._options.max_refused * judged:
            causes = "".join(f"\n  {count:,} {cause}" for cause, count in trial.refused.most_common(3))
            return f"{refused:,} of {judged:,} events are refused:{causes}"
        if trial.absent and trial.read >= enough:
            fields = " or ".join(f"{name} ({self._setting(name)})" for name in sorted(trial.absent))
            return f"none of {trial.read:,} events has {fields}"
        if self._options.filter and not judged and trial.skipped >= all_skipped:
            return f"filter ({self._setting('filter')}) leaves out all of {trial.skipped:,} events"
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
