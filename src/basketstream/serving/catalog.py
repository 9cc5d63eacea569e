"""What a reader knows of the products, from a file that may be replaced while it runs."""

import logging
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from basketstream.columns.rules import Rules
from basketstream.errors import BasketstreamError, InputError
from basketstream.options.catalog import CatalogOptions
from basketstream.options.serving import ProductOptions

CHECK_EVERY = 1.0  # seconds between looks at the file

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Catalog:
    """It never changes. Each mapping is by item, and is empty if the file has no such column."""

    key: str = ""  # the column of items
    items: frozenset[str] = frozenset()
    names: Mapping[str, str] = field(default_factory=dict)
    categories: Mapping[str, str] = field(default_factory=dict)
    unavailable: frozenset[str] = frozenset()
    # For price and margin: each product's, with 1 as the median. Or why the column could not be read.
    relative: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    unreadable: Mapping[str, str] = field(default_factory=dict)
    members: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by category: its products
    levels: Mapping[str, str] = field(default_factory=dict)  # with `level`: what each product is mined as

    def name(self, item: str) -> str:
        """The name to show, which is the item itself if the catalog has none."""
        return self.names.get(item, item)

    def label(self, item: str) -> str:
        """For a person who needs both: the name, and then the item."""
        return item if (name := self.name(item)) == item else f"{name} ({item})"

    def named(self, rules: Rules) -> Rules:
        """The same rules, with a label in place of each item."""
        labels = list(map(self.label, rules.antecedents.names))
        left, right = (replace(side, names=labels) for side in (rules.antecedents, rules.consequents))
        return replace(rules, antecedents=left, consequents=right)

    @staticmethod
    def of_names(options: CatalogOptions, items: Sequence[str]) -> "Catalog":
        """Just the names, if there is a catalog. Categories that are mined need none."""
        from basketstream.sources import names
        from basketstream.sources.catalog import CatalogFile

        if not options.catalog or options.level:
            return Catalog()
        file = CatalogFile(options.catalog, options, items)
        return Catalog(names=file.values(file.column("catalog_name", names.LABEL)))

    @staticmethod
    def read(path: Path, options: ProductOptions, items: Sequence[str] = ()) -> "Catalog":
        """`items`, if some are known, tell which column is the key."""
        from basketstream.sources import names  # a reader without a catalog needs no Polars
        from basketstream.sources.catalog import CatalogFile

        file = CatalogFile(path, options, items or None)
        if not (listed := frozenset(file.values(file.key))):
            raise InputError(f"{path} lists no products")
        if options.level:
            return Catalog(file.header[file.key], listed, levels=file.categories())
        categories = file.values(file.column("catalog_category", names.CATEGORY))
        members: dict[str, list[str]] = {}
        for item, category in categories.items():
            members.setdefault(category, []).append(item)
        relative, unreadable = {}, {}
        for amount, usual in ("price", names.PRICE), ("margin", names.MARGIN):
            column = file.column(f"catalog_{amount}", usual)
            try:
                relative[amount] = _relative(file.amounts(column))
            except InputError as error:  # it matters only to someone who weighs by it
                unreadable[amount] = str(error)
        return Catalog(
            file.header[file.key],
            listed,
            file.values(file.column("catalog_name", names.LABEL)),
            categories,
            file.unavailable(file.column("catalog_available", names.AVAILABLE)),
            relative,
            unreadable,
            members,
        )


class CatalogWatch:
    """Keeps `catalog` as the file is. A file that cannot be read leaves the last good one in use."""

    def __init__(self, path: Path, options: ProductOptions) -> None:
        self._path, self._options = path, options
        self._matched = bool(options.catalog_key or options.level)
        self._lock = threading.Lock()
        self._seen = self._tried = self._version()
        self.catalog = Catalog.read(path, options)
        self.problem: str | None = None

    def match(self, items: Sequence[str]) -> None:
        """Once the first items are known: if the catalog has none of them, another column may be its key."""
        if items and not self._matched:
            self._matched = True
            with self._lock:
                if self.catalog.items.isdisjoint(items):
                    self._read(items)
                if self.catalog.items.isdisjoint(items):
                    log.warning("%s has none of the best sellers, such as %r", self._path, items[0])
                elif self.catalog.key:
                    self._options = self._options.model_copy(update={"catalog_key": self.catalog.key})

    def watch(self, closing: threading.Event) -> None:
        while not closing.wait(CHECK_EVERY):
            self.check()

    def check(self) -> None:
        """A changed file is read once it has stood still between two checks, since it may be half written."""
        with self._lock:
            earlier, self._seen = self._seen, self._version()
            if earlier == self._seen != self._tried:
                self._read()

    def _read(self, items: Sequence[str] = ()) -> None:
        self._tried = self._version()
        try:
            catalog = Catalog.read(self._path, self._options, items)
        except Exception as error:  # whatever it was, the watch must go on
            self.problem = str(error)
            known = isinstance(error, BasketstreamError | OSError)
            log.warning("keeping the last catalog: %s", error, exc_info=not known)
        else:
            if self._version() == self._tried:
                self.catalog, self.problem = catalog, None

    def _version(self) -> tuple[int, int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns


def _relative(amounts: Mapping[str, float]) -> dict[str, float]:
    usual = median([amount for amount in amounts.values() if amount > 0] or [1])
    return {item: max(amount, 0) / usual for item, amount in amounts.items()}
