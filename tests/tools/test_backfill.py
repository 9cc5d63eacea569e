import json
from collections import Counter
from itertools import permutations

import pytest

from tests.daemon.harness import Shop, trade

SALES = trade(300, 6 * 3600)
HISTORY, LIVE = SALES[:200], SALES[120:]


def till_lines(path, sales, prefix=""):
    rows = [f"{prefix}{s['id']},{s['timestamp']},{s['store']},{item}" for s in sales for item in s["items"]]
    path.write_text("\n".join(["receipt_id,timestamp,store,item", *rows]))
    return path


def pairs_at_the_end(shop, **options):
    rules = {"min_count": 3, "min_confidence": 0, "max_length": 2, "tolerance": 0}
    shop.run_to_end(window="1d", slide="1h", **rules, **options)
    *_, (line, table) = shop.tables()
    assert shop.dead_reasons() == []
    return line["baskets"], {sides: rule["count"] for sides, rule in table.items()}


def counted(sales):
    pairs = Counter(pair for sale in sales for pair in permutations(sale["items"], 2))
    return len(sales), {((a,), (b,)): count for (a, b), count in pairs.items() if count >= 3}


def test_history_in_another_shape_counts_once_beside_the_topic_even_if_loaded_twice(broker, call, tmp_path):
    shop = Shop(broker, partitions=2)
    shop.send({"no": s["id"], "at": s["timestamp"], "store": s["store"], "goods": s["items"]} for s in LIVE)
    (plain := tmp_path / "files.toml").write_text("")
    files = till_lines(tmp_path / "old.csv", HISTORY[:70]), till_lines(tmp_path / "new.csv", HISTORY[50:])
    for _ in range(2):
        flags = "--file-config", plain, "--id-field", "no", "--time-field", "at", "--item-field", "goods"
        assert "80 baskets are also in" in call(shop, "backfill", *files, *flags).said
    assert pairs_at_the_end(shop, id_field="no", time_field="at", item_field="goods") == counted(SALES)


@pytest.mark.parametrize("history_has_ids", [False, True])
def test_without_shared_ids_the_overlap_is_found_by_time_and_items(broker, call, tmp_path, history_has_ids):
    def bare(sales):
        return [{"timestamp": sale["timestamp"], "items": sale["items"]} for sale in sales]

    twins = [SALES[10], SALES[150]]  # two shoppers buy the same in the same second
    history = HISTORY + [sale | {"id": f"twin{sale['id']}"} for sale in twins]
    shop = Shop(broker)
    shop.send(bare(LIVE + twins[1:]))
    file = tmp_path / "old.jsonl"
    file.write_text("\n".join(map(json.dumps, history if history_has_ids else bare(history))))
    for _ in range(2):
        assert call(shop, "backfill", file).status == 0
    assert pairs_at_the_end(shop) == counted(SALES + twins)


def test_an_overlap_that_cannot_be_matched_is_refused_until_the_history_is_cut(broker, call, tmp_path):
    shop = Shop(broker)
    shop.send(LIVE)
    blurred = [sale | {"timestamp": sale["timestamp"][:16] + ":59"} for sale in HISTORY]
    file = till_lines(tmp_path / "old.csv", blurred, prefix="x")
    status, _, said = call(shop, "backfill", file)
    assert status == 1 and "could count twice" in said
    assert call(shop, "backfill", file, "--until", said.split()[-1]).status == 0
    assert pairs_at_the_end(shop) == counted(SALES)


def test_history_joins_a_window_that_is_already_running(broker, call, tmp_path):
    shop = Shop(broker)
    shop.send(LIVE)
    assert pairs_at_the_end(shop) == counted(LIVE)
    call(shop, "backfill", till_lines(tmp_path / "old.csv", HISTORY), "--since", SALES[20]["timestamp"])
    assert pairs_at_the_end(shop) == counted(SALES[20:])


def test_history_needs_times(broker, call, tmp_path):
    (file := tmp_path / "old.dat").write_text("a b\n")
    assert "history needs times" in call(Shop(broker), "backfill", file).said
