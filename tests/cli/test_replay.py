import csv
import json
import random

import pytest


@pytest.fixture
def run(cli):
    def run(*arguments, code=0):
        result = cli(*arguments)
        assert result.code == code, result.err
        return result

    return run


@pytest.fixture
def dat(tmp_path):
    (tmp_path / "baskets.dat").write_text("a b\na b\nc\nd\n")
    return tmp_path / "baskets.dat"


def test_the_feed_of_a_file(run, dat):
    result = run("replay", dat, "--window", 2, "--min-count", 2)
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [line["type"] for line in lines] == ["added", "added", "window", "removed", "removed", "window"]
    assert "Windows: 2. Events: 4 counted." in result.err


def test_csv_holds_the_same_lines_as_json(run, dat):
    rows = csv.DictReader(
        run("replay", dat, "--window", 2, "--min-count", 2, "--format", "csv").out.splitlines()
    )
    assert [(row["type"], row["count"], row["rules"]) for row in rows][1:4] == [
        ("added", "2", ""),
        ("window", "", "2"),
        ("removed", "", ""),
    ]


def test_csv_and_json_lines_in_any_order_give_the_same_bytes(run, tmp_path):
    rng = random.Random(0)
    events = [
        {
            "id": n,
            "timestamp": f"2026-06-01T{n // 10:02}:30:00Z",
            "store": "xy"[n % 2],
            "items": rng.sample("abcde", 3),
        }
        for n in range(100)
    ]
    rows = [f"{e['id']},{e['timestamp']},{e['store']},{item}" for e in events for item in e["items"]]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, events)))
    (tmp_path / "b.csv").write_text("\n".join(["id,timestamp,store,item", *rng.sample(rows, len(rows))]))
    flags = "--window", "3h", "--slide", "1h", "--min-count", 3, "--segment-by", "store"
    first, second = (run("replay", tmp_path / name, *flags).out for name in ("a.jsonl", "b.csv"))
    assert first == second
    assert first.count('"type":"window"') == 30


def test_without_a_threshold_it_publishes_what_has_evidence_and_says_what_is_in_force(run, tmp_path):
    (tmp_path / "baskets.dat").write_text("tea milk\njam\nbun\n" * 8 + "jam bun\n" * 6)
    *rules, line = map(json.loads, run("replay", tmp_path / "baskets.dat", "--window", 30).out.splitlines())
    assert [rule["antecedent"] for rule in rules] == [["milk"], ["tea"]]
    assert (line["min_counts"], line["max_basket"], line["left_out"]) == ([3, 5, 8], 50, 0)
    table = run("replay", tmp_path / "baskets.dat", "--window", 30, "--format", "csv").out.splitlines()
    assert list(csv.DictReader(table))[-1]["min_counts"] == "[3,5,8]"


def test_no_rules_is_a_success_that_says_why(run, dat):
    assert "try --min-count 2" in run("replay", dat, "--window", 4, "--min-support", 0.5).err
    assert "solid evidence" in run("replay", dat, "--window", 4).err


def test_a_file_without_times_is_pointed_to_count_windows(run, dat):
    assert "--window 10000 --slide 1000" in run("replay", dat, "--min-count", 2, code=2).err


def test_a_window_over_the_budget_is_marked_and_mentioned(run, tmp_path):
    (tmp_path / "wide.dat").write_text((" ".join(map(str, range(40))) + "\n") * 2)
    flags = "--window", 2, "--min-count", 2, "--max-length", 0, "--memory-budget", "1MiB"
    result = run("replay", tmp_path / "wide.dat", *flags)
    assert json.loads(result.out.splitlines()[-1])["over_budget"] is True
    assert "memory_budget" in result.err


