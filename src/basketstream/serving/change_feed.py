"""The topics as a change feed again: first the present table, then each window's changes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from queue import Empty, Queue

from basketstream.options.connection import ConnectionOptions
from basketstream.outputs.feed import read_rules
from basketstream.outputs.update import Update
from basketstream.serving.contract import WindowLine
from basketstream.serving.model_views import Window
from basketstream.serving.rule_table import RuleTable


class ChangeFeed(RuleTable):
    """Follows as a table does, but hands the windows on. After a reload it gives just the difference."""

    def __init__(self, options: ConnectionOptions, models: Collection[str] | None = None) -> None:
        self._arrivals: Queue[tuple[Iterable[Window], bool]] = Queue(maxsize=4)
        self._values: dict[str, dict[bytes, bytes]] = defaultdict(dict)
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
            yield from (self._update(window.line, window.changes) for window in windows)

    def _differences(self, windows: Iterable[Window]) -> Iterator[Update]:
        # Whatever was held is gone, unless the new load has it.
        emptied = {"baskets": 0, "rules": 0}
        lines = {model: line.model_copy(update=emptied) for model, line in self._lines.items()}
        changes: dict[str, dict[bytes, bytes | None]] = defaultdict(dict)
        changes.update({model: dict.fromkeys(values) for model, values in self._values.items()})
        for window in windows:
            lines[window.line.model] = window.line
            changes[window.line.model].update(window.changes)
        for model, line in sorted(lines.items()):
            held = self._values[model]
            differing = {key: value for key, value in changes[model].items() if held.get(key) != value}
            if differing or (line != self._lines.get(model) and (line.baskets or model in self._lines)):
                yield self._update(line, differing)

    def _update(self, line: WindowLine, changes: Mapping[bytes, bytes | None]) -> Update:
        held = self._values[line.model]
        added: list[bytes] = []
        updated: list[bytes] = []
        removed: list[bytes] = []
        for key, value in changes.items():
            if value is not None:
                (updated if key in held else added).append(value)
                held[key] = value
            elif key in held:
                removed.append(held.pop(key))
        self._lines[line.model] = line
        return Update(
            line.model,
            line.window,
            line.start,
            line.end,
            read_rules(added),
            read_rules(updated),
            read_rules(removed),
            line.baskets,
            line.rules,
            line.stale,
            [],
        )
