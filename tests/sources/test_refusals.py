"""What could be read in several ways is refused, and the advice leads to the right baskets."""

import pandas as pd
import pytest
from scipy import sparse

import basketstream as bs
from basketstream.errors import InputError
from tests.sources.advice import offers

THREE = [["jam", "tea"], ["bun", "tea"], ["jam"]]
MANY = THREE * 8


def rows(spell, baskets=MANY):
    return "".join(spell(number, basket) + "\n" for number, basket in enumerate(baskets))


def lines(spell, baskets=MANY):
    return rows(lambda number, basket: "\n".join(spell(number, item) for item in basket), baskets)


PLAIN = rows(lambda n, basket: ",".join(basket))
UNCLEAR = {
    "attributes": (
        "size,price\nlow,high\nhigh,low\nlow,high\nlow,low\n",
        [
            [f"price={price}", f"size={size}"]
            for size, price in [("low", "high"), ("high", "low"), ("low", "high"), ("low", "low")]
        ],
    ),
    "a series of columns": (
        "invoice_id,service_1,service_2,total\nA1,wash,wax,30\nA2,wax,wash,30\nA3,wash,,10\n",
        [["wash", "wax"], ["wash", "wax"], ["wash"]],
    ),
    "till lines under other names": ("Kauf,Ware\n" + lines("A{},{}".format, THREE), THREE),
    "till lines without a header": (lines("{},{}".format, THREE), THREE),
    "till lines with prices": (lines("{},{},1.50".format), MANY),
    "till lines with their own ids": (
        "id,Kauf,item\n" + lines(lambda n, item: f"{n}{item},{n},{item}"),
        MANY,
    ),
    "arules' single format": (lines('"T{}" "{}"'.format), MANY),
    "IBM Quest's long format": (
        lines(lambda n, item: f"{n:6} {n:6} {len(item) + ord(item[0]):6}"),
        [sorted(str(3 + ord(item[0])) for item in basket) for basket in MANY],
    ),
    "a customer's days": (
        "Member,Date,Item\n" + lines(lambda n, item: f"{n // 2},2027-01-0{n % 2 + 1},{item}"),
        MANY,
    ),
    "a title": ("Sales in May\n" + PLAIN, MANY),
    "a header": ("Einkauf\n" + PLAIN, MANY),
    "a comment": (PLAIN + "# second page\n" + PLAIN, MANY * 2),
    "a total": (PLAIN + "Total: 24 baskets\n", MANY),
    "a comment among till lines": ("id,item\n" + lines("{},{}".format) + "# saved today, by Ann\n", MANY),
    "ids before the items": (rows(lambda n, basket: ",".join([f"T{n}", *basket])), MANY),
    "ids below a header": ("Kunde,Waren\n" + rows(lambda n, basket: ",".join([f"T{n}", *basket])), MANY),
    "numbers for ids and items": (
        rows(lambda n, basket: f"{2 * n} 70 80 90" + " 99" * (n % 2), MANY[:6]),
        [["70", "80", "90"], ["70", "80", "90", "99"]] * 3,
    ),
    "names before numbers": (
        "Ann,11,12\nBob,13\nCy,14,15,16\nDi,17\nEd,18\n",
        [["11", "12"], ["13"], ["14", "15", "16"], ["17"], ["18"]],
    ),
    "remarks beside the baskets": (rows(lambda n, basket: ",".join([*basket, ""][:2]) + ",paid"), MANY),
    "words between spaces": (rows(lambda n, basket: " ".join(basket)), MANY),
    "Python's lists": (rows(lambda n, basket: str(basket)), MANY),
    "a basket in a cell": (
        "order_id,description\n" + rows(lambda n, basket: f"{n},{';'.join(basket)}"),
        MANY,
    ),
    "each item in its own column": (
        "bun,jam,tea\n"
        + rows(lambda n, basket: ",".join(item * (item in basket) for item in ("bun", "jam", "tea"))),
        MANY,
    ),
    "marks without a header": ("1,0,1\n0,0,1\n1,1,0\n", [["1", "3"], ["3"], ["1", "2"]]),
    "a frame": (pd.DataFrame({"Kauf": [1, 1, 2, 2, 3], "Ware": ["jam", "tea", "bun", "tea", "jam"]}), THREE),
}


@pytest.mark.parametrize("kind", UNCLEAR)
def test_the_first_advice_is_right_and_all_of_it_does_what_it_shows(baskets_in, kind):
    source, expected = UNCLEAR[kind]
    with pytest.raises(InputError) as refusal:
        baskets_in(source, "sales.txt")
    ways = list(offers(refusal.value))
    assert baskets_in(source, "sales.txt", **ways[0][0]) == expected
    for options, shown in ways:
        assert baskets_in(source, "sales.txt", **options)[:3] == shown


