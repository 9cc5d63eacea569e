import json
import random

import pytest

from basketstream import cli
from tests.daemon.harness import event

HOURLY = ["--window", "12h", "--slide", "1h", "-k", "1", "--min-count", "2", "--carts", "300"]


@pytest.fixture
def evaluate(tmp_path, capsys):
    def evaluate(events, *flags):
        (tmp_path / "history.jsonl").write_text("\n".join(map(json.dumps, events)))
        with pytest.raises(SystemExit) as ended:
            cli.main(["evaluate", str(tmp_path / "history.jsonl"), *flags])
        out, err = capsys.readouterr()
        return ended.value.code, {row["method"]: row for row in map(json.loads, out.splitlines())}, err

    return evaluate


def pairs(era_of_hour, hours=96):
    """Each basket is one of five pairs, and the pairs change with the era."""
    draw = random.Random(0)
    for minute in range(0, 60 * hours, 4):
        pair = f"{era_of_hour(minute // 60)}-{draw.randrange(5)}"
        yield event(60 * minute, [f"left {pair}", f"right {pair}"])


def test_says_that_freshness_helps_when_tastes_change(evaluate, tmp_path):
    status, rows, err = evaluate(pairs(lambda hour: hour // 8), *HOURLY, "--plot", str(tmp_path / "plot.png"))
    assert status == 0 and list(rows) == ["rules", "rules, nightly", "item-kNN", "popularity"]
    assert rows["rules"]["hit_rate_low"] > 0.6 > 0.2 > rows["rules, nightly"]["hit_rate"]
    assert "Freshness helps against rules refreshed nightly" in err and "beat popularity" in err
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_says_that_freshness_does_not_help_when_nothing_changes(evaluate):
    _, rows, err = evaluate(pairs(lambda hour: 0), *HOURLY)
    assert rows["rules"]["hit_rate"] == rows["rules, nightly"]["hit_rate"] == rows["rules"]["coverage"] == 1
    assert "Freshness does not measurably help" in err


def test_predicts_before_it_learns(evaluate):
    _, rows, _ = evaluate(pairs(lambda hour: hour), *HOURLY)
    assert {(row["hit_rate"], row["coverage"]) for row in rows.values()} == {(0, 0)}


def test_row_order_does_not_matter(evaluate):
    events = list(pairs(lambda hour: hour // 8, hours=50))
    assert evaluate(events, *HOURLY)[1] == evaluate(events[::-1], *HOURLY)[1] != {}


def test_baskets_without_times_need_no_options(evaluate):
    status, rows, err = evaluate({"items": one["items"]} for one in pairs(lambda hour: 0, hours=20))
    assert status == 0 and "window 150, slide 3" in err
    assert rows["rules"]["carts"] == 150 and "rules, every 30 baskets" in rows


@pytest.mark.parametrize(
    ("events", "flags", "status", "message"),
    [
        ([], [], 1, "only 0 baskets"),
        ([event(0, "ab")] * 50, [], 1, "give a longer history"),
        ([{"items": ["a", "b"]}] * 50, ["--window", "1d"], 1, "needs the time of each basket"),
        ([{"items": ["a"]}] * 500, [], 1, "baskets of two or more items"),
        ([], ["--window", "1d", "--slide", "7h"], 2, "whole number of slides"),
        ([], ["--plot", "plot.txt"], 2, "must end in .png"),
    ],
)
def test_what_cannot_be_tried_is_named(evaluate, events, flags, status, message):
    ended, _, err = evaluate(events, *flags)
    assert ended == status and message in err
