import pytest

from basketstream.columns.recommend import ModelLists, ranked, recommend
from basketstream.columns.related import RelatedList


def listed(count=20, never_recommend=False, **scores):
    """Each related item is in a tenth of the baskets."""
    entries = [(item, score, 5, 100) for item, score in scores.items()]
    return RelatedList.of(entries, count, 1000, None, never_recommend)


CHAIN = ModelLists(
    {
        "pasta": listed(sauce=0.4, wine=0.3),
        "cheese": listed(wine=0.2, pasta=0.9),
        "soap": listed(towel=0.1),
        "bag": listed(never_recommend=True, milk=0.1),
    },
    popular=[("milk", 500)],
)


def scores(*arguments, **options):
    return {one.item: pytest.approx(one.score) for one in recommend(*arguments, **options)}


def test_a_cart_is_ranked_by_the_sum_of_its_lists():
    found = recommend([CHAIN], ["pasta", "cheese", "pasta"])
    assert [(one.item, one.score) for one in found] == [("wine", 0.5), ("sauce", 0.4), ("milk", 0)]
    assert (found[0].rule.antecedent, found[0].rule.confidence) == (("pasta",), 0.25)


def test_a_store_weighs_the_chains_scores_by_its_own_sales_and_adds_its_own():
    lists = {"pasta": listed(count=2, olives=0.1), "wine": listed(count=23, pasta=0.1)}
    store = ModelLists(lists, model="store=1", baskets=100)
    # It should have sold ten of each. It sold 23 of wine, and no sauce that the lists tell of.
    assert scores([store, CHAIN], ["pasta"], 3) == {
        "wine": 0.3 * (24 / 11) ** 0.5,
        "olives": 0.1,
        "sauce": 0.4 * (1 / 11) ** 0.5,
    }


def test_a_store_whose_threshold_leaves_it_no_lists_changes_nothing():
    assert scores([ModelLists({}, baskets=100), CHAIN], ["pasta"]) == scores([CHAIN], ["pasta"])


def test_history_lifts_what_the_customer_buys():
    assert scores([CHAIN], ["pasta"], 2, history=["wine"]) == {"wine": 0.3 * 5 + 0.07, "sauce": 0.4}


def test_repeats_and_recent_purchases_count_for_more():
    assert list(scores([CHAIN], [], history=["soap", "cheese", "milk", "soap"])) == ["soap", "milk", "cheese"]


def test_history_suggests_nothing_that_is_barred_unknown_or_in_the_cart():
    history = ["bag", "withdrawn", "soap", "cheese"]
    assert list(scores([CHAIN], ["soap"], history=history, exclude=["cheese"])) == ["towel", "milk"]


def test_weights_reorder():
    found = ranked([CHAIN], ["pasta"], weight={"sauce": 1, "wine": 2}.get)
    assert [one.item for one in found] == ["wine", "sauce", "milk"]
