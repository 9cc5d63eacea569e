"""Small inputs with known answers. In `baskets("ab*2 c")`, each letter is an item."""

import json
import random
from fractions import Fraction

import numpy as np
import pytest

from basketstream.columns.items import ItemLists
from basketstream.errors import OptionError, OverBudgetError
from basketstream.kernels import cores
from basketstream.models.snapshot import Snapshot
from basketstream.options.mining import MiningOptions
from tests import oracle

LECTURE = "mcb mpj mb cj mpb mcbj cbj bc"


def baskets(text):
    groups = (word.partition("*") for word in text.split())
    return [list(items) for items, _, times in groups for _ in range(int(times or 1))]


def mined(data, **options):
    rows = baskets(data) if isinstance(data, str) else data
    return Snapshot(
        ItemLists.of(rows), MiningOptions.checked(**{"max_length": 0, "max_consequent": 0} | options)
    )


def itemsets(data, kind="frequent", **options):
    return {"".join(items): count for items, count in mined(data, **options).itemsets(kind)}


def rules(data, **options):
    return {f"{''.join(r.antecedent)}>{''.join(r.consequent)}": r for r in mined(data, **options).rules()}


def confidences(data, **options):
    return {name: Fraction(r.count, r.antecedent_count) for name, r in rules(data, **options).items()}


def test_frequent_itemsets_of_the_lecture_example():
    assert itemsets(LECTURE, min_count=3) == {"m": 5, "c": 5, "b": 6, "j": 4, "bm": 4, "bc": 4, "cj": 3}


def test_interest_is_signed():
    rule = rules(LECTURE, min_count=2)["bm>c"]
    assert (rule.confidence, rule.interest) == (1 / 2, -1 / 8)


def test_rules_of_the_lecture_example():
    found = confidences("mcb mpj mcbn cj mpb mcbj cbj bc", min_count=3, min_confidence=0.75)
    expected = {"m>b": "4/5", "b>c": "5/6", "c>b": "5/6", "j>c": "3/4", "cm>b": "1", "bm>c": "3/4"}
    assert found == {name: Fraction(value) for name, value in expected.items()}


def test_closed_and_maximal_itemsets():
    data = "ABC*2 AB*2 BC"
    assert itemsets(data, min_count=3) == {"A": 4, "B": 5, "C": 3, "AB": 4, "BC": 3}
    assert itemsets(data, "closed", min_count=3).keys() == {"B", "AB", "BC"}
    assert itemsets(data, "maximal", min_count=3).keys() == {"AB", "BC"}


def test_a_negative_rule_needs_no_basket_with_both_items():
    ((name, rule),) = rules("a*4 b*6", min_count=3, negative_interest=0.5).items()
    assert (name, rule.negative, rule.count, rule.interest) == ("a>b", True, 0, -0.6)


def test_thresholds_are_inclusive_and_not_rounded():
    assert itemsets("ab*7 c*93", min_support=0.07) == {"a": 7, "b": 7, "ab": 7, "c": 93}
    assert confidences("ab*4 a c", min_count=1, min_confidence=0.8) == {"a>b": Fraction(4, 5), "b>a": 1}
    assert "a>b" in rules("ab*5 a", min_count=1, min_confidence=5 / 6)
    assert "a>b" not in rules("ab*4 a c", min_count=1, min_confidence=0.8000000001)
    assert "ab" not in itemsets("ab*7 c*93", min_support=0.0700000001)


@pytest.mark.parametrize("support", [0, 10])
def test_a_support_out_of_range_points_to_min_count(support):
    with pytest.raises(OptionError, match=r"min_support: .*\(0, 1\].*min_count"):
        mined("ab", min_support=support)


def test_measures_of_a_rule_that_is_never_wrong():
    found = rules("ab*2 b c", min_count=1)
    forth, back = found["a>b"], found["b>a"]
    assert (forth.lift, forth.interest, forth.kulczynski, forth.zhang) == (4 / 3, 1 / 4, 5 / 6, 1 / 2)
    assert (forth.leverage, forth.jaccard, forth.control, forth.conviction) == (
        1 / 8,
        2 / 3,
        1 / 2,
        float("inf"),
    )
    assert (back.conviction, back.zhang) == (3 / 2, 1)
    json.dumps(forth.lift)  # a plain float


