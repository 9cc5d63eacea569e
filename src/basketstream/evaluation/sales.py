"""A file's baskets in the order of their sale, each with its segment and its customer."""

import json
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketstream.analysis.study import Study
from basketstream.columns.items import Ints, ItemLists
from basketstream.columns.recommend import ModelLists
from basketstream.evaluation.trial import as_sets
from basketstream.events.batch import Events
from basketstream.models.segments import ALL
from basketstream.notes import notes
from basketstream.options.analysis import AnalysisOptions
from basketstream.options.mining import MiningOptions
from basketstream.related.snapshot import SnapshotLists
from basketstream.sources import Source, names, read
from basketstream.sources.delimited import Delimited
from basketstream.sources.headers import find_header
from basketstream.sources.opening import open_cells
from basketstream.sources.reading import errors_name, read_source
from basketstream.sources.table import Table


@dataclass(frozen=True)
class Sales:
    baskets: ItemLists  # as sets, without ignored items
    times: Ints | None
    options: AnalysisOptions  # with `ignore` and `never_recommend` as codes
    categories: dict[str, str]
    segment_by: str | None = None
    segments: NDArray[np.object_] | None = None
    customers: NDArray[np.object_] | None = None

    @staticmethod
    def of(
        source: Source,
        options: AnalysisOptions,
        segment_by: str | None = None,
        customer_field: str | None = None,
    ) -> "Sales":
        """Without `customer_field`, a column with a usual name for the customer is taken."""
        cells = None
        if isinstance(source, str | PathLike):
            with errors_name("standard input" if source == "-" else str(source)):
                cells = open_cells(source, options)

        def read_with(field: str | None) -> Events:
            if cells is None:
                return read(source, options, field, timed=True)
            return read_source(source, options, field, True, cells)

        fields = _field_names(source if cells is None else cells, options)
        if not customer_field and (found := names.matching(fields, names.CUSTOMER)):
            notes.info(f"customers by {(customer_field := fields[found[0]])}")
        events = read_with(segment_by or customer_field)
        segments = events.segments if segment_by else None
        customers = (read_with(customer_field) if segment_by else events).segments if customer_field else None

        study = Study.of_events(replace(events, segments=np.arange(len(events)).astype(object)), options)
        assert study.segments is not None
        times = study.times
        order = np.arange(len(study.baskets)) if times is None else np.argsort(times, kind="stable")
        rows = study.segments[order].astype(np.int64)
        return Sales(
            as_sets(study.baskets.by_name(), study.options.ignore).take(order),
            None if times is None else times[order],
            study.options,
            study.categories,
            segment_by,
            *(None if column is None else column[rows] for column in (segments, customers)),
        )

    def segments_of(self, rows: Ints) -> list[str] | None:
        """The name of each basket's own model."""
        return None if self.segments is None else [f"{self.segment_by}={one}" for one in self.segments[rows]]

    def models(
        self, rows: Ints, options: MiningOptions, wanted: Collection[str] | None
    ) -> dict[str, ModelLists]:
        """Freshly counted lists of these baskets, and of those among them of each wanted segment."""
        rows_of = {ALL: rows}
        if wanted:
            segments = np.array(self.segments_of(rows))
            rows_of |= {name: rows[segments == name] for name in set(wanted)}
        return {
            name: SnapshotLists(
                self.baskets.take(its), options, self.categories if name == ALL else {}
            ).model(name)
            for name, its in rows_of.items()
            if len(its) or name == ALL
        }

    def history(self, row: int) -> list[str]:
        """All that this basket's customer had bought before it, oldest first."""
        if self.customers is None or (customer := self.customers[row]) is None:
            return []
        rows = self._rows_of_customer[customer]
        return [self.baskets.names[item] for item in self.baskets.take(rows[rows < row]).items.tolist()]

    @cached_property
    def _rows_of_customer(self) -> dict[str, Ints]:
        rows = defaultdict(list)
        for row, customer in enumerate(() if self.customers is None else self.customers.tolist()):
            rows[customer].append(row)
        return {customer: np.array(its_rows) for customer, its_rows in rows.items()}


def _field_names(source: Any, options: AnalysisOptions) -> list[str]:
    """Those of a table or a frame, or of the first event."""
    if isinstance(source, Table):
        return list(source.header)
    if isinstance(source, Delimited):
        return [] if (row := find_header(source.head, options)) is None else list(source.head[row])
    if hasattr(type(source), "columns"):
        return list(map(str, source.columns))
    first = source[0] if isinstance(source, list | tuple) and source else None
    with suppress(TypeError, ValueError):
        first = json.loads(first)  # type: ignore[arg-type]
    return list(first) if isinstance(first, dict) else []
