"""The live page, in a real browser."""

import os
import re
import shutil
import subprocess
import sys
from unittest.mock import patch

import pytest
from playwright.sync_api import expect, sync_playwright

from basketstream.columns.rules import Rule
from basketstream.serving.catalog import Catalog
from basketstream.serving.model_views import Status, Table, Window
from tests.serving.publishing import Story, rule

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := os.environ.get("TEST_BROWSER") or next(filter(None, map(shutil.which, names)), None)):
        in_ci = os.environ.get("CI", "").lower() in ("true", "1")
        (pytest.fail if in_ci else pytest.skip)("The page's tests need Chromium on PATH, or in TEST_BROWSER.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails if the page has an error, or asks any other server for anything."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))

    def visit(url):
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(url)
        return page

    yield visit
    page.close()
    assert faults == []


def table_of(*updates):
    table = Table()
    table.apply(map(Window.of, updates))
    return table


def test_follows_the_table_and_answers_to_the_user(served, visit):
    story = Story()
    many = [rule(f"sku{number} > bag", count=1) for number in range(30)]
    usual = [rule("milk > bread", 18, consequent_count=60), rule("tea > jam", 12), *many]
    table = table_of(
        story.next(*usual, rule("old > bag")),
        Story("store=1").next(rule("milk > tea", 20, consequent_count=20)),
    )
    page = visit(served(table))
    first_rule = page.locator("#rules tr").first.locator(".chip")
    expect(first_rule).to_have_text(["tea", "jam"])
    expect(page.locator("#freshness")).to_contain_text("Live")

    page.click("[data-sort=confidence]")
    expect(first_rule).to_have_text(["milk", "bread"])
    page.click("#next")
    expect(page.locator("#range")).to_contain_text("33 of 33")
    page.fill("#search", "SKU2, bag")
    expect(page.locator("#rules tr")).to_have_count(11)

    page.fill("#cart-input", "milk")
    page.press("#cart-input", "Enter")
    expect(page.locator("#suggestions li").first).to_have_text("bread90.0% with milk")
    expect(page.locator("#graph .node text")).to_have_text(["milk", "bread"])
    page.click("#graph [data-centre=bread] circle")
    expect(page.locator("#centre")).to_have_text("bread")

    table.apply([Window.of(story.next(*usual, rule("milk > honey", 20, consequent_count=20)))])
    expect(page.locator("#appeared li").first.locator(".chip")).to_have_text(["milk", "honey"])
    expect(page.locator("#vanished .chip")).to_have_text(["old", "bag"])
    expect(page.locator("#suggestions .chip").first).to_have_text("honey")
    expect(page.locator("#chart rect.added")).to_have_count(2)

    page.select_option("#model", "store=1")
    expect(page.locator("#suggestions .chip").first).to_have_text("tea")


def test_shows_the_catalogs_names(served, visit):
    table = table_of(Story().next(rule("1 > 2"), popular=[("1", 20)]))
    named = Catalog(items=frozenset("12"), names={"1": "Pasta", "2": "<b>Sauce"})
    with patch.object(Table, "catalog", named):
        page = visit(served(table))
        expect(page.locator("#rules .chip")).to_have_text(["Pasta", "<b>Sauce"])
        expect(page.locator("#graph .node text")).to_have_text(["Pasta", "<b>Sauce"])
        page.fill("#cart-input", "Pasta")
        page.press("#cart-input", "Enter")
        expect(page.locator("#suggestions li").first).to_have_text("<b>Sauce50.0% with Pasta")


def test_names_stay_text(served, visit):
    names = ('"><img src=x onerror=document.title=1>', "<b>&amp; #?, 100%</b>")
    hostile = Rule(names[:1], names[1:], False, 5, 10, 10, 100)
    page = visit(served(table_of(Story("store=<i>").next(hostile, popular=[(names[1], 10)]))))
    expect(page.locator("#rules .chip")).to_have_text(list(names))
    page.click("#suggestions .chip")
    expect(page.locator("#cart .chip")).to_have_text(names[1])
    expect(page.locator("#graph .node title")).to_have_text(list(names[::-1]))
    assert (page.title(), page.locator("main img, main b, option i").count()) == ("basketstream", 0)


def test_says_when_it_cannot_be_trusted(served, visit):
    class Cut(Table):
        status = Status(True, 0, 0, None)

    table, story = Cut(), Story()
    page = visit(served(table))
    expect(page.locator("#notice")).to_have_text("No window has closed yet.")
    table.apply([Window.of(story.next(over_budget=True))])
    expect(page.locator("#notice")).to_contain_text("memory budget")
    table.status = Status(True, 300, 0, "cannot reach Kafka")
    expect(page.locator("#freshness")).to_have_text("Out of touch for 5 min")
    page.context.set_offline(True)
    expect(page.locator("#freshness")).to_have_text("Offline")


def test_demo_serves_the_page_with_no_broker(visit):
    command = [sys.executable, "-m", "basketstream", "demo", "--serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as demo:
        try:
            url = next(
                found[0] for line in demo.stderr if (found := re.search(r"http://127.0.0.1:\d+", line))
            )
            page = visit(url)
            expect(page.locator("#rules tr")).to_have_count(25, timeout=180_000)
            expect(page.locator("#window-number")).not_to_have_text(page.inner_text("#window-number"))
        finally:
            demo.terminate()
    assert demo.returncode == 0
