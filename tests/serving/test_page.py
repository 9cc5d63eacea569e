"""The live page, in a real browser. The tests share one browser and one server."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect, sync_playwright

from basketstream.columns.rules import Rule
from basketstream.serving.catalog import Catalog
from basketstream.serving.model_views import Status, Table, Window
from tests.serving.conftest import serving
from tests.serving.publishing import Story, listed, rule, told

expect.set_options(timeout=30_000)

BAG, SIX, TWELVE = "JUMBO BAG RED RETROSPOT", *(f"VINTAGE CHRISTMAS CRACKERS, BOX OF {n}" for n in (6, 12))
RUNNING = Status(True, 0, 0, None)
HURRY = "const wait = setTimeout; setTimeout = (call, ms) => wait(call, ms / 10)"
PHONE = {"width": 360, "height": 740}


class Shop(Table):
    status, catalog = RUNNING, Catalog()

    def publish(self, *updates):
        self.apply(map(Window.of, updates))

    def stock(self):
        self.story = Story()
        self.many = [rule(f"sku{number:02} > tea", 60 - number, 60, 70) for number in range(45)]
        lists = {BAG: listed(**{SIX: 0.5, TWELVE: 0.4, "tea": 0.3}), SIX: listed(jam=0.9)}
        self.publish(
            self.story.next(*self.many, popular=[(BAG, 30), (TWELVE, 20)], **lists),
            Story("store=1").next(rule("milk > honey"), popular=[("milk", 20)], milk=listed(honey=0.5)),
        )


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := os.environ.get("TEST_BROWSER") or next(filter(None, map(shutil.which, names)), None)):
        in_ci = os.environ.get("CI", "").lower() in ("true", "1")
        (pytest.fail if in_ci else pytest.skip)("The page's tests need Chromium on PATH, or in TEST_BROWSER.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture(scope="module")
def site(browser):
    shop, faults = Shop(), []
    with serving(shop) as url:
        page = browser.new_page(base_url=url, timezone_id="Europe/Berlin")
        page.add_init_script(HURRY)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        yield shop, page, faults
        page.close()


@pytest.fixture
def shop(site):
    vars(site[0]).clear()
    site[0].__init__()
    return site[0]


@pytest.fixture
def page(site):
    """The test fails if the page has an error, or asks any other server for anything."""
    _, page, faults = site
    faults.clear()
    page.set_viewport_size({"width": 1280, "height": 2000})
    yield page
    page.unroute_all(behavior="ignoreErrors")
    page.mouse.move(0, 0)
    page.goto("/healthz")
    assert faults == []


def pick(page, panel, text):
    page.fill(f"#{panel} input", text)
    page.press(f"#{panel} input", "Enter")


def test_tells_a_stopped_daemon_from_a_closed_shop_in_plain_words(shop, page):
    page.goto("/")
    expect(page.locator("#notice")).to_have_text("No window has closed yet.")
    shop.apply([Window.of(Story().next(over_budget=True))._replace(published=0)])
    expect(page.locator("#verdict")).to_contain_text(re.compile("Running.*shops are closed.*memory budget"))
    expect(page.locator("#notice")).to_be_hidden()
    raw = "KafkaTimeoutError: node 1"
    for changes, tone, words in [
        ({"daemon": "stopped", "waiting": 1204}, "bad", "Stopped.*1,204 events"),
        ({"daemon": "stalled", "waiting": 1}, "bad", "Stalled"),
        ({"daemon": "unknown", "waiting": None, "daemon_problem": raw}, "unsure", "cannot see the daemon"),
        ({"waiting": 10**6}, "unsure", "Catching up"),
        ({"behind": 300, "problem": raw}, "bad", "Out of touch.*5 min"),
    ]:
        shop.status = RUNNING._replace(**changes)
        expect(page.locator("#verdict")).to_contain_text(re.compile(words))
        expect(page.locator("#pill")).to_have_class(tone)
        assert page.is_visible("#notice") == (tone == "bad") and raw not in page.inner_text("body")
    page.click("#cause summary")
    assert raw in page.inner_text("#cause")
    page.route("**/api/status*", lambda route: route.abort())
    expect(page.locator("#notice")).to_contain_text("Offline")


def test_a_failed_panel_and_a_dropped_model_say_so(shop, page):
    shop.stock()
    page.goto("/")
    expect(page.locator("#rules tbody tr")).to_have_count(20)
    page.route("**/api/rules*", lambda route: route.fulfill(status=500, body="Traceback"))
    page.select_option("#model", "store=1")
    expect(page.locator("#rules .failure")).to_have_text("This could not be loaded. Trying again.")
    expect(page.locator("#rules tr")).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator("#rules .product")).to_have_text(["milk", "honey"])
    expect(page.locator("#rules .failure")).to_be_hidden()

    shop.publish(Story("store=1").next(baskets=0))
    expect(page.locator("#notice")).to_contain_text("store: 1 has no sales in the window")
    expect(page.locator("#model")).to_have_value("store=1")
    expect(page.locator("main .product")).to_have_count(0)
    page.click("#notice button")
    expect(page.locator("#rules tbody tr")).to_have_count(20)


def test_the_address_holds_what_was_chosen(shop, page):
    shop.stock()
    page.goto("/?sort=wrong&page=-1")
    page.select_option("#model", "store=1")
    page.fill("#rules input >> nth=1", "hon")
    page.click("[data-value=lift]")
    pick(page, "product", "box 6")
    expect(page.locator("#product h3")).to_have_text(SIX)
    pick(page, "cart", "jumbo")
    expect(page.locator("#held bdi")).to_have_text([BAG])

    page.reload()
    expect(page.locator("#model")).to_have_value("store=1")
    expect(page.locator("#product h3")).to_have_text(SIX)
    expect(page.locator("#held bdi")).to_have_text([BAG])
    expect(page.locator("#rules input >> nth=1")).to_have_value("hon")
    expect(page.locator("[aria-sort]")).to_have_text("Lift")
    page.go_back()
    expect(page.locator("#held bdi")).to_have_count(0)


def test_a_new_window_leaves_the_rows_the_page_and_the_focus(shop, page):
    shop.stock()
    page.goto("/")
    page.press("[data-action=next]", "Enter")
    expect(page.locator(".pager p")).to_have_text("21\N{EN DASH}40 of 45")
    expect(page.locator("[data-action=next]")).to_be_focused()
    (first := page.locator("#product .product").first).focus()
    rows = page.inner_text("#rules tbody")

    shop.publish(shop.story.next(*shop.many[5:], popular=[(BAG, 30)], **{BAG: listed(jam=0.5)}))
    expect(page.locator(".offer:visible")).to_have_count(2)
    expect(first).to_be_focused()
    assert (first.inner_text(), page.inner_text("#rules tbody")) == (SIX, rows)

    page.click("#rules .offer")
    expect(page.locator(".pager p")).to_have_text("21\N{EN DASH}40 of 40")
    expect(first).to_have_text("jam")  # no longer being read


def test_names_are_whole_on_a_phone_and_keep_their_source(shop, page):
    hebrew, unbroken = "חלב טרי 3% בקרטון של ליטר אחד, מארז של שישה (6)", "X" * 90
    names = [SIX, TWELVE, hebrew, unbroken]
    lists = {hebrew: listed(**{name: 1 / place for place, name in enumerate(names, 1) if name != hebrew})}
    wide = Rule((SIX, unbroken), (hebrew,), False, 5, 10, 10, 100)
    shop.publish(Story().next(wide, **lists), Story("store=1").next(wide))
    page.set_viewport_size(PHONE)
    page.goto(f"/?model=store=1&product={hebrew}&cart={hebrew}")
    expect(page.locator("#product .product")).to_have_text([SIX, TWELVE, unbroken])
    expect(page.locator("#product .tag")).to_have_text("from all baskets")
    expect(page.locator("#cart .ranking .quiet").first).to_have_text(f"goes with {hebrew} from all baskets")
    expect(page.locator("#rules .product")).to_have_count(3)
    assert page.locator("#product h3 bdi:dir(rtl)").inner_text() == hebrew
    cut_off = """(elements) => elements.filter((element) => {
        const { left, right, width } = element.getBoundingClientRect();
        return !width || left < 0 || right > innerWidth || element.parentNode.scrollWidth > innerWidth;
    }).map((element) => element.textContent)"""
    assert page.eval_on_selector_all("main bdi, main .tag", cut_off) == []


def test_only_products_that_exist_are_added_and_one_at_a_time(shop, page):
    shop.stock()
    page.goto("/")
    pick(page, "cart", "red teapot")
    expect(page.locator("#cart-matches")).to_contain_text("No product has all these words")
    pick(page, "cart", "red jumbo")
    expect(page.locator("#held bdi")).to_have_text([BAG])
    expect(page.locator("#cart .product").first).to_have_text(SIX)

    page.hover("#cart .add")
    for count in (1, 2):  # a double click, between whose halves the suggestions change
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("#cart .product").first).to_have_text("jam")
    expect(page.locator("#held bdi")).to_have_text([BAG, SIX])

    page.fill("#cart input", "crackers, box")
    expect(page.locator("#cart [role=option]")).to_have_text([TWELVE, SIX])
    page.click("#cart [role=option]")
    expect(page.locator("#held bdi")).to_have_text([BAG, SIX, TWELVE])


def test_rules_are_found_by_names_with_commas_and_negative_ones_are_explained(shop, page):
    rare = Rule((SIX,), (BAG,), True, 1, 50, 30, 100)
    update = Story().next(rare, Rule((TWELVE,), ("BOX OF 6",), False, 5, 10, 10, 100))
    shop.publish(
        replace(update, start=datetime(2026, 6, 1, tzinfo=UTC), end=datetime(2026, 6, 2, tzinfo=UTC))
    )
    page.goto("/")
    page.fill("#rules input", SIX.lower())
    expect(page.locator("#rules .product")).to_have_text([SIX, BAG])
    expect(page.locator("#rules tbody")).to_contain_text("In only 2% of these baskets, against 30% of all.")
    expect(page.locator("#facts")).to_contain_text(re.compile(r"1 Jun 2026, 02:00.*2 Jun 2026, 02:00 CEST"))


def test_names_and_the_catalogs_names_stay_text(shop, page):
    item, name = '"><img src=x onerror=document.title=1>', "<b>&amp; #?, 100%</b>"
    shop.catalog = Catalog(items=frozenset("12"), names={"1": name, "2": name})
    shop.publish(Story("store=<i>").next(Rule((item,), ("1",), False, 5, 10, 10, 100)))
    page.goto("/")
    expect(page.locator("#rules .product")).to_have_text([item, f"{name} 1"])
    page.click("#rules .product")
    expect(page.locator("#product h3")).to_have_text(item)
    page.fill("#cart input", "100%")
    expect(page.locator("#cart [role=option]")).to_have_text([f"{name} 1", f"{name} 2"])
    assert (page.title(), page.locator("main img, bdi *, option *").count()) == ("basketstream", 0)


def test_news_has_its_time_its_strength_and_its_end(shop, page):
    began, end = datetime(2026, 6, 5, 6, tzinfo=UTC), datetime(2026, 6, 7, 19, tzinfo=UTC)
    story, news = Story(), told("cream jam", began=began)
    shop.publish(story.next(news=[told("tea", 0), news]))
    page.goto("/")
    first, second = page.locator(".story").first, page.locator(".story").last
    expect(first).to_contain_text(re.compile(r"together more.*cream \+ jam.*Since 5 Jun 2026, 08:00 CEST"))
    expect(first).to_contain_text(re.compile(r"before10%since30%In 30 baskets, with about 10 expected"))
    expect(second).to_contain_text(re.compile("Selling less.*tea.*Since window 1"))
    shop.publish(story.next(news=[replace(news, type="ended", ended=end)]))
    expect(first).to_contain_text(re.compile(r"Ended.*5 Jun 2026, 08:00.*7 Jun 2026, 21:00 CEST"))
    first.get_by_text("jam").click()
    expect(page.locator("#product h3")).to_have_text("jam")


def test_the_demos_promotion_is_the_top_story_and_is_seen_to_begin_and_end(browser):
    hurried = "from basketstream.cli import demo, main; demo._SECONDS_A_SLIDE = 0.02; main()"
    command = [sys.executable, "-c", hurried, "demo", "--serve", "--port", "0"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as demo,
        browser.new_page(timezone_id="UTC") as page,
    ):
        try:
            urls = (found[0] for line in demo.stderr if (found := re.search(r"http://127.0.0.1:\d+", line)))
            page.add_init_script(HURRY)
            page.goto(next(urls))
            for dates in ("Since 5 Jun 2026, 08:00 UTC", "5 Jun 2026, 08:00 UTC.*7 Jun 2026, 21:00 UTC"):
                page.wait_for_function(
                    "(words) => document.querySelector('.story')?.textContent.match(words)",
                    arg=rf"together more.*cream \+ strawberries{dates}",
                    timeout=180_000,
                )
        finally:
            demo.terminate()
    assert demo.returncode == 0
