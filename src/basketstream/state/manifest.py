"""All of the state but its rows: where the slides and models stand, and the settings that shaped them."""

from typing import Any

from pydantic import BaseModel

from basketstream.errors import BasketstreamError
from basketstream.models.model import BudgetUse
from basketstream.news.shard import NewsState
from basketstream.options.mining import FeedOptions
from basketstream.options.windows import StreamOptions, spell
from basketstream.related.shard import RelatedState


class SettingsChangedError(BasketstreamError):
    """The stored window cannot serve the new settings. Only a rebuild from the input can."""


class Manifest(BaseModel):
    shape: dict[str, Any]  # settings that decided which rows were kept
    mining: dict[str, Any]  # settings that may change at a restart
    slides: int  # in a window
    closed: int | None
    logs: dict[str, tuple[int, int]]  # the first row and the stop of each
    placed: list[str]  # the segments that have a model
    windows: dict[str, int]
    due: list[str]
    inherited: list[str]  # the pipeline's `old_models`
    rebuilding: bool = False
    related: RelatedState = RelatedState()  # 0.1.0 had no lists
    news: NewsState = NewsState()  # nor news
    budget_uses: dict[str, BudgetUse] = {}
    allowances: dict[str, int] = {}

    def has_mining(self, settings: dict[str, Any]) -> bool:
        """A setting that was not stored had its default."""
        stored = FeedOptions().model_dump(mode="json") | self.mining
        return settings.items() <= stored.items()

    def refuse_other_shape(self, options: StreamOptions, slides: int) -> None:
        stored = {"unique_ids": False} | self.shape  # 0.1.0 did not store it
        changed = [
            f"{name} was {_shown(stored[name])} and is now {_shown(value)}"
            for name, value in shape_of(options).items()
            if stored[name] != value
        ]
        if slides > self.slides and not changed:
            changed = [f"window was {self.mining['window']} and is now longer, {spell(options.spans[0])}"]
        if changed:
            raise SettingsChangedError(f"the stored window cannot serve these settings: {'; '.join(changed)}")


def shape_of(options: StreamOptions) -> dict[str, Any]:
    return {
        "slide": spell(options.spans[1]),
        "offset": spell(options.offset),
        "id_span": spell(options.id_span),
        "unique_ids": options.unique_ids,
        "lines": options.lines,
        "segment_by": options.segment_by,
        "all_model": options.all_model,
    }


def mining_of(options: StreamOptions) -> dict[str, Any]:
    settings = options.mining.model_dump(mode="json", exclude={"related"}) | {
        "window": spell(options.spans[0])
    }
    return {
        name: sorted(set(value)) if isinstance(value, list) else value for name, value in settings.items()
    }


def _shown(value: Any) -> str:
    return {None: "not set", True: "on", False: "off"}.get(value, value)
