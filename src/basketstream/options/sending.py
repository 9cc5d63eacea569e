"""What `feed` and `backfill` need."""

from pathlib import Path

from pydantic import Field

from basketstream.options.base import Options
from basketstream.options.files import FileOptions
from basketstream.options.intake import InputOptions, IntakeOptions


class SendingOptions(Options):
    rate: float | None = Field(
        None, gt=0, description="Most events a second. Default: no limit; 100 if live."
    )
    partitions: int | None = Field(
        None, ge=1, le=1000, description="Create the input topic with this many, if it is missing."
    )
    in_order: bool = Field(False, description="Keep the file's order in one partition, for count windows.")


class SegmentOptions(Options):
    segment_by: str | None = Field(None, min_length=1, description="The field that `run` segments by.")


class HistoryOptions(FileOptions, SegmentOptions):
    """How a file is read on its way to Kafka."""


class FeedFileOptions(SendingOptions, HistoryOptions, InputOptions):
    pass


class BackfillOptions(HistoryOptions, IntakeOptions, InputOptions):
    file_config: Path | None = Field(None, description="TOML on how to read the files, if unlike the topic.")
