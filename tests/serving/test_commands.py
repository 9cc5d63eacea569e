import re
import subprocess
import sys
import threading

import pytest

from basketstream.outputs import encoding
from tests.broker import free_port
from tests.serving.publishing import Story, json_lines, listed, rule
from tests.serving.test_api import get


@pytest.fixture
def start():
    """Starts a command, which is killed if it runs for too long."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "basketstream", *arguments]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        started.append((process, deadline := threading.Timer(120, process.kill)))
        deadline.start()
        return process

    yield start
    for process, deadline in started:
        deadline.cancel()
        process.kill()
        process.communicate()


def test_rules_prints_the_table(publisher, call):
    assert call("rules", *publisher.flags) == (0, "", "no window has been published yet\n")
    publisher.publish(
        Story().next(rule("a > b"), rule("a > \x1b[2J", 19)), Story("store=1").next(rule("c > d"))
    )
    status, out, err = call("rules", *publisher.flags)
    assert [(row["model"], row["consequent"], row["confidence"]) for row in json_lines(out)] == [
        ("all", ["\x1b[2J"], 0.95),
        ("all", ["b"], 0.5),
        ("store=1", ["d"], 0.5),
    ]
    assert status == 0 and re.search(r"window 1, published \d+ s ago", err)
    out = call("rules", *publisher.flags, "--model", "all", "--limit", "1", "--format", "table")[1]
    assert out.splitlines()[1].split()[:2] == ["a", r"\x1b[2J"] and len(out.splitlines()) == 2
    status, _, err = call("rules", *publisher.flags, "--model", "store=9")
    assert status == 1 and "'store=9' has published no window" in err


def test_rules_prints_the_same_whether_at_once_or_in_parts(publisher, call, monkeypatch):
    publisher.publish(Story().next(*(rule(f"a > b{n}", 1 + n % 3) for n in range(9))))
    for flags in (["--format", "csv"], ["--limit", "4"], ["--sort", "count"]):
        whole = call("rules", *publisher.flags, *flags)[1]
        with monkeypatch.context() as patch:
            patch.setattr("basketstream.cli.rules._RULES_AT_ONCE", 2)
            assert call("rules", *publisher.flags, *flags)[1] == whole != ""


def test_a_window_without_rules_is_said_to_be_so(publisher, call):
    publisher.publish(Story().next())
    status, out, err = call("rules", *publisher.flags)
    assert (status, out) == (0, "") and err.startswith("no rules: ")


def test_recommend_prints_suggestions_with_their_rules(publisher, call):
    publisher.publish(Story().next(rule("milk > bread"), rule("milk > jam", 5), popular=[("bag", 80)]))
    flags = [*publisher.flags, "-k", "2", "--exclude", "jam", "--model", "store=9"]
    status, out, err = call("recommend", "milk", "Bred", *flags)
    assert [(row["item"], row["antecedent"], row["confidence"]) for row in json_lines(out)] == [
        ("bread", ["milk"], 0.5),
        ("bag", None, None),
    ]
    assert status == 0 and "using all" in err and "'Bred' has no related items; did you mean 'bread'?" in err
    assert "bought with milk" in call("recommend", "milk", *publisher.flags, "--format", "table")[1]
    assert call("recommend", *publisher.flags, "--format", "csv")[1].splitlines()[1] == "bag,0.0,all,,,,,"


def test_related_and_recommend_speak_in_the_catalogs_names(publisher, call, tmp_path):
    publisher.publish(Story().next(rule("p1 > p2"), p1=listed(p2=0.5, p3=0.25), p2=listed(p1=0.5)))
    (catalog := tmp_path / "products.csv").write_text(
        "sku,name,category\np1,Pasta,dry\np2,Sauce,jars\np3,Oil,dry"
    )
    flags = [*publisher.flags, "--catalog", str(catalog)]
    rows = json_lines(call("related", *flags)[1])
    assert [(row["item"], row["related"], row["related_name"], row["score"]) for row in rows] == [
        ("p1", "p2", "Sauce", 0.5),
        ("p1", "p3", "Oil", 0.25),
        ("p2", "p1", "Pasta", 0.5),
    ]
    assert json_lines(call("related", "pasta", *flags)[1]) == rows[:2]
    assert "did you mean 'Pasta'" in call("related", "pastta", *flags)[2]
    out = call("recommend", "p1", "--never-category", "jars", *flags, "--format", "table")[1]
    assert re.fullmatch(r"item .*\nOil \(p3\) .* bought with Pasta .*\n", out)
    assert "bought before" in call("recommend", "--history", "p2", *flags, "--format", "table")[1]
    assert "Pasta (p1)  Sauce (p2)" in call("rules", *flags, "--format", "table")[1]
    assert json_lines(call("rules", *flags)[1])[0]["antecedent"] == ["p1"]
    status, _, err = call("recommend", "p1", "--model", "367", *flags)
    assert status == 2 and "like store=367" in err


def test_follow_prints_the_table_and_then_the_change_feed(publisher, start):
    story = Story()
    publisher.publish(story.next(rule("a > b"), rule("x > y")), story.next(rule("a > b", 15), rule("a > c")))
    process = start("rules", "--follow", *publisher.flags)
    opening = json_lines("".join(process.stdout.readline() for _ in range(3)))
    assert [(line["type"], line.get("count"), line["window"]) for line in opening] == [
        ("added", 15, 2),
        ("added", 10, 2),
        ("window", None, 2),
    ]
    publisher.publish(*(later := [story.next(rule("a > b", 5), rule("d > e")), story.next()]))
    expected = [line + "\n" for update in later for line in encoding.lines(update)]
    assert [process.stdout.readline() for _ in expected] == expected
    process.terminate()
    assert process.wait() == 0


def test_serve_answers_from_the_topic_and_stops_cleanly(publisher, start):
    publisher.publish(Story().next(rule("private > b")))
    process = start("serve", "--port", "0", *publisher.flags)
    url = re.search(r"http://127.0.0.1:\d+", process.stderr.readline())[0]
    assert get(url, "/api/recommend", item="private")[1]["suggestions"][0]["item"] == "b"
    process.terminate()
    assert (process.communicate(), process.returncode) == (("", ""), 0)


def test_serve_takes_its_address_from_the_file_and_from_variables(publisher, start, tmp_path, monkeypatch):
    publisher.publish(Story().next(rule("a > b")))
    (config := tmp_path / "shop.toml").write_text(f"port = {(port := free_port())}")
    monkeypatch.setenv("BASKETSTREAM_HOST", "localhost")
    monkeypatch.setenv("BASKETSTREAM_PORT", "tcp://set-by-kubernetes:8080")
    assert f"127.0.0.1:{port} " in start("serve", "--config", config, *publisher.flags).stderr.readline()
    monkeypatch.setenv("BASKETSTREAM_PORT", str(port))
    assert f"cannot listen on localhost:{port}" in start("serve", *publisher.flags).stderr.readline()


def test_recommend_takes_its_options_from_the_file(publisher, call, tmp_path):
    publisher.publish(Story("store=1").next(rule("a > b"), rule("a > c", 5), rule("a > d", 4)))
    (config := tmp_path / "shop.toml").write_text('model = "store=1"\nk = 1\nexclude = ["b"]')
    flags = [*publisher.flags, "--config", str(config)]
    assert [row["item"] for row in json_lines(call("recommend", "a", *flags)[1])] == ["c"]
    assert call("recommend", "a", *flags, "--model", "all", "--model", "store=1")[0] == 2


@pytest.mark.parametrize("command", [["rules"], ["recommend", "a"], ["serve", "--port", "0"]])
def test_a_wrong_address_is_an_error(call, command):
    nowhere = ["--bootstrap", f"127.0.0.1:{free_port()}", "--client", "bootstrap_timeout_ms=200"]
    status, out, err = call(*command, *nowhere)
    assert (status, out) == (1, "") and f"cannot reach Kafka at {nowhere[1]}" in err
