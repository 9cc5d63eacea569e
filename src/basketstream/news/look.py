"""One look at a model's window: the stories that have ended, and the new ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from basketstream.columns.change import Change, discoveries
from basketstream.columns.items import Ints
from basketstream.columns.news import Direction, News
from basketstream.kernels.hash_table import ABSENT
from basketstream.news.evidence import Evidence, find_end, is_back, is_sold_out, weigh
from basketstream.news.screening import SURPRISE, counts_since, screen, surprise
from basketstream.news.settings import LEAST_EXCESS, SHORTER, Rhythm, Settings, comparable
from basketstream.news.story import Story, Subject
from basketstream.news.timeline import Timeline

_STRETCHES = 3  # earlier ones, that a screen reads
_FEW_LINES = 4000  # in a span this small, all pairs are screened at every look
_SAMPLE = 1000  # baskets on each side of a change, to tell an echo by
_BULK_ITEMS, _BULK_RATIO = 50, 4  # a bulk order has more items than this, and so many times the mean


@dataclass
class Look:
    """It changes `stories`, and leaves what is to be told in `news`."""

    model: str
    window: int
    stories: dict[Subject, Story]
    timeline: Timeline
    settings: Settings
    start_of: Callable[[int], datetime | None]  # a slide
    now: datetime | None
    news: list[News] = field(default_factory=list)

    def end_stories(self, spans: list[int]) -> None:
        """Those whose sales are back to the usual, and those whose beginning is leaving the window."""
        timeline, baskets, recent = self.timeline, self.timeline.baskets, self.settings.recent
        running = [story for story in self.stories.values() if story.ended is None]
        for story, seems_over in zip(running, self._seem_over(running, spans), strict=True):
            assert story.began is not None
            began = timeline.step(story.began)
            is_leaving = began <= recent // SHORTER and timeline.steps >= self.settings.steps
            if seems_over or is_leaving:
                history = timeline.history(self._holding(story.news.items))
                end = find_end(
                    story.news, history, baskets, max(began, 0), self.settings.day, recent * is_leaving
                )
                if end is not None or is_leaving:
                    self._end(story, history, end)
        for items, story in list(self.stories.items()):
            if story.ended is not None and timeline.step(story.ended) <= 0:
                del self.stories[items]

    def find_stories(self, spans: list[int], rhythm: Rhythm, sweep: bool, rate: float, room: int) -> None:
        """`sweep` screens the pairs of every item. `rate` is this look's share of the false discoveries."""
        index, longest = self.timeline.index, min(self.settings.recent, rhythm.longest(self.timeline.steps))
        candidates = {
            candidate
            for span in {min(span, longest) for span in spans}
            for candidate in self._screen(span, longest, rhythm, sweep and span == longest)
        }
        if not candidates:
            return
        weighed = [(*one, self._weigh(*one, rhythm, longest)) for one in sorted(candidates)]
        # Rarer items cannot make news, so they are no tests. There are seldom more such pairs than lines.
        items = int(np.count_nonzero(index.counts >= LEAST_EXCESS))
        for size, tests in (2, min(items**2 // 2, self.timeline.lines[-1])), (1, items):
            some = [(one, rising, proof) for one, rising, proof in weighed if proof and len(one) == size]
            if some:
                columns = ((rising, *proof[2:]) for _, rising, proof in some)
                found = discoveries(Change(*map(np.array, zip(*columns, strict=True))), tests, rate)
                real = [one for one, is_real in zip(some, found, strict=True) if is_real]
                for one in sorted(real, key=lambda one: -abs(one[2].counts[0] - one[2].expected)):
                    if len(self.stories) < room or one[0] in self.stories:
                        self._begin(*one)

    def _seem_over(self, stories: list[Story], spans: list[int]) -> list[bool]:
        timeline, over = self.timeline, [False] * len(stories)
        if not stories:
            return over
        ends = [story.news.items[end] for story in stories for end in (0, -1)]
        subjects = self._numbers(ends).reshape(-1, 2)
        for span in {*spans, max(spans[-1], self.settings.day)}:
            start = max(timeline.steps - span, 0)
            counts = counts_since(timeline.index, subjects, timeline.first_rows(np.array([start])).item())
            size = int(timeline.baskets[-1] - timeline.baskets[start])
            for place, ((news, *_), count) in enumerate(zip(stories, counts.tolist(), strict=True)):
                level = news.recent_count / news.recent_baskets
                if (
                    size
                    and (span >= self.settings.day or is_sold_out(news))
                    and is_back(news, count / size, level)
                ):
                    change = surprise(count, size, news.recent_count, news.recent_baskets, 1)
                    over[place] |= abs(change) >= (2 if span == self.settings.recent else 3)
        return over

    def _screen(self, span: int, longest: int, rhythm: Rhythm, sweep: bool) -> Iterator[tuple[Subject, bool]]:
        """Subjects that may be rising, or else falling, and have not been told so."""
        timeline, index, start = self.timeline, self.timeline.index, self.timeline.steps - span
        first, stop = (
            bound[0, :_STRETCHES, span - 1] for bound in comparable(rhythm, timeline.steps, longest)
        )
        if not rhythm.period:
            first = np.maximum(stop - _STRETCHES * span, 0)
        stretches = timeline.first_rows(np.array([(start, timeline.steps), *zip(first, stop, strict=True)]))
        sweep |= bool(timeline.lines[-1] - timeline.lines[start] <= _FEW_LINES)
        found = screen(index, stretches, ratio := rhythm.least_ratio, sweep)
        names, numbers = index.vocabulary.names, index.arrays.vocabulary_number
        for x, y, count, baskets, rising in found.tolist():
            items = tuple(sorted(names[numbers[int(item)]] for item in (x, y) if item != ABSENT))
            if story := self.stories.get(items):
                former = story.news
                if story.ended is None and (former.direction == "rising") == rising:
                    continue
                if story.ended is not None and timeline.step(story.ended) > start:
                    continue
                change = surprise(count, baskets, former.earlier_count, former.earlier_baskets, ratio)
                if (change if rising else -change) < SURPRISE - 1:
                    continue
            yield items, bool(rising)

    def _weigh(self, items: Subject, rising: bool, rhythm: Rhythm, longest: int) -> Evidence | None:
        subjects = [items, items[:1], items[1:]] if len(items) == 2 else [items]
        histories = [self.timeline.history(self._holding(subject)) for subject in subjects]
        former, not_before = None, 0
        if story := self.stories.get(items):
            assert story.began is not None
            former = story.news
            not_before = self.timeline.step(story.ended or story.began) + (story.ended is None)
        return weigh(histories, rising, self.timeline, rhythm, longest, not_before, former)

    def _begin(self, items: Subject, rising: bool, evidence: Evidence) -> None:
        timeline, rows = self.timeline, self._holding(items)
        if (former := self.stories.get(items)) and former.ended is None:
            if former.news.window == self.window:  # it rises over one span and falls over another
                return
            self._end(former, timeline.history(rows), evidence.began)
        direction: Direction = "rising" if rising else "falling"
        began, is_told = timeline.slide(evidence.began), not self._is_echo(items, direction, rows, evidence)
        numbers = *evidence.counts, round(float(evidence.expected), 2), float(f"{evidence.p_value:.2g}")
        story = direction, self.window, self.start_of(began), self.now
        news = News(direction, self.model, self.window, items, *numbers, *story)
        self.stories[items] = Story(news, is_told, began)
        if is_told:
            self.news.append(news)

    def _end(self, story: Story, history: Ints, end: int | None) -> None:
        """Without an `end`, the change has lasted."""
        timeline, news = self.timeline, story.news
        assert story.began is not None
        began, stop = max(timeline.step(story.began), 0), timeline.steps if end is None else end
        count, size = (int(total[stop] - total[began]) for total in (history, timeline.baskets))
        if end is None:
            del self.stories[news.items]
        else:
            self.stories[news.items] = story._replace(ended=timeline.slide(end))
        if story.is_told:
            expected = round(size * news.earlier_count / news.earlier_baskets, 2)
            ended = self.now if end is None else self.start_of(timeline.slide(end))
            news = replace(news, recent_count=count, recent_baskets=size, expected=expected)
            self.news.append(replace(news.ending(self.window, self.now), ended=ended, lasting=end is None))

    def _is_echo(self, items: Subject, direction: Direction, rows: Ints, evidence: Evidence) -> bool:
        """Whether most of the baskets gained or lost are bulk orders, or hold the items of another story."""
        index, (_, size, _, earlier_size) = self.timeline.index, evidence.counts
        sides = self.timeline.split(rows, evidence.began)
        samples = [side[:: len(side) // _SAMPLE + 1] for side in sides]
        rates = len(sides[0]) / size, -len(sides[1]) / earlier_size
        # Each basket's share in the change of the rate.
        shares = [
            rate / sum(rates) / max(len(sample), 1) for rate, sample in zip(rates, samples, strict=True)
        ]
        baskets, shares_of_baskets = (
            index.rows(np.concatenate(samples)),
            np.repeat(shares, [*map(len, samples)]),
        )
        is_bulk = baskets.lengths > max(_BULK_ITEMS, _BULK_RATIO * self.timeline.lines[-1] / len(index))
        if shares_of_baskets[is_bulk].sum() > 1 / 2:
            return True
        explained = np.bincount(baskets.items, shares_of_baskets.repeat(baskets.lengths), index.known)
        involved = np.flatnonzero(explained > (1 + index.counts / len(index)) / 2)  # half, beyond chance
        names = {index.vocabulary.names[number] for number in index.arrays.vocabulary_number[involved]}
        names.update(items)
        return any(
            names.issuperset(other) and not set(items).issuperset(other)
            for other, story in self.stories.items()
            if story.ended is None and story.news.direction == direction
        )

    def _numbers(self, items: list[str]) -> Ints:
        """The index's, or ABSENT."""
        index = self.timeline.index
        return index.numbers(np.array([index.vocabulary.get(item, ABSENT) for item in items], np.int32))

    def _holding(self, items: Subject) -> Ints:
        """The index's rows with all these items."""
        if ABSENT in (numbers := self._numbers(list(items)).tolist()):
            return np.zeros(0, np.int64)
        rows, *others = map(self.timeline.index.holding, numbers)
        return np.intersect1d(rows, others[0], assume_unique=True) if others else rows
