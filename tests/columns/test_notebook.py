"""Results as tables and plots, and filtered by item."""

import xml.etree.ElementTree as ElementTree

import pytest

import basketstream as bs

ODD = [
    "<script>alert(1)</script>",
    "2 for $5 & 3 for $7_^{",
    "A VERY LONG NAME OF A PRODUCT " * 4 + "BOX OF 12",
]
BASKETS = [["Red Jumbo Bag", "tea"]] * 4 + [["tea", "steak", "7"]] * 3 + [["steak", "wine"]] * 2 + [["wine"]]


def cells(result):
    rows = ElementTree.fromstring(result._repr_html_().replace("<br>", "\n")).iter("tr")
    return [["".join(cell.itertext()) for cell in row] for row in rows]


def labels(plot):
    return [label.get_text() for label in plot.axes[0].get_yticklabels()]


@pytest.fixture(scope="module")
def rules():
    return bs.mine(BASKETS, min_count=2)


@pytest.mark.parametrize(
    ("chosen", "item"),
    [
        (lambda rules: rules.with_item("tea"), "tea"),
        (lambda rules: rules.with_item(7), "7"),
        (lambda rules: rules.search("jumbo RED"), "Red Jumbo Bag"),
    ],
)
def test_filters_keep_the_rules_with_the_item_on_either_side(rules, chosen, item):
    wanted = [rule for rule in rules if item in rule.antecedent + rule.consequent]
    assert list(chosen(rules)) == wanted
    assert 0 < len(wanted) < len(rules)


def test_the_table_has_the_rules_of_highest_lift():
    rules = bs.mine([[str(item) for item in range(start, 6)] for start in range(5)], min_count=1)
    header, *rows = cells(rules)
    best = sorted(rules, key=lambda rule: (-rule.lift, -rule.count))[:25]
    assert header == ["antecedent", "consequent", "count", "support", "confidence", "lift", "interest"]
    assert [row[:3] for row in rows] == [["\n".join(r.antecedent), *r.consequent, str(r.count)] for r in best]
    assert f"the first 25 of {len(rules)}" in rules._repr_html_()


def test_related_items_are_a_list_and_a_table(rules):
    related = rules.related("tea")
    items = [entry.item for entry in related]
    assert [row[0] for row in cells(related)[1:]] == labels(related.plot()) == items
    assert related.to_polars()["item"].to_list() == items
    assert related.search("bag") == [entry for entry in related if entry.item == "Red Jumbo Bag"] != []


def test_names_stay_text_and_whole():
    rules = bs.mine([ODD] * 3 + [["tea"]], min_count=2, max_length=2)
    assert {row[0] for row in cells(rules)[1:]} == set(ODD)
    for plot in rules.plot(), rules.related(ODD[0]).plot(), rules.related(ODD[1]).plot():
        assert plot._repr_png_().startswith(b"\x89PNG")  # as a formula, the second name would raise
        assert any(ODD[2] in " ".join(label.split()) for label in labels(plot))
        assert all(label.get_window_extent().x0 >= 0 for label in plot.axes[0].get_yticklabels())


def test_empty_results_show_too(rules):
    for empty in rules.with_item("caviar"), rules.related("caviar"):
        assert cells(empty) == [[]]
        assert labels(empty.plot()) == []
        assert empty.to_polars().is_empty()


def test_a_plot_by_another_measure(rules):
    assert [bar.get_width() for bar in rules.plot(3, by="count").axes[0].patches] == [4, 4, 3]
    with pytest.raises(bs.OptionError, match="choose from count, support"):
        rules.plot(by="price")
