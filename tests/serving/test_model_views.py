import subprocess
import sys
from dataclasses import replace

import pytest

from basketstream.errors import BasketstreamError
from basketstream.options.windows import StreamOptions
from basketstream.pipeline import Pipeline
from basketstream.serving.model_views import HISTORY, Table, Window
from basketstream.sources.demo import demo_events
from tests.serving.publishing import Story, rule


def test_holds_the_miners_rules_and_gives_its_suggestions_at_every_window():
    options = StreamOptions(window="2d", slide="1d", min_count=8, tolerance=0, segment_by="store")
    pipeline, table, seen = Pipeline(options), Table(), 0
    for update in pipeline.replay(demo_events()):
        table.apply([Window.of(update)])
        mined = replace(pipeline.models[update.model].rules, lists=pipeline.related.published(update.model))
        held = table.rules(update.model)
        assert list(held) == list(mined)
        assert held.recommend(["pasta", "milk"], 20) == mined.recommend(["pasta", "milk"], 20)
        seen += len(held)
    assert seen > 1000


def test_what_a_reader_holds_never_changes():
    story, table = Story(), Table()
    table.apply([Window.of(story.next(rule("a > b")))])
    before = table.models
    table.apply([Window.of(story.next(rule("c > d")))])
    assert (before["all"].window, list(before["all"].rules)) == (1, [rule("a > b")])
    assert (table.models["all"].window, list(table.rules())) == (2, [rule("c > d")])


def test_an_emptied_segment_goes_and_can_return():
    story, table = Story("store=1"), Table()
    table.apply(map(Window.of, [story.next(rule("a > b"))]))
    table.apply(map(Window.of, [story.next(baskets=0)]))
    assert not table.models
    table.apply([Window.of(Story("store=1").next(rule("c > d")))])
    assert list(table.rules("store=1")) == [rule("c > d")]


def test_forgets_old_names_and_old_windows():
    story, table = Story(), Table()
    for number in range(HISTORY + 5):
        table.apply([Window.of(story.next(rule(f"a > sku{number}")))])
    view = table.models["all"]
    assert (len(view.history), len(view.rules.antecedents.names)) == (HISTORY, 2)


def test_the_reading_side_never_imports_the_compiler():
    program = """
import sys, basketstream as bs, basketstream.serving.server, basketstream.serving.change_feed
import basketstream.cli.rules, basketstream.cli.serve, basketstream.cli.feed_output
bs.RuleTable
assert bs.Rules.of([bs.Rule(("a",), ("b",), False, 1, 1, 1, 1)]).recommend(["a"])
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_window_that_does_not_add_up_is_never_shown():
    story, table = Story(), Table()
    table.apply([Window.of(story.next(rule("a > b"), rule("a > c")))])
    story.next(rule("a > b"))
    with pytest.raises(BasketstreamError, match="before window 3 of 'all' were missed"):
        table.apply([Window.of(story.next(rule("a > b"), rule("b > d")))])
    assert table.models["all"].window == 1
