"""One look at a model's window: the stories that have ended, and the new ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import inf
from typing import TypeAlias

import numpy as np

from basketstream.columns.change import Change, discoveries
from basketstream.columns.items import Ints
from basketstream.columns.news import Direction, News
from basketstream.kernels.hash_table import ABSENT
from basketstream.news.echoes import companions
from basketstream.news.endings import find_end, seem_over
from basketstream.news.evidence import Candidate, Evidence, weigh
from basketstream.news.screening import UNEXPLAINED, screen, surprise
from basketstream.news.settings import LEAST_EXCESS, SHORTER, Rhythm, Settings, comparable
from basketstream.news.story import Story, Subject
from basketstream.news.timeline import Timeline

_STRETCHES = 3  # earlier ones, that a screen reads
_FEW_LINES = 4000  # in a span this small, all pairs are screened at every look
_PAIR_P = 0.01  # for an item that is news already, to be told with its one companion

Move: TypeAlias = tuple[Subject, bool]  # with whether it is rising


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
        leaving_by = settings.recent // SHORTER if timeline.steps >= settings.steps else -inf
        doubted = [
            story
            for place, story in enumerate(running)
            if place in over or timeline.step(story.began) <= leaving_by
        ]
        histories = timeline.histories(timeline.numbers([story.news.items for story in doubted]))
        for story, history in zip(doubted, histories, strict=True):
            began = max(timeline.step(story.began), 0)
            end = find_end(story.news, history, timeline.baskets, began, settings, began <= leaving_by)
            if end is not None or began <= leaving_by:
                self._end(story, history, end)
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
        weighed = self._weigh(sorted(candidates), rhythm)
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
                self._begin_all(sorted((some[at] for at in found), key=lambda one: -one[1].strength), rhythm)

    def _screen(self, span: int, rhythm: Rhythm, all_pairs: bool) -> Iterator[Move]:
        """Subjects that may be rising, or else falling, and have not been told so."""
        timeline, start = self.timeline, self.timeline.steps - span
        first, stop = (bound[0, :_STRETCHES, span - 1] for bound in comparable(rhythm))
        if not rhythm.period:
            first = np.maximum(stop - _STRETCHES * span, 0)
        stretches = timeline.first_rows[np.array([(start, timeline.steps), *zip(first, stop, strict=True)])]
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

    def _weigh(self, moves: list[Move], rhythm: Rhythm) -> dict[Move, Evidence]:
        def candidate(items: Subject, rising: bool) -> Candidate:
            if not (story := self.stories.get(items)):
                return Candidate(items, rising)
            step = self.timeline.step
            since = step(story.began) + 1 if story.ended is None else step(story.ended)
            return Candidate(items, rising, since, story.news)

        proofs = weigh([candidate(*move) for move in moves], self.timeline, rhythm)
        return {move: proof for move, proof in zip(moves, proofs, strict=True) if proof}

    def _begin_all(self, found: list[tuple[Subject, Evidence]], rhythm: Rhythm) -> None:
        """An item that changes with just one companion is told as that pair, if the pair's change holds."""
        with_each = [companions(items, evidence, self.timeline) for items, evidence in found]
        widened = [
            (tuple(sorted({*items, *others})) if others else (), evidence.rising)
            for (items, evidence), others in zip(found, with_each, strict=True)
        ]
        proofs = self._weigh([move for move in widened if len(move[0]) == 2], rhythm)
        for (items, evidence), others, (pair, rising) in zip(found, with_each, widened, strict=True):
            if not self._make_room(items, evidence):
                continue
            proof = None if pair in self.stories else proofs.get((pair, rising))
            if proof and max(proof.p_value, proof.p_explained) <= _PAIR_P and self._make_room(pair, proof):
                self._begin(pair, proof, companions(pair, proof, self.timeline))
            self._begin(items, evidence, others)

    def _make_room(self, items: Subject, evidence: Evidence) -> bool:
        """End the running story of these items. False if they can have no new one."""
        if not (former := self.stories.get(items)):
            return len(self.stories) < self.most_stories
        if former.news.window == self.window:  # it may seem to rise over one span and to fall over another
            return False
        if former.ended is None:
            self._end(former, self.timeline.histories(self.timeline.numbers([items]))[0], evidence.began)
        return True

    def _begin(self, items: Subject, evidence: Evidence, others: set[str] | None) -> None:
        direction: Direction = "rising" if evidence.rising else "falling"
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

    def _end(self, story: Story, history: Ints, end: int | None) -> None:
        """Without an `end`, the change has lasted."""
        timeline, news = self.timeline, story.news
        if end is None:
            del self.stories[news.items]
        else:
            self.stories[news.items] = story._replace(ended=timeline.slide(end))
        if story.is_told:
            began, stop = max(timeline.step(story.began), 0), timeline.steps if end is None else end
            count, size = (int(total[stop] - total[began]) for total in (history, timeline.baskets))
            expected = round(size * news.earlier_count / news.earlier_baskets, 2)
            ended = self.now if end is None else self.start_of(timeline.slide(end))
            news = replace(news, recent_count=count, recent_baskets=size, expected=expected)
            self.news.append(replace(news.ending(self.window, self.now), ended=ended, lasting=end is None))
