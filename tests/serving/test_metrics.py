from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

import basketstream as bs
from basketstream.serving.model_views import Table, Window
from tests.broker import free_port
from tests.serving.publishing import Story, rule
from tests.serving.test_api import get


def samples(url):
    with urlopen(f"{url}/metrics", timeout=60) as page:
        families = list(text_string_to_metric_families(page.read().decode()))
    return {
        (sample.name.removeprefix("basketstream_serve_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
        if sample.name.startswith("basketstream")
        and not sample.name.endswith(("_bucket", "_sum", "_created"))
    }


def test_the_table_and_the_requests_are_counted_without_what_callers_wrote(served):
    table = Table()
    table.apply([Window.of(Story().next(rule("milk > bread"), rule("bread > milk")))])
    url = served(table)
    for path, query in [("/api/recommend", {"item": "milk"})] * 2 + [("/api/rules", {"model": "other"})]:
        get(url, path, **query)
    assert [get(url, path)[0] for path in ("/api/made-up", "/healthz")] == [404, 200]
    found = samples(url)
    assert found.pop(("window_age_seconds",)) >= 0
    assert found == {
        ("loaded",): 1,
        ("catalog_outdated",): 0,
        ("behind_seconds",): 0,
        ("daemon_running",): 1,
        ("rules",): 2,
        ("request_seconds_count", "/api/recommend", "200"): 2,
        ("request_seconds_count", "/api/rules", "404"): 1,
    }


def test_a_table_that_has_not_loaded_says_so(served):
    table = bs.RuleTable(f"127.0.0.1:{free_port()}")
    try:
        assert samples(served(table)) == {("loaded",): 0, ("catalog_outdated",): 0}
    finally:
        table.close()
