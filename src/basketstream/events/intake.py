"""Kafka records to events: the input topic's, and those of our own retry topic."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from basketstream.events.dead import BACKFILL, record_time
from basketstream.events.framing import Unframer
from basketstream.events.reader import EventReader
from basketstream.events.reading import Reading
from basketstream.events.writer import SEGMENT, VERSION
from basketstream.options.intake import IntakeOptions
from basketstream.options.mapping import MappingOptions


class Intake:
    def __init__(self, options: IntakeOptions, segment_by: str | None = None) -> None:
        self._unframer = Unframer(options)
        self._reader = EventReader(options, segment_by)
        limits = {name: getattr(options, name) for name in ("max_basket_items", "max_name_length")}
        history = MappingOptions(version_field=VERSION, **limits)
        self._history = EventReader(history, segment_by and SEGMENT)

    def read(self, records: Sequence[Any], own: bool = False) -> Reading:
        """`own` says that the records are from the retry topic.

        Raises RegistryUnavailableError if a schema cannot be fetched. Call it again with the same records.
        """
        values = list(map(attrgetter("value"), records))
        millis = map(record_time if own else attrgetter("timestamp"), records)
        times = np.fromiter(millis, np.int64, len(records)).clip(0, 2**52) * 1000
        history = (
            [value if BACKFILL in r.headers else None for r, value in zip(records, values, strict=True)]
            if own
            else []
        )
        if any(history):
            values = [None if old else value for old, value in zip(history, values, strict=True)]

        plain, refused = self._unframer.unframe(values)
        reading = self._reader.read(plain, times)
        if refused:
            skipped = np.setdiff1d(reading.skipped, [refusal.record for refusal in refused])
            reading = replace(reading, refused=sorted(reading.refused + refused), skipped=skipped)
        if any(history):
            reading = reading.joined(self._history.read(history, times))
        return replace(reading, record_times=times)

    def check(self) -> None:
        """Ask the registry, if there is one, whether it can be used."""
        if self._unframer.registry:
            self._unframer.registry.check()
