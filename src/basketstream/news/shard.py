"""The news of all of a shard's models, and what must be stored so that each piece is told once."""

from collections.abc import Iterable, Iterator

from pydantic import BaseModel, TypeAdapter

from basketstream.columns.change import FALSE_DISCOVERY_RATE
from basketstream.columns.news import News
from basketstream.index.basket_index import BasketIndex
from basketstream.news.look import Look
from basketstream.news.settings import LEAST_EXCESS, SHORTER, Settings
from basketstream.news.story import Story, Subject
from basketstream.news.timeline import Timeline
from basketstream.options.windows import StreamOptions
from basketstream.windows.slides import Slides

_STORY_BYTES = 1024
_BUDGET_A_STORY = 16 * _STORY_BYTES  # stories take a sixteenth of a model's memory at most
_STORED = TypeAdapter(tuple[str, list[Story]])


class NewsState(BaseModel):
    since: int | None = None  # the first slide that is known
    closed: dict[str, int] = {}  # the slide of each model's last window


class ShardNews:
    def __init__(self, options: StreamOptions, slides: Slides) -> None:
        self._settings, self._slides = Settings(options, slides.count), slides
        self._ignored = set(options.ignore)
        self._stories: dict[str, dict[Subject, Story]] = {}
        self._timelines: dict[str, Timeline] = {}
        self._unsaved: set[str] = set()
        self.state = NewsState()

    @property
    def nbytes(self) -> int:
        stories = _STORY_BYTES * sum(map(len, self._stories.values()))
        return stories + sum(timeline.nbytes for timeline in self._timelines.values())

    def budget_needed(self, model: str) -> int:
        """The allowance under which this model has room for as many stories again."""
        return 2 * _BUDGET_A_STORY * len(self._stories.get(model, ()))

    def changes(self) -> Iterator[tuple[str, bytes]]:
        """The stories of each model whose stories have changed since the last call. Empty for none."""
        unsaved, self._unsaved = self._unsaved, set()
        for model in sorted(unsaved):
            stories = self._stories.get(model)
            yield model, _STORED.dump_json((model, list(stories.values()))) if stories else b""

    def restore(self, values: Iterable[bytes], same_slides: bool) -> None:
        """A model's next window ends the stories of items now ignored, and all if slides have new numbers."""
        for model, stories in map(_STORED.validate_json, values):
            for story in stories:
                holds = same_slides and self._ignored.isdisjoint(story.news.items)
                kept = story if holds else story._replace(is_stale=True)
                self._stories.setdefault(model, {})[story.news.items] = kept

    def save_all(self) -> None:
        self._unsaved.update(self._stories)

    def close(self, model: str, index: BasketIndex, window: int, allowance: int, is_last: bool) -> list[News]:
        """What this window has to tell: endings, then the strongest first."""
        stories, told = self._stories.get(model, {}), []
        is_last |= not self._settings.recent
        if over := [story for story in stories.values() if is_last or story.is_stale]:
            running = (story.news for story in over if story.is_told and story.ended is None)
            told = [news.ending(window, self._slides.bounds[1]) for news in running]
            self._keep(model, {items: one for items, one in stories.items() if not (is_last or one.is_stale)})
        if is_last or self._slides.closed is None:
            self._timelines.pop(model, None)
            self.state.closed.pop(model, None)
            return told
        told += self._look(model, index, window, allowance // _BUDGET_A_STORY, self._slides.closed)
        return sorted(told, key=lambda news: (news.type != "ended", -abs(news.excess), news.items))

    def _look(self, model: str, index: BasketIndex, window: int, room: int, closed: int) -> list[News]:
        settings, slides, state = self._settings, self._slides, self.state
        oldest = closed if slides.store.oldest_slide is None else slides.store.oldest_slide
        if state.since is None or oldest < state.since:
            state.since = oldest
        before, state.closed[model] = state.closed.get(model, closed - slides.count), closed
        stories, first = self._stories.get(model, {}), max(state.since, slides.gone + 1)
        if len(index) < 4 * LEAST_EXCESS and not stories:
            return []

        def has_come(every: int) -> bool:
            return (closed + 1) // every > (before + 1) // every

        steps = closed // settings.slides_a_step - first // settings.slides_a_step + 1
        looks = settings.looks(steps, len(index))
        spans = [span for span, every in looks if has_come(every)]
        if not spans or not ((rhythm := settings.rhythm(steps)) or stories):
            return []
        timeline = self._timeline(model, index, first, closed)
        look = Look(model, window, dict(stories), room, timeline, settings, slides.start_of, slides.bounds[1])
        look.end_stories(spans)
        if rhythm and rhythm.longest:
            all_pairs = has_come(looks[0][1] * SHORTER)
            look.find_stories(spans, rhythm, all_pairs, FALSE_DISCOVERY_RATE * looks[-1][1] / slides.count)
        if look.stories != stories:
            self._keep(model, look.stories)
        return look.news

    def _timeline(self, model: str, index: BasketIndex, first: int, last: int) -> Timeline:
        timeline = self._timelines.get(model)
        if not timeline or timeline.index is not index or timeline.step(first) < 0:
            log, slides_a_step = self._slides.store.log, self._settings.slides_a_step
            timeline = self._timelines[model] = Timeline(index, log, slides_a_step)
        timeline.move(first, last)
        return timeline

    def _keep(self, model: str, stories: dict[Subject, Story]) -> None:
        self._unsaved.add(model)
        self._stories[model] = stories
        if not stories:
            del self._stories[model]
