"""The manual's examples run, its commands exist, and its links lead somewhere."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from basketstream.cli import main
from tests.analysis.test_compare import PRICED

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
USUAL_ADDRESS = "localhost:9092"


def blocks(page, *kinds):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return [(kind, text) for kind, text in found if not kinds or kind in kinds]


def commands(text):
    lines = re.findall(r"^(?:\$ )?basketstream (.*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def run(arguments):
    done = subprocess.run([sys.executable, "-m", "basketstream", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def follow(page, address, *kinds):
    """Do what the page says, in the working folder."""
    for kind, text in blocks(page, *kinds):
        text = text.replace(USUAL_ADDRESS, address)
        if kind in ("csv", "toml"):
            Path("sales.csv" if kind == "csv" else "shop.toml").write_text(text)
        elif kind == "python":
            exec(text, {})
        elif kind in ("sh", "console"):
            printed = "".join(map(run, commands(text)))
            assert kind == "sh" or printed == text.partition("\n")[2]


@pytest.fixture
def address(broker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BASKETSTREAM_BOOTSTRAP", broker.bootstrap)
    return broker.bootstrap


def test_the_tutorial(address):
    follow("docs/tutorial.md", address)


def test_the_readme_and_a_reader_of_its_rules(address):
    follow("docs/tutorial.md", address, "csv")
    follow("README.md", address)
    follow("docs/serving.md", address, "python")

    readme = (ROOT / "README.md").read_text()
    related = [json.loads(line)["related"] for line in run(["related", "tortilla chips"]).splitlines()]
    assert f"| tortilla chips: {', '.join(related[:2])} |" in readme
    rules = map(json.loads, run(["rules"]).splitlines())
    assert any(f"| {{{', '.join(r['antecedent'])}}} → {r['consequent'][0]}," in readme for r in rules)


def test_the_readme_shows_what_the_demo_prints():
    ((_, shown),) = blocks("README.md", "text")
    printed = run(["demo", "--format", "table"])
    assert all(part in printed for part in shown.split("...\n"))


@pytest.mark.parametrize("page", ["docs/rules.md", "docs/related.md", "docs/windows.md"])
def test_python_examples_without_a_broker(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("groceries.csv").write_text("milk,bread\nmilk,tea,jam\n" * 10)
    assert blocks(page, "python")
    follow(page, USUAL_ADDRESS, "python")


def test_the_page_on_news():
    follow("docs/news.md", USUAL_ADDRESS, "console")


def test_the_page_on_comparing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "sales.csv", "may.csv", "june.csv":
        PRICED.write_csv(name)
    for arguments in (call for _, text in blocks("docs/compare.md", "sh") for call in commands(text)):
        with pytest.raises(SystemExit, match="0"):
            main(arguments)
    follow("docs/compare.md", USUAL_ADDRESS, "python")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_their_flags_exist(page, capsys):
    for name, *arguments in (call for _, text in blocks(page, "sh", "console") for call in commands(text)):
        with pytest.raises(SystemExit, match="0"):
            main([name, "--help"])
        known = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
        assert {word for word in arguments if word.startswith("--")} <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
