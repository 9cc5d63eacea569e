"""A model for each segment, beside `all`."""

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.events.batch import Events
from tests.windows.reference import Event
from tests.windows.streams import SECOND, process

BY_STORE = {"window": "20s", "slide": "10s", "segment_by": "store"}


def replayed(events, **options):
    shop = process(**BY_STORE | options)
    shop.send(events)
    return shop.finish()


def test_a_model_closes_only_when_its_own_baskets_change():
    shop = replayed([Event("ab", 0, segment="x"), Event("cd", 10, segment="y"), Event("ef", 10)])
    assert [(u.model, u.window) for u in shop.updates] == [
        ("all", 1),
        ("store=x", 1),
        ("all", 2),
        ("store=y", 1),
    ]
    assert shop.contents() == ["1 ab", "3 ab cd ef"]


def test_an_emptied_segment_is_removed_with_its_rules():
    shop = replayed([Event("ab", 0, segment="x"), Event("cd", 20, segment="y")], all_model=False)
    assert shop.contents("store=x") == ["1 ab", "0"]
    assert list(shop.pipeline.models) == ["store=y"]
    assert shop.rules["store=x"] == {}


def test_a_correction_can_move_a_basket_to_another_segment():
    shop = replayed([Event("ab", 0, "1", segment="x"), Event("ab", 10, "1", segment="y")])
    assert [shop.contents(name) for name in ("all", "store=x", "store=y")] == [
        ["1 ab"],
        ["1 ab", "0"],
        ["1 ab"],
    ]


def test_a_segment_over_the_limit_counts_in_all_and_later_gets_its_whole_window():
    shop = process(**BY_STORE, max_models=1)
    shop.send([Event("ab", 0, segment="x"), Event("cd", 10, segment="y")], clock=20)
    assert (shop.contents()[-1], shop.contents("store=y"), shop.pipeline.unmodelled) == ("2 ab cd", [], 1)
    shop.send([Event("ef", 20, segment="y")], clock=30)
    assert (shop.contents("store=y"), shop.pipeline.unmodelled) == (["2 cd ef"], 0)


def test_a_segment_may_have_any_name():
    values = ["all", "a=b", "store=x", "é/\n"]
    shop = replayed([Event("ab", 0, segment=value) for value in values])
    shop.restart()
    shop.send([Event("cd", 10, segment=value) for value in values], clock=20)
    assert [shop.contents(f"store={value}") for value in values] == [["1 ab", "2 ab cd"]] * 4


def test_memory_names_and_state_stay_flat_over_a_hundred_turnovers():
    shop, rng, size = process(**BY_STORE, min_count=5, max_length=2), np.random.default_rng(0), 200
    pipeline, marks = shop.pipeline, []
    for slide in range(200):
        baskets = [[f"sku-{item}" for item in row] for row in rng.integers(0, 60, (size, 3)) + 30 * slide]
        ids = np.array([f"{slide}-{n}" for n in range(size)], object)
        stores = np.array([f"shop-{slide // 2 + n % 2}" for n in range(size)], object)
        pipeline.push(Events(ItemLists.of(baskets), np.full(size, slide * 10 * SECOND), ids, stores, stores))
        shop.publish(pipeline.advance((slide + 1) * 10 * SECOND))
        shop.commit()
        names = len(pipeline.vocabulary.names) + len(pipeline.segments.values.names)
        marks.append((pipeline.nbytes, names, sum(map(len, shop.state.values())), len(shop.state)))
    early, late = np.max(marks[20:80], axis=0), np.max(marks[140:], axis=0)
    assert (late <= 1.1 * early).all(), (early, late)
    assert len(pipeline.models) <= 4


def test_rules_keep_their_names_when_numbers_are_reused():
    shop = process(window=2, min_count=2)
    for turn in range(12):
        filler = [f"{turn}-{n}" for n in range(300)]
        shop.pipeline.push(
            Events(ItemLists.of([[f"x{turn}", f"y{turn}", *filler], [f"x{turn}", f"y{turn}"]]))
        )
        shop.publish(shop.pipeline.advance())
    assert len(shop.pipeline.vocabulary.names) < 12 * 300
    for turn, update in enumerate(shop.updates[1:], 1):
        assert {rule.antecedent for rule in update.added} == {(f"x{turn}",), (f"y{turn}",)}
        assert {rule.antecedent for rule in update.removed} == {(f"x{turn - 1}",), (f"y{turn - 1}",)}
