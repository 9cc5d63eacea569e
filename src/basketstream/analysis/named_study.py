"""A source's baskets, with the names and prices that it or a catalog gives its items."""

from dataclasses import dataclass, replace

import polars as pl

from basketstream.analysis.catalog import told_apart
from basketstream.analysis.study import Study
from basketstream.errors import InputError, OptionError
from basketstream.notes import notes
from basketstream.options.analysis import AnalysisOptions
from basketstream.options.compare import CompareOptions
from basketstream.sources import Source, names, read
from basketstream.sources.catalog import CatalogFile
from basketstream.sources.purchases import Purchases
from basketstream.sources.till import TableReader


@dataclass(frozen=True)
class NamedStudy:
    study: Study
    purchases: Purchases | None  # of till lines

    @staticmethod
    def of(
        source: Source, options: AnalysisOptions, segment_by: str | None = None, timed: bool = False
    ) -> "NamedStudy":
        readers: list[TableReader] = []
        events = read(source, options, segment_by, timed, on_lines=readers.append)
        purchases = Purchases(readers[0]) if readers else None
        labels = dict(told_apart(purchases.names(), events.baskets.names).iter_rows()) if purchases else {}
        return NamedStudy(Study.of_events(events, options, labels), purchases)

    def usual_spending(self, options: CompareOptions) -> dict[str, float]:
        """The money of each item's median line, which no bulk order moves. Empty without prices."""
        if options.price_field and not self.purchases:
            raise OptionError("price_field needs till lines; for other baskets, give a catalog with prices")
        try:
            return dict(self._lines(options).drop_nulls().group_by("item").median().iter_rows())
        except InputError as error:
            if options.price_field or options.catalog_price:
                raise
            notes.warning(f"{error}, so changes are ranked by baskets and not by money")
            return {}

    def _lines(self, options: CompareOptions) -> pl.DataFrame:
        """The `item` and `amount` of each till line or, without till lines, of one of each product."""
        purchases = self.purchases
        amounts = purchases.amounts(options.price_field) if purchases and not options.catalog_price else None
        items = purchases.items if purchases else pl.Series(self.study.baskets.names, dtype=pl.String)
        if options.catalog and (amounts is None or options.level):
            known = None if options.level and not purchases else items.unique().to_list()
            catalog = CatalogFile(options.catalog, options, known)
            if amounts is None and (column := catalog.column("catalog_price", names.PRICE)) is not None:
                prices = catalog.amounts(column)
                items = pl.Series(list(prices), dtype=pl.String) if known is None else items
                amounts = items.replace_strict(prices, default=None, return_dtype=pl.Float64)
                amounts *= purchases.quantities() if purchases else 1
                notes.info(f"money by {catalog.header[column]} in {catalog.path}")
            items = items.replace(catalog.categories()) if options.level else items
        return pl.DataFrame({"item": items, "amount": amounts}, {"item": pl.String, "amount": pl.Float64})


def with_names(source: Source, options: AnalysisOptions) -> Study:
    """Its items have the catalog's names or, without one, those that stand beside the source's codes."""
    return Study.of(source, options) if options.catalog else NamedStudy.of(source, options).study


def for_programs(study: Study) -> Study:
    """JSON and CSV keep the codes, unless names were asked for with a catalog."""
    return study if study.options.catalog else replace(study, labels={})
