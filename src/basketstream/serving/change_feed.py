"""The topics as a change feed again: first the present table, then each window's changes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from queue import Empty, Queue

import numpy as np

from basketstream.columns.rules import COUNTS
from basketstream.options.connection import ConnectionOptions
from basketstream.outputs.rule_records import (
    ADDED,
    REMOVED,
    UPDATED,
    RuleLog,
    RuleRecords,
    first_and_last_rows,
)
from basketstream.outputs.update import InForce, Update
from basketstream.serving.contract import WindowLine
from basketstream.serving.model_views import Window
from basketstream.serving.rule_table import RuleTable


class ChangeFeed(RuleTable):
    """Follows as a table does, but hands the windows on. After a reload it gives just the difference."""

    _follows_lists = False

    def __init__(self, options: ConnectionOptions, models: Collection[str] | None = None) -> None:
        self._arrivals: Queue[tuple[Iterable[Window], bool]] = Queue(maxsize=4)
        self._logs: dict[str, RuleLog] = defaultdict(RuleLog)
        self._lines: dict[str, WindowLine] = {}
        super().__init__(options, models=models)

    def apply(self, windows: Iterable[Window], afresh: bool = False) -> None:
        self._arrivals.put((windows, afresh))

    def updates(self, timeout: float = 1) -> Iterator[Update]:
        """Those that arrive next, if any do in time."""
        try:
            windows, afresh = self._arrivals.get(timeout=timeout)
        except Empty:
            return
        if afresh:
            yield from self._differences(windows)
        else:
            for window in windows:
                self._logs[window.line.model] = self._logs[window.line.model].appended(window.changes or ())
                records = RuleRecords.concat(window.changes or ())
                yield self._update(
                    window.line, *(records.only(records.kinds == kind) for kind in (ADDED, UPDATED, REMOVED))
                )

    def _differences(self, windows: Iterable[Window]) -> Iterator[Update]:
        # Whatever was held is gone, unless the new load has it.
        emptied = {"baskets": 0, "rules": 0}
        lines = {model: line.model_copy(update=emptied) for model, line in self._lines.items()}
        held, self._logs = self._logs, defaultdict(RuleLog)
        for line, _, changes, *_ in windows:
            lines[line.model] = line
            self._logs[line.model] = self._logs[line.model].appended(changes or ())
        for model, line in sorted(lines.items()):
            differing = _difference(held[model].present, self._logs[model].present)
            is_news = line != self._lines.get(model) and (line.baskets or model in self._lines)
            if is_news or any(differing):
                yield self._update(line, *differing)

    def _update(
        self, line: WindowLine, added: RuleRecords, updated: RuleRecords, removed: RuleRecords
    ) -> Update:
        self._lines[line.model] = line
        changes = added.rules, updated.rules, removed.rules
        which = line.model, line.window, line.start, line.end
        in_force = {name: getattr(line, name) for name in InForce._fields}
        return Update(*which, *changes, line.baskets, line.rules, [], **in_force)


def _difference(old: RuleRecords, new: RuleRecords) -> tuple[RuleRecords, RuleRecords, RuleRecords]:
    """The added, the updated and the removed."""
    if not (len(old) and len(new)):
        return new, RuleRecords.concat([]), old
    first, last = first_and_last_rows([old, new])
    in_old, in_new, last = first < len(old), last >= len(old), last - len(old)
    before, after = first[in_old & in_new], last[in_old & in_new]
    moved = np.any(
        [getattr(old.rules, name)[before] != getattr(new.rules, name)[after] for name in COUNTS], 0
    )
    return new.take(last[~in_old]), new.take(after[moved]), old.take(first[~in_new])
