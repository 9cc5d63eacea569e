"""Decodes a shard's fetches: with a helper during a long backlog, and waiting out a registry's outage."""

import time
from collections.abc import Sequence

from basketstream.daemon.fetch import Fetch
from basketstream.daemon.helper import Decoded, Decoder, Helper
from basketstream.daemon.logs import log
from basketstream.daemon.status import ShardStatus
from basketstream.events.mapping_check import MappingCheck, MappingStats
from basketstream.events.reading import Reading
from basketstream.events.registry import RegistryUnavailableError
from basketstream.options.daemon import RunOptions

_WORTH_A_HELPER = 200_000  # records; it takes about a second to start
_WARN_EVERY = 600  # seconds


class Decoding:
    def __init__(self, options: RunOptions, stats: MappingStats | None, status: ShardStatus) -> None:
        self.mapping = MappingCheck(options, stats)
        self._next_warning = 0.0
        self._options = options
        self._status = status
        self._decoder = Decoder(options)
        self._helper: Helper | None = None

    def decode(self, fetches: Sequence[Fetch], following: Sequence[Fetch], backlog: int) -> list[Decoded]:
        """`following` is what the next call will ask for, if that is known."""
        decoded = self._helper.result() if self._helper else None
        if not self._helper and backlog > _WORTH_A_HELPER and Helper.has_a_core():
            self._helper = Helper(self._options)
        if self._helper and following:
            self._helper.begin(following)
        elif not backlog:
            self.close()
        decoded = decoded or self._decode_here(fetches)
        pairs = zip(fetches, decoded, strict=True)
        self.check_mapping(*(read for fetch, (_, read) in pairs if fetch.source.topic == self._options.input))
        return decoded

    def check_mapping(self, *readings: Reading, at_end: bool = False) -> None:
        doubt = self.mapping.observe(*readings, at_end=at_end)
        if doubt and time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + _WARN_EVERY
            log.warning("the settings may not fit the input; try `basketstream check`", cause=doubt)

    def close(self) -> None:
        if self._helper:
            self._helper.close()
            self._helper = None

    def _decode_here(self, fetches: Sequence[Fetch]) -> list[Decoded]:
        warned = False
        while True:
            try:
                return self._decoder(fetches)
            except RegistryUnavailableError as error:
                if not warned:
                    log.warning("waiting for the schema registry", error=str(error))
                warned = True
                self._status.trouble()
                self._status.wait(1)
