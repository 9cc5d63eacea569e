"""A table of products, and which of its columns say what."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from basketstream.options.base import Options


class CatalogOptions(Options):
    catalog: Path | None = Field(None, description="A table of products, with their names and categories.")
    level: str | None = Field(None, description="Mine this column of the catalog, such as category.")
    catalog_key: str | None = Field(None, description="The catalog's column that holds the baskets' items.")
    catalog_name: str | None = Field(None, description="The catalog's column that holds the names to show.")
    catalog_category: str | None = Field(
        None, description="The catalog's column of categories, which give rare products their related items."
    )

    @model_validator(mode="after")
    def _has_a_catalog(self) -> Self:
        for name in type(self).model_fields:
            if name.startswith(("level", "catalog_")) and getattr(self, name) and not self.catalog:
                raise ValueError(f"{name} names a column of a catalog, so give catalog too")
        return self