def test_the_message_shows_each_way(baskets_in):
    with pytest.raises(InputError) as refusal:
        baskets_in("Sales in May\ntea,jam\ntea\n")
    assert str(refusal.value).partition("sales.csv: ")[2].splitlines() == [
        "its first row may be a header or a title. Give the flags that show its first baskets rightly:",
        "  --skip-rows 1",
        "      {tea | jam} {tea}",
        "  --layout baskets",
        "      {Sales in May} {tea | jam} {tea}",
        "For other columns, give --id-field and --item-field, each a name or a number from 1",
    ]


def test_row_numbers_are_no_items(baskets_in):
    assert baskets_in("0,tea,jam,bun\n1,tea,jam,\n2,tea,,\n3,bun,jam,\n") == [
        ["bun", "jam", "tea"],
        ["jam", "tea"],
        ["tea"],
        ["bun", "jam"],
    ]


def test_columns_given_by_number_leave_out_a_header(baskets_in):
    assert baskets_in("Kauf,Ware\n" + lines("A{},{}".format, THREE), id_field="1", item_field="2") == THREE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n@ITEM=2=jam\n1 2\n1 2\n1\n", [["jam", "tea"]] * 2 + [["tea"]]),
        ("# from the till\n1 2\n% page 2\n1\n@ITEM=2=jam, plum\n", [["1", "jam, plum"], ["1"]]),
        ('"oat milk" "jam"\n"jam"\n', [["jam", "oat milk"], ["jam"]]),
        ('"","items","transactionID"\n"1","{jam,tea}","a"\n"2","{jam}","b"\n', [["jam", "tea"], ["jam"]]),
        (
            "1 3 5 7\n1 4 5 8\n2 3 6 7\n2 4 5 7\n1 3 6 8\n",
            [list(row) for row in ("1357", "1458", "2367", "2457", "1368")],
        ),
        ("#tea,#jam\n#jam\nbun,#tea\n", [["#jam", "#tea"], ["#jam"], ["#tea", "bun"]]),
    ],
    ids=["SPMF", "SPMF with comments", "arules' baskets", "arules' frame", "FIMI dense", "hashtags"],
)
@pytest.mark.parametrize("name", ["sales.txt", "sales.dat", "sales.csv", "sales.basket"])
def test_other_tools_files_that_hold_plain_baskets_are_read(baskets_in, text, expected, name):
    assert baskets_in(text, name) == expected


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("% shop\n\n@RELATION sales\n@attribute tea {t}\n@data\nt\n", "Weka's ARFF"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 3\n1 1\n1 2\n2 1\n", "a Matrix Market"),
        ("size\tprice\nd\tdiscrete\n\tclass\nlow\thigh\n", "Orange's tab"),
        ("tea=2,jam\ntea\n", "Orange's basket"),
        ("1 2 -1 3 -1 -2\n1 -1 -2\n", "SPMF's format for sequences"),
        ("@CONVERTED_FROM_TEXT\n1 2 -1 3 -1 -2\n", "SPMF's format for sequences"),
        ("1 2:9:4 5\n1:4:4\n", "SPMF's format with utilities"),
        ("1(0.5) 2(0.4)\n1(0.9)\n", "SPMF's format with probabilities"),
        ("1 2|1\n1|2\n", "SPMF's format with timestamps"),
        ("1 2 #SUP: 2\n1 #SUP: 3\n", "SPMF's list of patterns"),
        ("+1 3:1 7:1\n-1 3:1\n", "LibSVM"),
        ("<?xml version='1.0'?>\n<baskets/>\n", "XML"),
        ("| id | item |\n|---|---|\n| 1 | tea |\n", "a table in Markdown"),
    ],
)
def test_other_formats_are_refused_by_name(baskets_in, text, format):
    with pytest.raises(InputError, match=f"it is {format}"):
        baskets_in(text, "sales.basket")


def test_ibm_quests_rows_are_named_with_the_flags_that_read_them(baskets_in):
    text = "1 1 2 7 9\n2 2 1 7\n3 3 3 4 7 9\n"
    with pytest.raises(
        InputError, match=r"IBM Quest.* give --layout baskets --id-field 1 --id-field 2 --id-field 3$"
    ):
        baskets_in(text, "T10.data")
    expected = [["7", "9"], ["7"], ["4", "7", "9"]]
    assert baskets_in(text, "T10.data", layout="baskets", id_field=["1", "2", "3"]) == expected


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
@pytest.mark.parametrize("take", [bs.mine, lambda rows: bs.Miner(window=2).push(rows)])
def test_a_sparse_matrix_is_refused_as_an_array_is(kind, take):
    with pytest.raises(InputError, match="one-hot rows have no item names"):
        take(kind([[1, 1], [1, 0]]))
