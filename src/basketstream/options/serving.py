"""What is asked of the published rules, and where they are served."""

from pydantic import Field

from basketstream.options.base import Options
from basketstream.options.catalog import CatalogOptions
from basketstream.options.mining import Names


class ModelOptions(Options):
    model: Names = Field(
        (),
        description="A model, as store=s12. `recommend` refines `all` by one; the others print only these.",
    )


class SuggestionOptions(Options):
    k: int = Field(10, ge=1, le=1000, description="Suggestions for each cart.")


class ControlOptions(Options):
    """What a shop lets be suggested, and what it prefers."""

    exclude: Names = Field((), description="Items never to suggest.")
    only_category: Names = Field((), description="Suggest only from these categories of the catalog.")
    never_category: Names = Field((), description="Never suggest from these categories of the catalog.")
    max_per_category: int | None = Field(None, ge=1, description="Most suggestions from one category.")
    min_score: float = Field(0, ge=0, description="Least score. Above 0, popular items do not fill up.")
    price_weight: float = Field(
        0, ge=0, le=4, description="Multiply each score by the item's relative price to this power."
    )
    margin_weight: float = Field(0, ge=0, le=4, description="The same for the item's margin.")


class ProductOptions(CatalogOptions):
    catalog_available: str | None = Field(
        None, description="The catalog's column that says what is in stock: yes or no, or a quantity."
    )
    catalog_price: str | None = Field(None, description="The catalog's column of prices.")
    catalog_margin: str | None = Field(None, description="The catalog's column of margins.")


class ServerOptions(Options):
    host: str = Field(
        "127.0.0.1", min_length=1, description="Serve HTTP on this address. Anyone who reaches it can read."
    )
    port: int = Field(8080, ge=0, le=65_535, description="Serve HTTP on this port. 0: a free one.")
    allow_host: Names = Field((), description="Answer under this host name, besides localhost.")
