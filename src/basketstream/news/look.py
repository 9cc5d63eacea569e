"""One look at a model's window: the stories that have ended, and the new ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from basketstream.columns.change import Change, discoveries
from basketstream.columns.news import Direction, News
from basketstream.kernels.hash_table import ABSENT
from basketstream.news.echoes import companions
from basketstream.news.endings import find_end, seem_over
from basketstream.news.evidence import Evidence, weigh
from basketstream.news.screening import UNEXPLAINED, screen, surprise
from basketstream.news.settings import LEAST_EXCESS, SHORTER, Rhythm, Settings, comparable
from basketstream.news.story import Story, Subject
from basketstream.news.timeline import Timeline

_STRETCHES = 3  # earlier ones, that a screen reads
_FEW_LINES = 4000  # in a span this small, all pairs are screened at every look
_PAIR_P = 0.01  # for an item that is news already, to be told with its one companion


@dataclass
class Look:
    """It changes `stories`, and leaves what is to be told in `news`."""

    model: str
    window: int
    stories: dict[Subject, Story]
    most_stories: int
    timeline: Timeline
    settings: Settings
    start_of: Callable[[int], datetime | None]  # a slide
    now: datetime | None
    news: list[News] = field(default_factory=list)

    def end_stories(self, spans: list[int]) -> None:
        """Those whose sales are back to the usual, and those whose beginning is leaving the window."""
        timeline, settings = self.timeline, self.settings
        running = [story for story in self.stories.values() if story.ended is None]
        over = seem_over([story.news for story in running], spans, timeline, settings)
        for place, story in enumerate(running):
            began = max(timeline.step(story.began), 0)
            is_leaving = began <= settings.recent // SHORTER and timeline.steps >= settings.steps
            if place in over or is_leaving:
                history = timeline.history(story.news.items)
                end = find_end(story.news, history, timeline.baskets, began, settings, is_leaving)
                if end is not None or is_leaving:
                    self._end(story, end)
        for items, story in list(self.stories.items()):
            if story.ended is not None and timeline.step(story.ended) <= 0:
                del self.stories[items]

    def find_stories(self, spans: list[int], rhythm: Rhythm, all_pairs: bool, rate: float) -> None:
        """Pairs come first, so that their items are echoes. `rate` is this look's of false discoveries."""
        candidates = {
            candidate
            for span in {min(span, rhythm.longest) for span in spans}
            for candidate in self._screen(span, rhythm, all_pairs and span == rhythm.longest)
        }
        weighed = {one: proof for one in sorted(candidates) if (proof := self._weigh(*one, rhythm))}
        if not weighed:
            return
        # Rarer items cannot make news, so they are no tests. There are seldom more such pairs than lines.
        sold = int(np.count_nonzero(self.timeline.index.counts >= LEAST_EXCESS))
        for size, tests in (2, min(sold**2 // 2, self.timeline.lines[-1])), (1, sold):
            some = [(items, proof) for (items, _), proof in weighed.items() if len(items) == size]
            some = [(items, proof) for items, proof in some if proof.strength >= LEAST_EXCESS]
            if some:
                columns = zip(*(proof.change for _, proof in some), strict=True)
                found = np.flatnonzero(discoveries(Change(*map(np.array, columns)), tests, rate))
                for place in sorted(found, key=lambda place: -some[place][1].strength):
                    self._begin(*some[place], rhythm)

    def _screen(self, span: int, rhythm: Rhythm, all_pairs: bool) -> Iterator[tuple[Subject, bool]]:
        """Subjects that may be rising, or else falling, and have not been told so."""
        timeline, start = self.timeline, self.timeline.steps - span
        first, stop = (bound[0, :_STRETCHES, span - 1] for bound in comparable(rhythm))
        if not rhythm.period:
            first = np.maximum(stop - _STRETCHES * span, 0)
        stretches = timeline.first_rows(np.array([(start, timeline.steps), *zip(first, stop, strict=True)]))
        all_pairs |= bool(timeline.lines[-1] - timeline.lines[start] <= _FEW_LINES)
        found = screen(timeline.index, stretches, rhythm.least_ratio, all_pairs)
        for x, y, count, baskets, rising in found.tolist():
            items = tuple(sorted(timeline.names([int(item) for item in (x, y) if item != ABSENT])))
            if story := self.stories.get(items):
                if story.ended is None and (story.news.direction == "rising") == rising:
                    continue
                if story.ended is not None and timeline.step(story.ended) > start:
                    continue
                usual = story.news.earlier_count, story.news.earlier_baskets
                if surprise(count, baskets, *usual, rhythm.least_ratio) * (1 if rising else -1) < UNEXPLAINED:
                    continue
            yield items, bool(rising)

    def _weigh(self, items: Subject, rising: bool, rhythm: Rhythm) -> Evidence | None:
        if not (story := self.stories.get(items)):
            return weigh(items, rising, self.timeline, rhythm)
        since = (
            self.timeline.step(story.began) + 1 if story.ended is None else self.timeline.step(story.ended)
        )
        return weigh(items, rising, self.timeline, rhythm, since, story.news)

    def _begin(self, items: Subject, evidence: Evidence, rhythm: Rhythm) -> None:
        former = self.stories.get(items)
        # It may seem to rise over one span and to fall over another.
        if former.news.window == self.window if former else len(self.stories) >= self.most_stories:
            return
        if former and former.ended is None:
            self._end(former, evidence.began)
        direction: Direction = "rising" if evidence.rising else "falling"
        others = companions(items, evidence, self.timeline)
        if others and len(pair := tuple(sorted({*items, *others}))) == 2 and pair not in self.stories:
            proof = self._weigh(pair, evidence.rising, rhythm)
            if proof and max(proof.p_value, proof.p_explained) <= _PAIR_P:
                self._begin(pair, proof, rhythm)
        is_told = others is not None and not self._echoes_a_story(items, others, direction)

        began = self.timeline.slide(evidence.began)
        numbers = *evidence.counts, round(evidence.expected, 2), float(f"{evidence.p_value:.2g}")
        story = direction, self.window, self.start_of(began), self.now
        news = News(direction, self.model, self.window, items, *numbers, *story)
        self.stories[items] = Story(news, is_told, began)
        if is_told:
            self.news.append(news)

    def _echoes_a_story(self, items: Subject, others: set[str], direction: Direction) -> bool:
        together = {*items, *others}
        return bool(others) and any(
            together.issuperset(subject) and not others.isdisjoint(subject)
            for subject, story in self.stories.items()
            if story.ended is None and story.news.direction == direction
        )

    def _end(self, story: Story, end: int | None) -> None:
        """Without an `end`, the change has lasted."""
        timeline, news = self.timeline, story.news
        if end is None:
            del self.stories[news.items]
        else:
            self.stories[news.items] = story._replace(ended=timeline.slide(end))
        if story.is_told:
            began, stop = max(timeline.step(story.began), 0), timeline.steps if end is None else end
            totals = timeline.history(news.items), timeline.baskets
            count, size = (int(total[stop] - total[began]) for total in totals)
            expected = round(size * news.earlier_count / news.earlier_baskets, 2)
            ended = self.now if end is None else self.start_of(timeline.slide(end))
            news = replace(news, recent_count=count, recent_baskets=size, expected=expected)
            self.news.append(replace(news.ending(self.window, self.now), ended=ended, lasting=end is None))
