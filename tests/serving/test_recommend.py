import numpy as np
import pytest

import basketstream as bs
from basketstream.columns.rules import Rules
from basketstream.serving.model_views import Table, Window
from tests.serving.publishing import Story, rule

BASKETS = [["milk", "bread"]] * 6 + [["milk", "jam"]] * 3 + [["tea"]] * 4 + [["bag", "tea"]] * 2


def items(suggestions):
    return [suggestion.item for suggestion in suggestions]


def test_gives_the_rule_behind_each_suggestion_and_fills_up_with_popular_items():
    found = bs.mine(BASKETS, min_count=2).recommend(["milk"], k=4)
    assert items(found) == ["bread", "jam", "tea", "bag"]
    assert [(one.rule.antecedent, one.rule.count) for one in found[:2]] == [(("milk",), 6), (("milk",), 3)]
    assert [(one.rule, one.score) for one in found[2:]] == [(None, 0)] * 2


def test_never_suggests_what_is_in_the_cart_or_barred():
    rules = bs.mine(BASKETS, min_count=2, never_recommend=["bread"], ignore=["bag"])
    assert items(rules.recommend(["milk"], exclude=["jam"])) == ["tea"]


def test_recommends_popular_items_without_any_rule():
    assert items(bs.mine(BASKETS, min_count=10).recommend([], k=2)) == ["milk", "bread"]
    assert Rules.of([]).recommend(["milk"]) == []


def test_a_negative_rule_never_recommends():
    assert Rules.of([rule("a > not b", count=1)]).recommend(["a"]) == []


def test_a_rule_on_few_baskets_counts_for_less_than_its_confidence():
    rules = Rules.of([rule("a > fluke", 3, 3), rule("b > habit", 400, 500, baskets=100)])
    assert items(rules.recommend(["a", "b"])) == ["habit", "fluke"]


def test_cart_items_are_read_as_in_an_event():
    rules = Rules.of([rule("7 > a"), rule("caf\u00e9 > b"), rule("x > 7")])
    for cart in ([7, " cafe\u0301", "x"], np.array(["7", "caf\u00e9", "x", "x"]), iter([7.0, "caf\u00e9"])):
        assert items(rules.recommend(cart)) == ["a", "b"]


def test_wrong_calls_are_named():
    rules = Rules.of([rule("a > b")])
    with pytest.raises(bs.InputError, match="list of items, not one text"):
        rules.recommend("milk")
    with pytest.raises(bs.InputError, match="history must be a list of items, not None"):
        rules.recommend(["a"], history=None)
    with pytest.raises(bs.OptionError, match="k must"):
        rules.recommend(["a"], k=-1)
    assert rules.recommend(["a"], k=0) == []


def test_a_catalog_names_popular_items_too(tmp_path):
    (tmp_path / "names.csv").write_text("sku,name\n1,milk\n2,bread\n3,tea\n")
    rules = bs.mine([[1, 2]] * 2 + [[3]] * 3, min_count=2, catalog=tmp_path / "names.csv")
    assert items(rules.recommend(["milk"])) == ["bread", "tea"]


def test_rules_with_a_catalogs_names_are_asked_by_code_too(tmp_path):
    (tmp_path / "names.csv").write_text("sku,name\n1,milk\n2,bread\n3,tea\n")
    rules = bs.mine([[1, 2]] * 2 + [[3]] * 3, min_count=2, catalog=tmp_path / "names.csv")
    assert items(rules.related(1)) == items(rules.with_item("milk").related("1")) == ["bread"]
    assert items(rules.recommend([1], exclude=[3])) == ["bread"]
    assert items(rules.recommend([], k=1, history=[2])) == ["bread"]


def test_a_store_adds_to_all_and_popular_items_fill_up():
    table = Table()
    everywhere = Story().next(rule("a > b", 19), rule("a > c", 18), popular=[("p", 50)])
    table.apply(map(Window.of, [everywhere, Story("store=1").next(rule("a > c", 19), popular=[("q", 9)])]))
    found = table.recommend(["a"], model="store=1")
    assert [(one.item, one.model) for one in found] == [
        ("c", "store=1"),
        ("b", "all"),
        ("q", "store=1"),
        ("p", "all"),
    ]
    assert items(table.recommend(["a"], model="store=unknown")) == ["b", "c", "p"]


@pytest.mark.parametrize("model", ["1", "store=1", "shop_id=1", "shop = 1"])
def test_a_model_of_another_field_than_the_daemons_is_refused(model):
    table = Table()
    table.apply([Window.of(Story(name).next(rule("a > b"))) for name in ("all", "shop=1")])
    with pytest.raises(bs.OptionError, match=r"a segment's name is like shop=1$"):
        table.recommend(["a"], model=model)
