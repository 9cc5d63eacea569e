"""What `check` expects `run` to publish."""

import re

import pytest

from tests.daemon.harness import Shop, event

WAY_OUT = "Give neither min_count nor min_support"


@pytest.fixture(scope="module")
def shop(broker):
    """A basket a minute. Two of each ten hold a and b, and six of the 600 are one order of 60 items."""
    shop, order = Shop(broker), [f"part {number}" for number in range(60)]
    baskets = [order if n % 100 == 9 else "ab" if n % 10 < 2 else [f"item {n % 7}"] for n in range(600)]
    shop.send([event(60 * minute, items) for minute, items in enumerate(baskets)])
    return shop


def test_with_a_whole_window_it_names_the_number_that_the_daemon_then_publishes(shop, call):
    said = call(shop, "check", "--window", 600).said
    assert "a whole window, of 600 baskets" in said and "warning" not in said
    assert "evidence for 2 rules, leaving out 6 baskets of over 50 items" in said
    assert call(shop, "run", "--window", 600, "--until-end").status == 0
    assert [(line["rules"], line["left_out"]) for line in shop.windows()] == [(2, 6)]


def test_with_a_level_it_mines_categories(shop, call, tmp_path):
    (catalog := tmp_path / "products.csv").write_text("item,category\na,tea\nb,tea\n")
    said = call(shop, "check", "--window", 600, "--catalog", catalog, "--level", "category").said
    assert "evidence for 0 rules" in said


def test_it_says_how_small_the_sample_is(shop, call):
    said = call(shop, "check", "--sample", 200).said
    window = re.search(r"200 baskets are 0.49% of a window, which holds about ([\d,]+)", said)[1]
    assert int(window.replace(",", "")) == pytest.approx(28 * 24 * 60, rel=0.02)
    assert "Expect more from a full window" in said
    assert "too few baskets" in call(shop, "check", "--sample", 10).said


@pytest.mark.parametrize(
    ("flags", "expected", "warns"),
    [
        ("--window 600 --min-count 5 --memory-budget 8MiB", "does not fit memory_budget", True),
        (
            "--window 600 --min-support 0.01 --max-length 2 --max-rules 1000",
            "3,542 rules. Expect a flood",
            True,
        ),
        ("--window 600 --min-count 5 --max-basket 50", "gives 2 rules. Expect roughly", False),
        ("--window 600 --min-count 500", "gives no rule", True),
        ("--window 6000 --min-count 500", "count of 50 the sample gives 2 rules", False),
        ("--window 6000 --min-support 0.5", "gives no rule", True),
        ("--sample 80 --min-count 20", "too small to show rarer ones", False),
    ],
)
def test_given_thresholds_are_scaled_to_the_sample_and_judged(shop, call, flags, expected, warns):
    status, _, said = call(shop, "check", *flags.split())
    assert status == 0 and expected in said
    assert ("warning: " in said, WAY_OUT in said) == (warns, warns)
