import json

import jsonschema

from basketstream.outputs import news
from basketstream.pipeline import Pipeline
from basketstream.serving.contract import schemas
from basketstream.sources.demo import demo_events
from tests.daemon.harness import Shop


def test_a_daemon_that_stops_during_the_promotion_tells_it_once(broker):
    shop, sales = Shop(broker, window="5d", slide="6h", grace="0s", max_length=2), demo_events()
    events = [
        {"timestamp": time // 1000, "items": items}
        for time, items in zip(sales.times.tolist(), sales.baskets.to_tuples(), strict=True)
    ]
    for part in events[:4600], events[4600:8200]:
        shop.send(part)
        shop.run_to_end()
        assert shop.records(shop.topics.news)

    records = [(record.key, record.value) for record in shop.records(shop.topics.news)]
    assert records == [
        record for update in Pipeline(shop.options()).replay(sales) for record in news.records(update)
    ]
    assert [news.decode(value).type for _, value in records] == ["rising", "ended"]
    for record in records:
        for name, text in zip(("news-key.json", "news.json"), record, strict=True):
            jsonschema.validate(json.loads(text), json.loads(schemas()[name]))
    assert shop.settings_of(shop.topics.news)["cleanup.policy"] == "compact"
