"""Kafka records to events: the input topic's, and those of our own retry topic."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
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

Headers = Mapping[int, Sequence[tuple[str, Any]]]  # by the record's place


class Intake:
    def __init__(self, options: IntakeOptions, segment_by: str | None = None) -> None:
        self._reader = EventReader(options, segment_by)
        self._unframer = Unframer(options, self._reader.key_paths)
        self._plain_reader = plain_reader(options, segment_by)

    def read(self, records: Sequence[Any], own: bool = False) -> Reading:
        """`own` says that the records are from the retry topic.

        Raises RegistryUnavailableError if a schema cannot be fetched. Call it again with the same records.
        """
        millis = np.fromiter(map(record_time if own else attrgetter("timestamp"), records), np.int64)
        headers = {row: pairs for row, record in enumerate(records) if (pairs := record.headers)}
        return self.read_columns(list(map(attrgetter("value"), records)), millis, headers)

    def read_columns(self, values: list[bytes | None], millis: Ints, headers: Headers) -> Reading:
        """The same, from the records' values, their times, and the headers of those that have any."""
        times = millis.clip(0, 2**52) * 1000
        schema_headers = {
            row: value for row, pairs in headers.items() for name, value in pairs if name == SCHEMA_HEADER
        }
        if are_plain := {row for row, pairs in headers.items() if PLAIN in pairs}:
            plain = [value if row in are_plain else None for row, value in enumerate(values)]
            mapped = [None if row in are_plain else value for row, value in enumerate(values)]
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
