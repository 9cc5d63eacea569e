"""What only the daemon needs."""

import re
from datetime import timedelta
from typing import Any, Literal

from pydantic import Field, field_validator

from basketstream.options.base import Options
from basketstream.options.intake import InputOptions, IntakeOptions
from basketstream.options.windows import Duration, StreamOptions

# JSON may spell a character in six bytes. A record's million bytes then hold a window's line with its 50
# best sellers, or a rule of 30 items, whose billion subsets no memory would.
LONGEST_NAME = 2_500


class DaemonOptions(Options):
    until_end: bool = Field(False, description="Treat the topic's present end like a file's, then exit.")
    listen: str | None = Field(
        None, description="Serve /metrics, /healthz and /readyz on a port (of 127.0.0.1), or on HOST:PORT."
    )
    shards: int | None = Field(
        None,
        ge=1,
        le=256,
        description="Instances that can share the models. Fixed at first start. Default: 1.",
    )
    session_timeout: Duration = Field(
        timedelta(seconds=6), description="An instance silent for this long loses its shards to a standby."
    )
    commit_interval: Duration = Field(
        timedelta(seconds=2), description="Time between commits, between windows or while catching up."
    )
    skip_lost: bool = Field(False, description="Go on when unread events have fallen out of retention.")
    log_format: Literal["json", "text"] | None = Field(
        None, description="The form of the log on stderr. Default: text on a terminal, else JSON Lines."
    )
    log_level: Literal["debug", "info", "warning"] = Field(
        "info", description="debug adds each commit and the Kafka client's own warnings."
    )

    @field_validator("listen", mode="before")
    @classmethod
    def _is_an_address(cls, value: Any) -> str | None:
        if value is None:
            return None
        parts = re.fullmatch(r"(?:([\w.-]+|\[[\w:.%]+\]):)?(\d{1,5})", str(value).strip(), re.ASCII)
        if not parts or int(parts[2]) >= 2**16:
            raise ValueError("must be a port, or HOST:PORT such as 0.0.0.0:9464")
        return f"{parts[1] or '127.0.0.1'}:{parts[2]}"

    @field_validator("session_timeout")
    @classmethod
    def _is_a_session(cls, timeout: timedelta) -> timedelta:
        if not timedelta(milliseconds=500) <= timeout <= timedelta(minutes=5):
            raise ValueError("must be between 500ms and 5m")
        return timeout


class RunOptions(DaemonOptions, IntakeOptions, StreamOptions, InputOptions):
    @field_validator("max_name_length")
    @classmethod
    def _fits_a_record(cls, length: int) -> int:
        if length > LONGEST_NAME:
            raise ValueError(
                f"must be at most {LONGEST_NAME:,} in the daemon, so that Kafka takes each record"
            )
        return length
