"""A source's baskets, ready to mine."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from basketstream.columns.items import Ints, ItemLists
from basketstream.columns.related import Lists
from basketstream.columns.rules import Rules
from basketstream.events.batch import Events
from basketstream.notes import notes
from basketstream.options.analysis import AnalysisOptions
from basketstream.related.snapshot import SnapshotLists
from basketstream.sources import Source, read
from basketstream.spelling import did_you_mean


@dataclass(frozen=True)
class Study:
    """Mining goes by the items' codes, as in the daemon. A catalog's names are put on afterwards."""

    baskets: ItemLists
    times: Ints | None
    options: AnalysisOptions  # with `ignore` and `never_recommend` as codes
    segments: NDArray[np.object_] | None = None
    labels: dict[str, str] = field(default_factory=dict)
    categories: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def of(source: Source, options: AnalysisOptions, timed: bool = False) -> "Study":
        return Study.of_events(read(source, options, timed=timed), options)

    @staticmethod
    def of_events(events: Events, options: AnalysisOptions, labels: dict[str, str] | None = None) -> "Study":
        """`labels` are names for the items that the catalog does not name."""
        if events.ids is not None:
            from basketstream.windows.receipts import standing_baskets

            sales = len(events) if events.empty_counts else np.count_nonzero(events.baskets.lengths)
            events = standing_baskets(events, options)
            if len(events) != sales:
                notes.info(f"{len(events):,} baskets stand once the events of each receipt are put together")
        if not (events.empty_counts or (lengths := events.baskets.lengths).all()):
            events = events.take(np.flatnonzero(lengths))
        if options.max_basket:
            events = events.take(np.flatnonzero(events.baskets.as_sets().lengths <= options.max_basket))
        study = Study(events.baskets, events.times, options, events.segments, labels or {})
        if options.catalog:
            study = study._with_catalog(options.catalog)
        study = study._with_codes()
        study._note_unknown_items(events.baskets)
        return study

    def _with_catalog(self, catalog: Path) -> "Study":
        from basketstream.analysis.catalog import read_catalog
        from basketstream.sources import read_categories
        from basketstream.sources.cells import renamed

        options, items = self.options, self.baskets.names
        found = read_catalog(catalog, items, options)
        if options.level:
            ignored = set(options.ignore)
            categories = ["" if item in ignored else found.get(item, item) for item in items]
            return replace(self, baskets=renamed(self.baskets, categories), labels={})
        return replace(self, labels=self.labels | found, categories=read_categories(options, items))

    def _with_codes(self) -> "Study":
        if not (codes := {name: code for code, name in self.labels.items()}):
            return self
        as_codes = {
            option: tuple(codes.get(name, name) for name in getattr(self.options, option))
            for option in ("ignore", "never_recommend")
        }
        return replace(self, options=self.options.model_copy(update=as_codes))

    def _note_unknown_items(self, as_read: ItemLists) -> None:
        """A misspelt item would otherwise do nothing, in silence."""
        for option, also in (("ignore", as_read.names), ("never_recommend", ())):
            if given := getattr(self.options, option):
                known = {*self.baskets.names, *also}
                if unknown := [name for name in given if name not in known]:
                    more = f" (and {len(unknown) - 1:,} more)" if len(unknown) > 1 else ""
                    hint = did_you_mean(unknown[0], known)
                    notes.warning(f"{option}: no basket holds {unknown[0]!r}{more}{hint}")

    def lists(self) -> Lists:
        return SnapshotLists(self.baskets, self.options, self.categories, self.labelled(self.baskets).names)

    def labelled(self, lists: ItemLists) -> ItemLists:
        if not self.labels:
            return lists
        return replace(lists, names=[self.labels.get(name, name) for name in lists.names])

    def labelled_rules(self, rules: Rules) -> Rules:
        if not self.labels:
            return rules
        antecedents = self.labelled(rules.antecedents)
        consequents = replace(rules.consequents, names=antecedents.names)
        popular = [(self.labels.get(item, item), count) for item, count in rules.popular]
        return replace(
            rules, antecedents=antecedents, consequents=consequents, popular=popular, labels=self.labels
        )
