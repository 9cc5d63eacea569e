"""Chosen thresholds, advice and explanations agree with the brute-force oracle."""

import doctest
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import basketstream as bs
from basketstream.analysis import mine, thresholds
from basketstream.analysis.empty import why_no_rules
from basketstream.analysis.explain import explain
from basketstream.analysis.study import Study
from basketstream.analysis.tune import coverage
from basketstream.columns.items import ItemLists, Vocabulary
from basketstream.options.analysis import AnalysisOptions
from tests import oracle

QUICK = settings(max_examples=100, derandomize=True, deadline=None)
BASKETS = st.lists(st.lists(st.sampled_from("abcde"), min_size=1, max_size=4), min_size=1, max_size=12)
OPTIONS = st.fixed_dictionaries(
    {"min_count": st.integers(1, 4)},
    optional={
        "min_support": st.sampled_from([0.1, 0.5]),
        "min_confidence": st.sampled_from([0.5, 1]),
        "min_lift": st.sampled_from([1, 3]),
        "min_interest": st.just(0.3),
        "max_length": st.sampled_from([2, 3]),
        "max_p": st.just(0.3),
        "p_adjust": st.just("bonferroni"),
        "compact": st.sampled_from(["closed", "maximal"]),
        "drop_redundant": st.booleans(),
        "top_k": st.just(1),
        "ignore": st.just(["e"]),
        "never_recommend": st.just(["a"]),
    },
)


def test_the_examples_in_the_docstrings_hold():
    result = doctest.testmod(mine)
    assert result.attempted and not result.failed


@QUICK
@given(BASKETS, OPTIONS)
def test_every_way_out_of_an_empty_result_gives_rules(baskets, options):
    if oracle.rules(baskets, **options):
        return
    advice = why_no_rules(ItemLists.of(baskets), AnalysisOptions(**options))
    if not any(len(set(basket) - set(options.get("ignore", ()))) > 1 for basket in baskets):
        assert "no basket has two" in advice
        return
    for way in advice.removeprefix("no rules: ").split("; or "):
        changed = dict(options)
        for name, value in re.findall(r"--([a-z-]+) (-?[\d.]+)", way):
            changed[name.replace("-", "_")] = float(value)
        for name in re.findall(r"and no --([a-z-]+)", way) + re.findall(r"(\w+) takes out", way):
            del changed[name.replace("-", "_")]
        assert oracle.rules(baskets, **changed), advice


@QUICK
@given(BASKETS, OPTIONS, st.randoms(use_true_random=False))
def test_explain_calls_a_rule_mined_exactly_when_it_is(baskets, options, chance):
    items = sorted(set(chance.choice(baskets)) | set(baskets[0][:1]))
    chance.shuffle(items)
    if len(items) > 1:
        found = explain(Study.of(baskets, AnalysisOptions(**options)), items[1:3], items[:1])
        key = (tuple(sorted(items[1:3])), (items[0],), False)
        assert found.is_mined == (key in oracle.rules(baskets, **options))
        assert found.rule.count == sum(set(items[:3]) <= set(basket) for basket in baskets)


@QUICK
@given(BASKETS, st.integers(1, 3))
def test_coverage_is_the_share_of_baskets_that_a_rule_adds_to(baskets, count):
    rules = bs.mine(baskets, min_count=count, max_consequent=2)
    vocabulary = Vocabulary()
    vocabulary.numbers(rules.antecedents.names)
    covered = [
        any(set(rule.antecedent) <= set(basket) and set(rule.consequent) - set(basket) for rule in rules)
        for basket in baskets
    ]
    assert coverage(rules, vocabulary.encode(baskets)) == sum(covered) / len(baskets)


def test_without_a_threshold_the_count_is_the_lowest_that_bounds_the_rules(monkeypatch, caplog):
    monkeypatch.setattr(thresholds, "MOST_RESULTS", 100)
    chance = random.Random(1)
    baskets = [chance.choices("abcdefghij", range(1, 11), k=4) for _ in range(600)]
    rules = bs.mine(baskets)
    count = int(re.search(r"using min_count (\d+)", caplog.text)[1])
    assert 0 < len(rules) == len(oracle.rules(baskets, min_count=count)) <= 100
    assert len(oracle.rules(baskets, min_count=count - 1)) > 100


def test_a_chosen_count_stays_above_chance_and_within_the_budget():
    sparse = [["a", "b"]] * 5 + [["c", "d"]] * 4 + [["e"]] * 600
    assert [rule.antecedent for rule in bs.mine(sparse)] == [("a",), ("b",)]
    explosive = [list(range(40))] * 7 + [["a", "b"]] * 90
    assert len(bs.mine(explosive, max_length=0, memory_budget="4MiB")) == 2


def test_no_itemsets_says_which_support_would_give_some(caplog):
    assert not len(bs.mine_itemsets([["a"], ["a"], ["b"]], min_support=0.9))
    assert "the commonest item is in 2 baskets, so try --min-support 0.66" in caplog.text


def test_an_empty_basket_counts_and_so_does_an_ignored_one():
    assert [rule.baskets for rule in bs.mine([["a", "b"], [], ["bag"]], min_count=1, ignore="bag")] == [3, 3]
    assert not len(bs.mine([]))


def test_a_misspelt_item_or_option_is_pointed_out(caplog):
    bs.mine([["milk", "bag"]], min_count=1, ignore="bags")
    assert "ignore: no basket holds 'bags'; did you mean 'bag'?" in caplog.text
    with pytest.raises(bs.OptionError, match="min_suport"):
        bs.mine([["a"]], min_suport=0.1)
