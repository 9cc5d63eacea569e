"""Where a shard stands in its input. It is committed with the window's state, under one key."""

import json
from typing import Any

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition
from pydantic import AliasChoices, BaseModel, Field

from basketstream.broker.errors import explained
from basketstream.broker.reading import log_ends
from basketstream.broker.topics import describe, topic_id
from basketstream.daemon.end_offsets import sources_of
from basketstream.daemon.logs import log
from basketstream.errors import BasketstreamError
from basketstream.events.mapping_check import MappingStats
from basketstream.options.daemon import RunOptions
from basketstream.windows.clock import NEVER

KEY = "checkpoint"
FORMAT = 1
RETRY = -1  # the number under which the retry topic stands among the input's partitions
REBUILD = "stop every instance and run `basketstream rebuild --since TIME` with the new settings"


class ResumeError(BasketstreamError):
    """The daemon cannot go on from its stored state."""


class Position(BaseModel, validate_by_name=True, serialize_by_alias=True):
    offset: int  # of the next record
    watermark: int = Field(NEVER, alias="mark")  # the partition's, there; see windows.clock
    newest: int = NEVER  # the time of its newest event
    arrived: int = Field(0, alias="heard")  # the wall time at which that came


class Checkpoint(BaseModel):
    format: int = FORMAT
    input: str
    input_id: str
    shards: int
    positions: dict[int, Position] = {}
    clock: int | None = None  # slides up to here were closing, and some may not have closed yet
    mapping_stats: MappingStats | None = Field(None, validation_alias=AliasChoices("mapping_stats", "trial"))
    rebuild: str | None = None  # names the last one; see events.dead_letters
    published_at: float | None = None  # the wall time of the last window, in seconds

    @staticmethod
    def first(admin: KafkaAdminClient, options: RunOptions, shards: int) -> "Checkpoint":
        input_id = topic_id(describe(admin, options.input))
        return Checkpoint(input=options.input, input_id=input_id, shards=shards)

    @staticmethod
    def read(stored: bytes, shards: int) -> "Checkpoint":
        fields: dict[str, Any] = json.loads(stored)
        if fields["format"] > FORMAT:
            raise ResumeError(
                f"the checkpoint has format {fields['format']}, and this version of basketstream reads "
                f"format {FORMAT}; run the newer version that wrote it"
            )
        if fields["shards"] != shards:
            raise ResumeError(
                f"the state topic was created with {fields['shards']} partitions and now has {shards}; "
                "the number of shards cannot change, so start under a new name"
            )
        return Checkpoint(**fields)


def number_of(source: TopicPartition, options: RunOptions) -> int:
    return int(source.partition) if source.topic == options.input else RETRY


def resumable(stored: Checkpoint, admin: KafkaAdminClient, options: RunOptions) -> Checkpoint:
    """The checkpoint with a position in every partition, once it is sure that no event would be missed."""
    present = Checkpoint.first(admin, options, stored.shards)
    if stored.input != present.input:
        raise ResumeError(
            f"the state was built from the topic {stored.input}, not {present.input}; "
            f"to mine both, give this one another --name. To switch, {REBUILD}"
        )
    if stored.input_id != present.input_id:
        raise ResumeError(f"the topic {stored.input} has been deleted and created again; {REBUILD}")

    sources = sources_of(admin, options)
    with explained(f"find the start of {options.input}"):
        starts = admin.list_partition_offsets(dict.fromkeys(sources, OffsetSpec.EARLIEST))
    positions, lost = {}, {}
    for source, end in log_ends(admin, sources).items():
        number, start, place = number_of(source, options), starts[source].offset, _place(source)
        position = stored.positions.get(number, Position(offset=start))
        if position.offset > end:
            raise ResumeError(f"{place} ends at offset {end}, but was read to {position.offset}; {REBUILD}")
        if position.offset < start:
            lost[place] = start - position.offset
        positions[number] = position.model_copy(update={"offset": max(position.offset, start)})
    if lost and not options.skip_lost:
        places = ", ".join(f"{count} in {place}" for place, count in sorted(lost.items()))
        raise ResumeError(
            f"{sum(lost.values())} events were deleted before they were read ({places}); "
            "to keep the window and go on without them, run once with --skip-lost"
        )
    if lost:
        log.warning("events were deleted before they were read", events=sum(lost.values()), places=lost)
    return stored.model_copy(update={"positions": positions})


def _place(source: TopicPartition) -> str:
    return f"partition {source.partition} of {source.topic}"
