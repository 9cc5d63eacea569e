"""The window as records of a compacted topic."""

import json
from base64 import b64decode
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given

from basketstream.columns.items import ItemLists
from basketstream.events.batch import Events
from basketstream.options.windows import StreamOptions
from basketstream.state import SettingsChangedError, StateError
from tests import oracle
from tests.windows.reference import Event
from tests.windows.streams import (
    Process,
    expected,
    options_of,
    process,
    random_case,
    random_mining,
    randoms,
    seeded,
)

SLIDING = {"window": "30s", "slide": "10s"}


def changed(shop, **options):
    return StreamOptions.checked(**shop.options.model_dump() | options)


@pytest.fixture
def shop():
    shop = process(**SLIDING)
    shop.send([Event("ab", 0), Event("ab", 10), Event("cd", 20), Event("ef", 30)], clock=30)
    return shop


def test_a_restart_publishes_nothing_and_rewrites_nothing(shop):
    shop.restart(changed(shop, grace="1s", idle="1m"))
    assert list(shop.pipeline.advance()) == []
    assert shop.stored.changes().keys() == {"window/format"}


def test_new_thresholds_publish_just_the_difference_once(shop):
    shop.restart(changed(shop, min_count=2))
    shop.commit()
    shop.restart()
    shop.send([])
    shop.restart()
    shop.send([])
    (update,) = shop.updates[3:]
    assert (update.window, update.end.timestamp(), len(update.added), len(update.removed)) == (4, 30, 0, 2)
    assert shop.contents()[-1] == "3 ab"


def test_a_shorter_window_is_served_at_once(shop):
    shop.restart(changed(shop, window="10s"))
    shop.send([])
    assert shop.finish().contents()[3:] == ["1 cd", "1 ef"]


@seeded(40)
@given(randoms)
def test_after_any_change_of_mining_options_the_topic_holds_the_new_rules(rng):
    shape, events, clocks = random_case(rng)
    shop = Process(options_of(shape, **random_mining(rng))).run(events, clocks, rng)
    shop.commit()
    mining = random_mining(rng) | {"retain": 1}
    shop.restart(options_of(shape, **mining | {"tolerance": 0}))
    shop.send([])
    mining.pop("tolerance", None)
    for model, baskets in expected(shape, events, clocks).before.items():
        lines = map(json.loads, shop.rules.get(model, {}).values())
        held = {(tuple(r["antecedent"]), tuple(r["consequent"]), r["negative"]): r["count"] for r in lines}
        assert held == {key: four[0] for key, four in oracle.rules(list(baskets.values()), **mining).items()}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"window": "1m"}, "window was 30s and is now longer, 1m"),
        ({"slide": "5s"}, "slide was 10s and is now 5s"),
        ({"window": 30, "slide": 10}, "slide was 10s and is now 10$"),
        ({"offset": "1s"}, "offset was 0s and is now 1s"),
        ({"id_span": "1h"}, "id_span was 12h and is now 1h"),
        ({"lines": True}, "lines was off and is now on"),
        ({"segment_by": "store"}, "segment_by was not set and is now store"),
    ],
)
def test_a_change_that_the_window_cannot_serve_is_refused_by_name(shop, change, message):
    with pytest.raises(SettingsChangedError, match=message):
        shop.restart(changed(shop, **change))


def test_a_rebuild_goes_on_from_the_published_rules_and_removes_former_models():
    shop = process(**SLIDING, segment_by="store")
    shop.send([Event("ab", 0, segment="x"), Event("cd", 10, segment="x"), Event("gh", 25)], clock=20)
    shop.restart(changed(shop, window="1m", segment_by=None), rebuild=True)
    shop.send([])
    assert [key for key in shop.state if "held" in key or "open" in key] == []
    shop.restart()
    shop.send([Event("ab", 0)], clock=10)
    shop.restart()
    assert len(shop.updates) == 4
    shop.end_rebuild()
    assert [(u.model, u.window, len(u.added), len(u.removed)) for u in shop.updates[4:]] == [
        ("all", 3, 0, 2),
        ("store=x", 3, 0, 4),
    ]
    assert list(shop.pipeline.models) == ["all"]


