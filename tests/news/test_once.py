"""Each piece of news has true counts, and is told once: through late events, restarts and rebuilds."""

import random
from dataclasses import replace

import pytest

from basketstream.options.windows import StreamOptions
from tests.news.shop import headlines
from tests.windows.reference import Event
from tests.windows.streams import Process

SLIDE, SLIDES = 10, 16  # seconds; in a window
OPTIONS = StreamOptions(window="160s", slide="10s", segment_by="store", max_length=1, related=0)


def trade(seed):
    """The events that arrive in each slide. Some come late, and some correct or void an earlier sale."""
    rng, sent = random.Random(seed), []
    for slide in range(44):
        events = []
        for number in range(120):
            delay = rng.randrange(60) if rng.random() < 0.05 and slide > 5 else 0
            time = SLIDE * slide + number // 12 - delay
            items = {rng.choice("abcdefgh") for _ in range(2)}
            items |= {"x"} if time < 220 and rng.random() < 0.3 else set()
            items |= {"p", "q"} if 180 <= time < 260 and rng.random() < 0.25 else set()
            store = "s" if number % 2 or slide >= 23 else "t"
            events.append(Event("".join(sorted(items)), time, id=f"{slide}-{number}", segment=store))
        for _ in range(3 * bool(sent)):
            old, now = sent.pop(rng.randrange(max(len(sent) - 1200, 0), len(sent))), SLIDE * slide + 9
            events.append(Event("ab", now, id=old.id, segment=old.segment, void=rng.random() < 0.5))
        sent += events[:120]
        yield events


def run(seed, restarts=0.0):
    shop, rng = Process(OPTIONS), random.Random(seed)
    for slide, events in enumerate(trade(seed), 1):
        # Closes the slide before, with a chance of a restart between any two models' windows.
        shop.run(events, [SLIDE * (slide - 1)] * len(events), rng, restarts, finish=False)
    return news_of(shop)


def news_of(shop):
    return [news for update in shop.updates for news in update.news]


@pytest.fixture(scope="module")
def undisturbed():
    return run(0)


def test_every_count_equals_a_recount_of_the_window(undisturbed):
    told = {
        model: headlines(news for news in undisturbed if news.model == model) for model in ("all", "store=s")
    }
    assert told == {model: ["rising p q", "falling x", "ended p q", "ended x"] for model in told}
    for news in undisturbed:
        sales, now = {}, news.told.timestamp()
        for events in list(trade(0))[: int(now) // SLIDE]:
            for event in events:
                time = sales[event.id][0] if event.id in sales else event.time
                sales[event.id] = time, event

        def counts(start, stop, news=news, sales=sales):
            standing = [event for time, event in sales.values() if start <= time < stop and not event.void]
            own = [event.items for event in standing if news.model in ("all", f"store={event.segment}")]
            return sum(set(news.items) <= set(items) for items in own), len(own)

        began, first = news.began.timestamp(), now - SLIDE * SLIDES
        recent = counts(max(began, first), (news.ended or news.told).timestamp())
        assert (news.recent_count, news.recent_baskets) == recent
        if news.type != "ended":
            assert (news.earlier_count, news.earlier_baskets) == counts(first, began)


def test_every_story_ends_once_even_in_a_segment_that_closes(undisturbed):
    begun = [(news.model, news.items, news.window) for news in undisturbed if news.type != "ended"]
    ended = [(news.model, news.items, news.first_window) for news in undisturbed if news.type == "ended"]
    assert sorted(begun) == sorted(ended) and any(model == "store=t" for model, *_ in begun)


def test_restarts_change_nothing(undisturbed):
    assert run(0, restarts=0.1) == undisturbed


@pytest.mark.parametrize(
    "changes, rebuild, then",
    [
        ({}, True, []),
        ({"slide": "5s"}, True, ["ended", "rising"]),
        ({"recent": 0}, False, ["ended"]),
        ({"ignore": ["a"]}, False, []),
        ({"ignore": ["p", "q"]}, False, ["ended"]),
    ],
)
def test_an_open_story_outlives_a_rebuild_or_is_ended(changes, rebuild, then):
    settings, slides = {"window": "160s", "slide": "10s", "max_length": 1}, list(trade(0))[:22]
    shop = Process(StreamOptions(**settings))
    for slide, events in enumerate(slides[:21], 1):
        shop.send(events, SLIDE * slide)
    (story,), shop.updates = news_of(shop), []
    shop.restart(StreamOptions(**settings | changes), rebuild)
    if rebuild:
        for slide, events in enumerate(slides[:21], 1):
            shop.send(events, SLIDE * slide)
        shop.restart()
        shop.end_rebuild()
    shop.send(slides[21], SLIDE * 22)
    assert headlines(news := news_of(shop)) == [f"{kind} p q" for kind in then]
    assert not news or replace(news[0], window=0) == story.ending(0, news[0].told)
