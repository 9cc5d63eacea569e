"""What is asked of the published rules, and where they are served."""

from pydantic import Field

from basketstream.options.base import Options
from basketstream.options.mining import Names


class ModelOptions(Options):
    model: Names = Field(
        (), description="A model, as store=s12. `rules` prints only these; `recommend` asks one before `all`."
    )


class SuggestionOptions(Options):
    k: int = Field(10, ge=1, le=1000, description="Suggestions for each cart.")


class ServerOptions(Options):
    host: str = Field(
        "127.0.0.1", min_length=1, description="Serve HTTP on this address. Anyone who reaches it can read."
    )
    port: int = Field(8080, ge=0, le=65_535, description="Serve HTTP on this port. 0: a free one.")
    allow_host: Names = Field((), description="Answer under this host name, besides localhost.")
