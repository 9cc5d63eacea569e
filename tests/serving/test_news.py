from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

import basketstream as bs
from basketstream.broker import BrokerError
from basketstream.serving.model_views import Table, Window
from tests.broker import wait_until
from tests.serving.publishing import Story, told
from tests.serving.test_api import get


def headlines(stories):
    return [f"{' '.join(one.items)} {one.type}" for one in stories]


def test_news_keeps_pace_with_the_windows_and_is_the_same_after_a_restart(publisher, served):
    story = Story()
    publisher.publish(story.next())
    with bs.RuleTable(publisher.options) as table:
        with pytest.raises(BrokerError, match="news does not exist"):  # as with a daemon of 0.1.0
            table.news()
        url = served(table)
        assert "news does not exist" in get(url, "/api/news")[1]["problem"]
        publisher.broker.create_topic(publisher.topics.news)
        assert table.news() == []

        for news, expected in [
            ([told("a"), told("b c", 0, 40)], ["b c falling", "a rising"]),
            ([told("a", 90, type="ended")], ["a ended", "b c falling"]),
        ]:
            publisher.publish(story.next(news=news), Story("store=1").next(news=[told("z")]))
            wait_until(lambda: table.models["all"].window == story.window)
            assert headlines(table.news()) == expected
        publisher.begin(publisher.records(story.next(news=[told("aborted")])))
        publisher.producer.abort_transaction()

        with bs.RuleTable(publisher.options, rules=False) as restarted:
            assert restarted.news() == table.news()
        answer = get(url, "/api/news", limit=1)[1]
        assert [(one["items"], one["excess"], one["ratio"]) for one in answer["stories"]] == [(["a"], 80, 9)]
        assert (answer["total"], headlines(table.news("store=1"))) == (2, ["z rising"])


def test_a_story_sinks_as_it_ages_and_then_goes():
    story, table = Story(), Table()

    def on(day, *news):
        end = datetime(2026, 6, day, tzinfo=UTC)
        update = story.next(news=[replace(one, told=end) for one in news])
        table.apply([Window.of(replace(update, start=end - timedelta(days=1), end=end))])
        return headlines(table.news())

    on(1, told("great", 50))
    assert on(2, told("small", 20)) == ["great rising", "small rising"]
    assert on(7, told("new", 20)) == ["new rising", "great rising", "small rising"]
    assert on(8) == ["new rising", "small rising"]
