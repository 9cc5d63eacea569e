import pytest


@pytest.fixture
def sales(tmp_path):
    (tmp_path / "sales.csv").write_text("a,b,z\na,b,z\na,z\nb\n")
    return tmp_path / "sales.csv"


def test_explain_shows_the_control_group_and_the_test_that_fails(cli, sales):
    out = cli("explain", sales, "a", "b", "z", "--min-count=2", "--drop-redundant", "--format=table").out
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert "with X 2 2 0 100.0%" in lines
    assert "without X 2 1 1 50.0%" in lines
    assert "FAIL drop_redundant a alone has confidence 1" in lines
    assert lines[-1] == "X → Y is not mined: it fails drop_redundant."


def test_explain_gives_one_record_to_a_program(cli, sales):
    (record,) = cli("explain", sales, "a,b", "z", "--min-count=3").rows
    assert (record["count"], record["consequent_count"], record["mined"]) == (2, 3, False)
    assert [test["option"] for test in record["tests"] if not test["passed"]] == ["min_count"]
    assert cli("explain", sales, "a", "z", "--format=csv").out.count("\n") == 2


def test_explain_refuses_an_item_that_no_basket_holds(cli, sales):
    result = cli("explain", sales, "A", "z")
    assert result.code == 2
    assert "no basket holds 'A'; did you mean 'a'?" in result.err


def test_tune_shows_what_mine_would_give_and_recommends_one_row(cli, tmp_path):
    sales = tmp_path / "sales.csv"
    sales.write_text("a,b\n" * 20 + "a\n" * 20 + "c,d\n" * 10 + "c\n" * 48 + "e,f\n" * 2)
    result = cli("tune", sales)
    for row in result.rows:
        flags = f"--min-count={row['min_count']}", f"--min-confidence={row['min_confidence']}"
        assert row["rules"] == len(cli("mine", sales, *flags).rows)
    (best,) = [row for row in result.rows if row["recommended"]]
    assert (best["min_count"], best["coverage"], best["items"]) == (10, 0.68, 4)
    assert "--min-count 10" in result.err
    assert "recommended for 60 baskets" in cli("tune", sales, "--window=60", "--format=table").err


def test_tune_says_why_there_is_nothing_to_recommend(cli, tmp_path):
    (tmp_path / "sales.csv").write_text("a\nb\na\n")
    result = cli("tune", tmp_path / "sales.csv")
    assert (result.code, result.out) == (0, "")
    assert "no basket has two items" in result.err