@pytest.mark.parametrize("seed", range(12))
def test_a_rebuild_publishes_one_window_which_equals_a_new_daemon_s_whatever_the_restarts(seed):
    draw = Random(seed)
    events = [  # stores open and close, so some models come and go during the rebuild
        Event(draw.sample("abcdef", 3), time, segment=f"s{time // 25 + draw.randrange(2)}")
        for time in range(0, 150, 2)
    ]
    exact = {"tolerance": 0, "slide": "10s"}
    shop = process(**exact, window="10s", segment_by=draw.choice(["store", "region", None]))
    shop.send(events[:50], clock=100)
    before = len(shop.updates)
    old = {model for model, rules in shop.rules.items() if rules}
    fresh = process(**exact, window="30s", segment_by="store", all_model=draw.random() < 0.7)
    fresh.send(events, clock=150)

    shop.restart(fresh.options, rebuild=True)
    for start in range(0, len(events), 5):
        shop.send(events[start : start + 5], clock=2 * start + 10)
        if draw.random() < 0.3:
            shop.restart()
    assert len(shop.updates) == before
    shop.end_rebuild()
    assert [update.model for update in shop.updates[before:]] == sorted(old | fresh.pipeline.models.keys())

    def keys(topic):
        return {key for table in topic.values() for key in table}

    assert keys(shop.rules) == keys(fresh.rules) and keys(shop.lists) == keys(fresh.lists) != set()
    shop.restart()
    for each in (shop, fresh):
        each.send([Event("xy", 150, segment="s6")], clock=160)
    assert keys(shop.rules) == keys(fresh.rules) and keys(shop.lists) == keys(fresh.lists)


def test_a_rebuild_does_not_remember_the_baskets_that_came_and_went():
    shop = process(window=4, slide=2)
    shop.restart(rebuild=True)
    shop.send([Event("ab", 0)] * 400)
    assert shop.pipeline.models["all"].index.changes <= 8


@pytest.mark.parametrize("rebuild", [False, True])
def test_a_newer_format_is_refused_by_name(shop, rebuild):
    shop.state["window/format"] = b"2"
    with pytest.raises(StateError, match="format 2, from a newer basketstream; this one reads format 1"):
        shop.restart(rebuild=rebuild)


@pytest.mark.parametrize("key", ["format", "checkpoint/0", "held/0/0", "open:3/0/0"])
@pytest.mark.parametrize("harm", ["lost", "cut"])
def test_damage_is_noticed_and_a_rebuild_gets_past_it(shop, key, harm):
    value = shop.state.pop(f"window/{key}")
    if harm == "cut":
        shop.state[f"window/{key}"] = value[:-1]
    with pytest.raises(StateError, match="damaged"):
        shop.restart()
    shop.restart(rebuild=True)
    shop.commit()
    shop.restart()
    shop.send([Event("yz", 0)], clock=10)
    shop.end_rebuild()
    assert shop.contents()[-1] == "1 yz"


def test_other_records_in_the_topic_are_left_alone(shop):
    shop.state["checkpoint"] = b"offsets"
    shop.restart(rebuild=True)
    shop.commit()
    assert shop.state["checkpoint"] == b"offsets"


@pytest.mark.parametrize("slide", ["1s", "1h"])
def test_the_state_stays_small_however_many_commits_made_it(slide):
    events = [Event("abc", time, str(time)) for time in range(1000)]
    at_once, one_by_one = (process(window="1h", slide=slide, min_count=10**6) for _ in range(2))
    at_once.send(events, clock=1000)
    for event in events:
        one_by_one.send([event], clock=event.time + 1)
    assert len(one_by_one.state) < 30
    assert sum(map(len, one_by_one.state.values())) < 1.5 * sum(map(len, at_once.state.values()))


def test_no_record_nears_a_megabyte_and_a_large_catalogue_comes_back_whole():
    rng, shop = np.random.default_rng(0), process(window=35_001, min_count=2)
    names = [rng.bytes(20).hex() for _ in range(70_000)]
    giant = [rng.bytes(500).hex() for _ in range(3000)]
    shop.pipeline.push(Events(ItemLists.of([giant, *zip(names[:-2:2], names[1:-2:2], strict=True)])))
    shop.commit()
    assert max(map(len, shop.state.values())) <= 2**19
    shop.restart()
    shop.pipeline.push(Events(ItemLists.of([[giant[0], giant[-1], names[-3], names[-4]]])))
    (update,) = shop.pipeline.advance()
    assert {rule.antecedent[0] for rule in update.added} == {giant[0], giant[-1], names[-3], names[-4]}


def test_the_state_that_format_1_wrote_still_opens():
    """The fixture holds these events, at a clock of 20. Never write it again: add one for each new format.

    0 s: ab (id 1), cd (id 2), ef (id 3); 10 s: gh corrects 2, and 3 is voided; 20 s, still open: ij (id 4).
    All are of store x.
    """
    fixture = json.loads((Path(__file__).parent / "format-1.json").read_text())
    shop = process(window="40s", slide="10s", segment_by="store")
    shop.state = {key: b64decode(value) for key, value in fixture.items()}
    shop.restart()
    resends = [Event("ab", 0, "1", "x", "x"), Event("ef", 0, "3", "x", "x")]
    shop.send(resends, clock=30)
    assert [(update.model, update.window) for update in shop.updates] == [("all", 3), ("store=x", 3)]
    assert shop.lists["all"]
    assert shop.contents() == shop.contents("store=x") == ["3 ab gh ij"]
