import pytest

import basketstream as bs

BASKETS = [["01", "02"], ["01", "03"], ["01", "04"], ["99"]]
PRODUCTS = """\
Products 2027

shelf;code;name;category
1;01;Tea;drinks
1;02;Jam;spreads
2;03;Jam;spreads
2;04;Bag;
"""


@pytest.fixture
def catalog(tmp_path):
    def catalog(text=PRODUCTS):
        (tmp_path / "products.csv").write_text(text)
        return tmp_path / "products.csv"

    return catalog


def counts(**options):
    return {" + ".join(items): n for items, n in bs.mine_itemsets(BASKETS, min_count=1, **options)}


def test_names_never_merge_two_products(catalog):
    assert counts(catalog=catalog(), max_length=1) == {
        "99": 1,
        "Bag": 1,
        "Jam (02)": 1,
        "Jam (03)": 1,
        "Tea": 3,
    }


def test_a_level_merges_the_products_of_a_category(catalog):
    assert counts(catalog=catalog(), level="category", ignore=["04", "99"]) == {
        "drinks": 3,
        "drinks + spreads": 2,
        "spreads": 2,
    }


def test_options_and_recommendations_go_by_code_or_name(catalog):
    rules = bs.mine(BASKETS, catalog=catalog(), min_count=1, ignore=["Bag", "03"], never_recommend="Tea")
    assert [(rule.antecedent, rule.consequent) for rule in rules] == [(("Tea",), ("Jam (02)",))]
    assert [item for item, _ in rules.popular] == ["Jam (02)", "99"]


def test_a_catalog_without_names_leaves_the_items_and_says_so(catalog, caplog):
    assert counts(catalog=catalog("code,aisle\n01,drinks\n")) == counts()
    assert "give --catalog-name, or --level" in caplog.text


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("code,name\n1,Tea\n", {}, "holds none of the items, such as '01'; give --catalog-key"),
        (PRODUCTS, {"level": "categories"}, "did you mean 'category'"),
        ("code,aisle\n01,drinks\n01,food\n", {"level": "aisle"}, "'01' is both 'drinks' and 'food'"),
        ("", {}, "it is empty"),
    ],
)
def test_a_catalog_that_does_not_fit_is_refused(catalog, text, options, message):
    with pytest.raises(bs.InputError, match=f"products.csv: .*{message}"):
        counts(catalog=catalog(text), **options)
