"""The options of the commands that study a whole file."""

from basketstream.options.catalog import CatalogOptions
from basketstream.options.files import FileOptions
from basketstream.options.mining import MiningOptions


class AnalysisOptions(MiningOptions, CatalogOptions, FileOptions):
    """All that decides the rules of a file."""
