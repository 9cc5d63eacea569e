"""Kafka records to events: the input topic's, and those of our own retry topic."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np

from basketstream.columns.items import Ints
from basketstream.events.dead_letters import SCHEMA_HEADER, record_time
from basketstream.events.framing import Unframer
from basketstream.events.reader import EventReader
from basketstream.events.reading import Reading
from basketstream.events.writer import PLAIN, plain_reader
from basketstream.options.intake import IntakeOptions


class Intake:
    def __init__(self, options: IntakeOptions, segment_by: str | None = None) -> None:
        self._reader = EventReader(options, segment_by)
        self._unframer = Unframer(options, self._reader.key_paths)
        self._plain_reader = plain_reader(options, segment_by)

    def read(self, records: Sequence[Any], own: bool = False) -> Reading:
        """`own` says that the records are from the retry topic.

        Raises RegistryUnavailableError if a schema cannot be fetched. Call it again with the same records.
        """
        millis = map(record_time if own else attrgetter("timestamp"), records)
        times = np.fromiter(millis, np.int64, len(records)).clip(0, 2**52) * 1000
        values = list(map(attrgetter("value"), records))
        headers = list(map(attrgetter("headers"), records))
        schema_headers = {
            record: value
            for record, pairs in compress(enumerate(headers), headers)
            for name, value in pairs
            if name == SCHEMA_HEADER
        }
        if any(PLAIN in pairs for pairs in filter(None, headers)):
            plain = [value if PLAIN in pairs else None for value, pairs in zip(values, headers, strict=True)]
            mapped = [None if PLAIN in pairs else value for value, pairs in zip(values, headers, strict=True)]
            reading = self._plain_reader.read(plain, times)
            if mapped.count(None) < len(mapped):
                reading = reading.joined(self._read_mapped(mapped, schema_headers, times))
        else:
            reading = self._read_mapped(values, schema_headers, times)
        return replace(reading, record_times=times)

    def check(self) -> None:
        """Ask the registry, if there is one, whether it can be used."""
        if self._unframer.registry:
            self._unframer.registry.check()

    def _read_mapped(
        self, values: list[bytes | None], schema_headers: dict[int, bytes], times: Ints
    ) -> Reading:
        unframed, refused = self._unframer.unframe(values, schema_headers)
        reading = self._reader.read(unframed, times)
        if not refused:
            return reading
        skipped = np.setdiff1d(reading.skipped, [refusal.record for refusal in refused])
        return replace(reading, refused=sorted(reading.refused + refused), skipped=skipped)
