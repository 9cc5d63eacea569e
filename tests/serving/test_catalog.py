"""The catalog in a reader: names, stock, the shop's controls, and a file that changes."""

import pytest

import basketstream as bs
from basketstream.options.serving import ProductOptions
from basketstream.serving import catalog
from basketstream.serving.catalog import Catalog, CatalogWatch
from basketstream.serving.model_views import Table, Window
from tests.broker import wait_until
from tests.daemon.harness import Shop
from tests.serving.publishing import Story, listed, rule
from tests.serving.test_api import get

PRODUCTS = """\
sku,name,category,price,margin,in stock
p1,Spaghetti,pasta,2.00,0.5,yes
p2,Fusilli,pasta,2.00,0.5,yes
p3,Penne,pasta,2.00,0.5,
s1,Pesto,sauce,4.00,-0.1,12
s2,Ragu,sauce,2.00,0.5,yes
s3,Passata,sauce,1.00,0.5,0
w1,Chianti,wine,8.00,2,yes
"""
LISTS = {"p1": listed(s1=5, s3=4.5, s2=4, w1=2, x=1), "p2": listed("pasta", s2=3, p3=1)}


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "products.csv").write_text(PRODUCTS)
    return path


def table_with(file, **options):
    class Stocked(Table):
        catalog = Catalog.read(file, ProductOptions(catalog=file, **options))

    table = Stocked()
    table.apply([Window.of(Story().next(rule("p1 > s1"), popular=[("s3", 9), ("bag", 8)], **LISTS))])
    return table


def items(found):
    return " ".join(one.item for one in found)


@pytest.mark.parametrize(
    ("controls", "expected"),
    [
        ({}, "s1 s2 w1 x bag"),
        ({"only_category": ["wine", "pasta"]}, "w1"),
        ({"never_category": "sauce"}, "w1 x bag"),
        ({"max_per_category": 1}, "s1 w1 x bag"),
        ({"max_per_category": 1, "exclude": ["s1"], "k": 2}, "s2 w1"),
        ({"min_score": 2}, "s1 s2 w1"),
        ({"price_weight": 1}, "s1 w1 s2 x bag"),
        ({"margin_weight": 1}, "w1 s2 x s1 bag"),
    ],
)
def test_the_shops_controls(file, controls, expected):
    assert items(table_with(file).recommend(["p1"], **controls)) == expected


def test_a_categorys_own_best_sellers_fill_up(file):
    table, own = table_with(file), listed(x=1)
    more, barred = own._replace(antecedent_count=30), own._replace(never_recommend=True)
    table.apply([Window.of(Story().next(s1=own, s2=more, s3=more, p1=own, p2=barred))], afresh=True)
    assert items(table.recommend(["x"], only_category=["sauce", "pasta"])) == "s2 p1 s1"
    assert items(table.recommend(["s1"], only_category="sauce", exclude=["s2"])) == ""
    assert items(table.recommend(["x"], only_category="sauce", min_score=0.1)) == ""


def test_a_control_that_cannot_work_is_refused(file):
    with pytest.raises(bs.OptionError, match="no category 'wines'; did you mean 'wine'"):
        table_with(file).recommend([], never_category=["wines"])
    with pytest.raises(bs.OptionError, match="never_category: it needs a catalog with a category"):
        Table().recommend([], never_category=["wine"])
    file.write_text(PRODUCTS.replace("8.00", "on request"))
    assert table_with(file).recommend(["p1"])
    with pytest.raises(bs.OptionError, match="the price of 'w1' is 'on request'"):
        table_with(file).recommend(["p1"], price_weight=1)


def test_a_product_that_never_sold_borrows_its_categorys_list(file):
    table = table_with(file)
    assert [(one.item, one.category) for one in table.related("p3")] == [("s2", "pasta")]
    assert items(table.recommend(["p3"])) == "s2 bag"
    assert table.related("w1") == []


def test_a_cart_of_products_asks_a_model_of_categories(file):
    table = table_with(file, level="category")
    table.apply([Window.of(Story().next(pasta=listed(sauce=2, wine=1)))], afresh=True)
    assert items(table.recommend(["p1", "w1"])) == "sauce"


def test_prices_and_stock_as_people_write_them(file):
    file.write_text(
        'sku;price;availability\na;"1.234,50 €";In stock\nb;$1,234.50;out_of_stock\nc;2469;FALSE\nc;;3\n'
    )
    found = table_with(file).catalog
    assert (found.relative["price"], found.unavailable) == ({"a": 1, "b": 1, "c": 2}, {"b"})


def test_a_file_is_taken_only_once_it_stands_still_and_can_be_read(file):
    watch = CatalogWatch(file, ProductOptions(catalog=file))
    for text in (PRODUCTS[:80], PRODUCTS.replace("Ragu", "Bolognese")):
        file.write_text(text)
        watch.check()
        assert watch.catalog.name("s2") == "Ragu"
    watch.check()
    assert watch.catalog.name("s2") == "Bolognese"
    for spoil in (
        lambda: file.write_text(PRODUCTS.replace("12", "maybe")),
        lambda: file.write_text(""),
        file.unlink,
    ):
        watch.problem = None
        spoil()
        watch.check()
        watch.check()
        assert "products.csv" in watch.problem and watch.catalog.name("s2") == "Bolognese"
    file.write_text(PRODUCTS)
    watch.check()
    watch.check()
    assert (watch.problem, watch.catalog.name("s2")) == (None, "Ragu")


def test_a_server_finds_the_key_shows_names_and_follows_the_stock(publisher, served, file, monkeypatch):
    monkeypatch.setattr(catalog, "CHECK_EVERY", 0.02)
    text = "".join(f"{n or 'item'},{line}\n" for n, line in enumerate(PRODUCTS.splitlines()))
    file.write_text(text)
    publisher.publish(Story().next(rule("p1 > s1"), popular=[("p1", 9)], **LISTS))
    with bs.RuleTable(publisher.options, catalog=file) as table:
        url = served(table)

        def best():
            return get(url, "/api/recommend", item="p1", only_category="sauce")[1]["suggestions"][0]["name"]

        assert best() == get(url, "/api/related", item="p1")[1]["related"][0]["name"] == "Pesto"
        assert get(url, "/api/rules", search="spagh")[1]["total"] == 1
        assert get(url, "/api/items", search="fusil")[1] == ["p2"]
        file.write_text(text.replace(",12", ",0"))
        wait_until(lambda: best() == "Ragu")


def test_daemons_mine_two_levels_of_one_topic_side_by_side(broker, tmp_path):
    (path := tmp_path / "levels.csv").write_text(
        "sku,category,department\np1,pasta,food\np2,pasta,food\ns1,sauce,food\nw1,wine,drink\n"
    )
    shop = Shop(broker, window=4, min_count=2, catalog=path)
    shop.send([{"items": items} for items in (["p1", "s1"], ["p2", "s1"], ["p1", "w1"], ["s1", "w1"])])
    for level, expected in ("category", "sauce"), ("department", "drink"):
        options = {"name": f"{shop.name}-{level}", "level": level}
        shop.run_to_end(**options)
        with bs.RuleTable(broker.bootstrap, catalog=path, **options) as table:
            assert items(table.related("p2")) == expected