def test_a_repeated_item_counts_once():
    assert itemsets("abb a", min_count=1) == {"a": 2, "b": 1, "ab": 1}


def test_an_antecedent_may_have_several_rules():
    assert rules("ab*2 ac*2", min_count=2, min_confidence=0.5).keys() == {"a>b", "a>c", "b>a", "c>a"}


def test_itemsets_without_a_rule():
    result = mined("abc ab ac bc", min_count=1, min_confidence=0.9)
    assert (len(result.itemsets()), len(result.rules())) == (7, 0)


def test_a_rule_only_as_confident_as_a_shorter_one_is_redundant():
    options = {"min_count": 2, "min_confidence": 0.6}
    assert "ab>z" in rules("abz*2 az b", **options)
    kept = rules("abz*2 az b", drop_redundant=True, **options)
    assert "a>z" in kept
    assert "ab>z" not in kept


@pytest.mark.parametrize(("max_length", "size", "cut"), [(10, 2046, True), (11, 2047, False), (1, 11, True)])
def test_it_says_when_max_length_cut_longer_itemsets(max_length, size, cut):
    result = mined([range(11)] * 2, min_count=2, max_length=max_length)
    assert (len(result.itemsets()), result.cut) == (size, cut)


def test_an_explosion_is_refused_with_the_options_to_change():
    assert len(mined([range(40)] * 2, min_count=2, max_length=3).itemsets()) == 10_700
    with pytest.raises(OverBudgetError, match=r"itemsets.*min_count.*max_length.*memory_budget"):
        mined([range(40)] * 2, min_count=2, memory_budget="64MiB")
    with pytest.raises(OverBudgetError, match=r"rules.*min_confidence.*max_consequent"):
        mined([range(14)] * 2, min_count=2, memory_budget="64MiB").rules()


def test_items_seen_once_take_no_room_among_the_itemsets():
    result = mined([["milk", f"sku-{n}"] for n in range(100_000)], min_count=2)
    assert list(result.itemsets()) == [(("milk",), 100_000)]
    assert result.nbytes < 1000


def test_redundancy_among_a_quarter_of_a_million_rules():
    data, options = [range(15), range(15), ["z"]], {"min_count": 2, "min_confidence": 1, "max_consequent": 1}
    assert len(mined(data, **options).rules()) == 245_745
    assert len(mined(data, drop_redundant=True, **options).rules()) == 210


def test_a_number_and_its_text_are_one_item():
    found = itemsets([[7, "tea"], ["7", "tea"], ["007"]], min_count=1, max_length=1)
    assert found == {"7": 2, "tea": 2, "007": 1}


@pytest.mark.parametrize("kind", ["frequent", "closed", "maximal"])
@pytest.mark.parametrize("seed", range(15))
def test_itemsets_equal_the_oracles(kind, seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(cores, "WORTH_SPLITTING", 0)
    rng = random.Random(seed)
    rows = [
        rng.choices("abcdefghij", range(1, 11), k=rng.randint(0, 8)) for _ in range(rng.choice([0, 5, 300]))
    ]
    options = {
        "min_count": rng.randint(1, 6),
        "max_length": rng.randint(0, 4),
        "ignore": rng.sample("ajz", 1),
    }
    assert dict(mined(rows, **options).itemsets(kind)) == oracle.itemsets(rows, kind, **options)


@pytest.mark.parametrize(
    ("ignore", "left"), [(None, {"7", "té"}), (np.int64(7), {"té"}), ([" te\u0301"], {"7"}), ("té", {"7"})]
)
def test_ignore_takes_names_as_people_give_them(ignore, left):
    assert itemsets([["7", "té"]], max_length=1, ignore=ignore).keys() == left