def test_item_names_cannot_drive_the_terminal(run, tmp_path):
    (tmp_path / "odd.jsonl").write_text(json.dumps({"items": ["\x1b[2J", "[red]a\nb"]}))
    out = run("replay", tmp_path / "odd.jsonl", "--window", 1, "--min-count", 1, "--format", "table").out
    assert "+ \\x1b[2J → [red]a\\nb" in out


def test_the_demo_shows_a_promotion_come_and_go_within_a_screen(run):
    out = run("demo", "--format", "table").out
    assert len(out.splitlines()) <= 24
    assert (
        out.index("+ cereal → milk")
        < out.index("+ strawberries → cream")
        < out.index("- strawberries → cream")
    )
    assert "- cereal" not in out


def test_the_demo_takes_other_settings(run):
    out = run("demo", "--window", 3600, "--min-count", 50, "--segment-by", "store").out
    assert out.count('"type":"window"') == 3 * 4


def test_a_basket_from_the_future_is_left_out(run, tmp_path):
    file = tmp_path / "sales.csv"
    file.write_text("id,time,item\n1,2026-01-01 09:00,a\n2,2162-01-01 09:00,b\n3,2026-01-01 10:00,a\n")
    result = run("replay", file, "--min-count", 1)
    assert "1 of the 3 events" in result.err and "Windows: 2. Events: 2 counted." in result.err


def test_a_table_shows_the_catalogs_names_and_json_keeps_the_items(run, dat, tmp_path):
    (catalog := tmp_path / "products.csv").write_text("sku,name,aisle\na,Tea,Drinks\nb,,Dairy\n")
    flags = "replay", dat, "--window", 2, "--min-count", 2, "--catalog", catalog
    assert "- Tea (a) → b\n" in run(*flags, "--format", "table").out
    assert "- Drinks → Dairy\n" in run(*flags, "--format", "table", "--level", "aisle").out
    assert json.loads(run(*flags).out.splitlines()[0])["antecedent"] == ["a"]


def test_a_table_of_news_shows_the_files_names_and_says_that_a_change_has_lasted(run, tmp_path):
    lines = [f"{n},{'J7,Jam' if n >= 400 and n % 2 else 'T1,Tea'}\n{n},M2,Milk\n" for n in range(900)]
    (file := tmp_path / "lines.csv").write_text("InvoiceNo,StockCode,Description\n" + "".join(lines))
    table = run("replay", file, "--window", 400, "--slide", 50, "--news", "--format", "table").out
    assert [line.split(maxsplit=2)[2] for line in table.splitlines() if "Jam" in line] == [
        "rising   Jam (J7): 25 baskets, 0 expected",
        "lasting  Jam (J7): 200 baskets, 0 expected",
    ]


def test_the_demos_promotion_is_its_only_news(run):
    rising, ended = run("demo", "--news").rows
    assert [(news["type"], news["items"], news["began"], news["ended"]) for news in (rising, ended)] == [
        ("rising", ["cream", "strawberries"], "2026-06-05T08:00:00Z", None),
        ("ended", ["cream", "strawberries"], "2026-06-05T08:00:00Z", "2026-06-07T21:00:00Z"),
    ]


def test_news_comes_alone_in_every_format_and_only_when_asked(run, tmp_path):
    (file := tmp_path / "sales.dat").write_text("1 2\n3\n" * 200 + "1 2\n\x1b4\n" * 25)
    replay = "replay", file, "--window", 400, "--slide", 50
    news = run(*replay, "--news").rows
    assert [(one["type"], one["items"]) for one in news] == [("rising", ["\x1b4"])]
    header, *rows = csv.reader(run(*replay, "--news", "--format", "csv").out.splitlines())
    assert header == list(news[0]) and len(rows) == len(news)
    table = run(*replay, "--news", "--format", "table").out
    assert "25 baskets, 0 expected" in table and "\x1b" not in table
    assert {line["type"] for line in run(*replay).rows} <= {"added", "updated", "removed", "window"}
    assert "give --slide" in run("replay", file, "--window", 400, "--news", code=2).err
