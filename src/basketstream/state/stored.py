"""Keeps a compacted topic in step with a pipeline.

    window/format                 the version of everything else here
    window/checkpoint/PART        see manifest.py
    window/held/ROW/PART          a chunk of the closed slides' log, from this row on
    window/open:SLIDE/ROW/PART    a chunk of an open slide's events
    window/news/HASH/PART         the stories of the model whose name has this hash

A logged row needs no rewriting, so saving writes only new ones. Counts are not stored, but mined anew.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sized
from itertools import pairwise
from typing import TypeVar

from xxhash import xxh3_64_intdigest

from basketstream.columns.related import Lists
from basketstream.columns.rules import Rules
from basketstream.pipeline import Pipeline
from basketstream.related.shard import RelatedState
from basketstream.state import chunks
from basketstream.state.chunks import StateError
from basketstream.state.manifest import Manifest, mining_of, shape_of
from basketstream.windows.rows import RowLog

FORMAT = 1
PREFIX = "window/"
LARGEST_RECORD = 2**19  # bytes; the rare longer value is cut into parts
_CLOSED, _OPEN, _NEWS = "held", "open:", "news/"
# The weight of some rows is about half their bytes before compression.
_ROW_WEIGHT, _LIGHT, _FULL = 8, 2_000, 200_000

Output = TypeVar("Output", bound=Sized)


class StoredState:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._shape, self._mining = shape_of(pipeline.options), mining_of(pipeline.options)
        self._chunks: dict[str, deque[tuple[int, int]]] = {}  # the rows in each saved chunk of each log
        self._parts: dict[str, int] = {}  # how many records each saved value has
        self._manifest = b""
        self._unsent: dict[str, bytes | None] = {f"{PREFIX}format": b"%d" % FORMAT}

    def changes(self) -> dict[str, bytes | None]:
        """The records to write since the last call, all in one transaction. None is a tombstone.

        Valid between any two updates. If the write fails, start again with a new pipeline and a restore.
        """
        pipeline, segments = self._pipeline, self._pipeline.segments
        logs = {_CLOSED: pipeline.slides.store.log}
        logs |= {f"{_OPEN}{slide}": log for slide, log in sorted(pipeline.slides.open.items())}
        for name in self._chunks.keys() - logs.keys():
            for start, _ in self._chunks.pop(name):
                self._write(f"{name}/{start}", b"")
        for name, log in logs.items():
            self._save(name, log)
        for model, stories in pipeline.news.changes():
            self._write(f"{_NEWS}{xxh3_64_intdigest(model.encode())}", stories)
        manifest = Manifest(
            shape=self._shape,
            mining=self._mining,
            slides=pipeline.slides.count,
            closed=pipeline.slides.closed,
            logs={name: (log.first, log.stop) for name, log in logs.items()},
            placed=sorted(segments.values.names[segment] for segment in segments.modelled),
            windows=pipeline.windows,
            due=sorted(segments.due),
            inherited=sorted(pipeline.old_models),
            rebuilding=pipeline.rebuilding,
            related=pipeline.related.state,
            news=pipeline.news.state,
            budget_uses=pipeline.budget.uses,
            allowances=pipeline.budget.allowances,
        )
        if (text := manifest.model_dump_json().encode()) != self._manifest:
            self._write("checkpoint", text)
            self._manifest = text
        records, self._unsent = self._unsent, {}
        return records

    def restore(
        self,
        records: Mapping[str, bytes],
        published: Mapping[str, Rules],
        rebuild: bool = False,
        lists: Mapping[str, Lists] | None = None,
    ) -> None:
        """Bring a new pipeline to where the records left off. Records under other prefixes are ignored.

        `published` and `lists` are what each model has on the rules topic and on the related topic.
        If thresholds or filters have changed, every model closes one window at the next `advance`.
        With `rebuild`, only the window numbers are kept, and nothing is published until `end_rebuild`.
        """
        pipeline = self._pipeline
        try:
            values = self._join(records)
            saved = Manifest.model_validate_json(values["checkpoint"]) if values else None
            if saved:
                self._load_news(saved, values, rebuild)
            if saved and not rebuild:
                saved.refuse_other_shape(pipeline.options, pipeline.slides.count)
                self._load(saved, values)
                self._manifest = values["checkpoint"]
        except (KeyError, IndexError, ValueError) as error:
            if not rebuild:
                raise StateError(f"the stored window is damaged ({type(error).__name__}: {error})") from None
            saved = None
        if saved:
            pipeline.windows.update(saved.windows)
        if rebuild:
            self._unsent = dict.fromkeys(key for key in records if key.startswith(PREFIX)) | self._unsent
            self._parts.clear()
            pipeline.rebuilding = True
            pipeline.old_models.update(pipeline.windows)
            pipeline.related.restore(RelatedState(), {*pipeline.windows, *(lists or ())})
        self._resume(pipeline.related.resume, lists or {})
        self._resume(lambda name, rules: pipeline.segments.model(name).resume(rules), published)

    def _resume(self, resume: Callable[[str, Output], None], by_model: Mapping[str, Output]) -> None:
        for name, output in by_model.items():
            if len(output) and self._pipeline.segments.owns(name):
                resume(name, output)
                if name not in self._pipeline.windows:
                    self._pipeline.old_models.add(name)

    def _save(self, name: str, log: RowLog) -> None:
        saved = self._chunks.setdefault(name, deque())
        while saved and saved[0][1] <= log.first:
            self._write(f"{name}/{saved.popleft()[0]}", b"")
        start = saved[-1][1] if saved else log.first
        if start == log.stop:
            return

        def weight(start: int, stop: int) -> int:
            return log.baskets.count_items(start, stop) + _ROW_WEIGHT * (stop - start)

        # Merging only chunks of like size rewrites a row a few times at most. A chunk outlives its first
        # rows, so it must stay a small share of the log.
        limit = min(max(weight(log.first, log.stop) // 8, _LIGHT), _FULL)
        while saved and saved[-1][0] >= log.first and weight(saved[-1][0], log.stop) <= limit:
            if weight(*saved[-1]) > 2 * weight(start, log.stop):
                break
            start, _ = saved.pop()
            self._write(f"{name}/{start}", b"")
        step = -((start - log.stop) // -(-weight(start, log.stop) // limit))
        for rows in pairwise([*range(start, log.stop, step), log.stop]):
            self._write(
                f"{name}/{rows[0]}", chunks.encode(log.read(*rows), self._pipeline.segments.values.names)
            )
            saved.append(rows)

    def _write(self, name: str, value: bytes) -> None:
        """Replace a value. An empty one is removed."""
        for part in range(self._parts.pop(name, 0)):
            self._unsent[f"{PREFIX}{name}/{part}"] = None
        for part, start in enumerate(range(0, len(value), LARGEST_RECORD)):
            self._unsent[f"{PREFIX}{name}/{part}"] = value[start : start + LARGEST_RECORD]
            self._parts[name] = part + 1

    def _join(self, records: Mapping[str, bytes]) -> dict[str, bytes]:
        ours = {key.removeprefix(PREFIX): value for key, value in records.items() if key.startswith(PREFIX)}
        if ours and (found := int(ours.pop("format"))) > FORMAT:
            raise StateError(
                f"the stored window is in format {found}, from a newer basketstream; "
                f"this one reads format {FORMAT}, so upgrade it"
            )
        for key in ours:
            name = key.rpartition("/")[0]
            self._parts[name] = self._parts.get(name, 0) + 1
        return {
            name: b"".join(ours[f"{name}/{part}"] for part in range(parts))
            for name, parts in self._parts.items()
        }

    def _load_news(self, saved: Manifest, values: dict[str, bytes], rebuild: bool) -> None:
        news = self._pipeline.news
        stories = [values.pop(name) for name in list(values) if name.startswith(_NEWS)]
        if rebuild:
            same_times = all(saved.shape[name] == self._shape[name] for name in ("slide", "offset"))
            news.restore(stories, same_slides=same_times and self._pipeline.options.by_time)
            news.save_all()
        else:
            news.restore(stories, same_slides=True)
            news.state = saved.news

    def _load(self, saved: Manifest, values: dict[str, bytes]) -> None:
        pipeline, slides, segments = self._pipeline, self._pipeline.slides, self._pipeline.segments
        starts = defaultdict(list)
        for key in values.keys() - {"checkpoint"}:
            name, row = key.split("/")
            starts[name].append(int(row))
        for name, (first, stop) in saved.logs.items():
            log = slides.store.log if name == _CLOSED else RowLog(pipeline.vocabulary)
            log.start_at(first)
            self._chunks[name] = deque()
            for start in sorted(starts[name]):
                if start > log.stop:
                    break
                rows = chunks.decode(values[f"{name}/{start}"], pipeline.vocabulary, segments.values)
                (slides.store if name == _CLOSED else log).append(rows.slice(log.stop - start, len(rows)))
                self._chunks[name].append((start, log.stop))
            if log.stop != stop:
                raise ValueError(f"{PREFIX}{name}/{log.stop} is missing")
            if name != _CLOSED:
                slides.reopen(int(name.removeprefix(_OPEN)), log)

        slides.closed, pipeline.rebuilding = saved.closed, saved.rebuilding
        pipeline.old_models.update(saved.inherited)
        pipeline.related.restore(saved.related, saved.windows)
        if saved.closed is not None:
            slides.store.expire(gone := saved.closed - saved.slides)
            segments.reload(gone, saved.placed)
            segments.due.update(saved.due)
            if same_rules := saved.has_mining(self._mining):
                pipeline.budget.uses, pipeline.budget.allowances = saved.budget_uses, saved.allowances
            if not same_rules or saved.related.settings not in ("", pipeline.related.state.settings):
                segments.due.update(saved.windows.keys() - pipeline.old_models)
            pipeline.expire()  # the window may be shorter now, or allow more models
