"""The layout of a text file is told from its cells, or asked for."""

import pytest

from basketstream.errors import InputError

AB_A = [["a", "b"], ["a"]]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\na\n",
        "a;b\na\n",
        "a\tb\na\n",
        "a|b\na\n",
        "a,b,\na,,\n,,\n",
        ' a , "b" \n\n"a"',
        "sep=;\na;b\na\n",
        "id,item\n1,a\n2,a\n1,b\n",
        "Order ID;Product Name\n1;a\n1;b\n2;a\n",
        "Transaction,Items\n1,a\n1,b\n2,a\n",
        'id,items\n1,"a,b"\n2,a\n',
        "id,items\n1,a|b\n2,a\n",
        'Products\n"a, b"\na\n',
        "id,items\n1,\"['a', 'b']\"\n2,['a']\n",
        "id,items\n1,['a' 'b']\n2,['a']\n",
        'id,items\n1,"[""a"",""b""]"\n2,"[""a""]"\n',
        "Item 1,Item 2\na,b\na,\n",
        "Item(s),Item 1,Item 2\n2,a,b\n1,a,\n",
        "a,b\n1,1\n1,0\n",
        "a,b\n1,1\n1,\n",
        "a,b\n1,1\n  \n1,0\n",
        "a,b\n1e+00,1e+00\n1e+00,0.0e+00\n",
        "a,b\nTRUE,TRUE\nTRUE,FALSE\n",
        "a,b\nyes,yes\nyes,no\n",
        "a,b\nt,t\nt,?\n",
        "a,b\n3,1\n2,0\n",
        ",a,b\n0,True,True\n1,True,False\n",
        "InvoiceNo,a,b\n17,1,1\n18,1,0\n",
        "Shopper,a,b\nAnn,1,1\nBob,1,0\n",
        "Sales in May\n\na,b\na\n",
        "# Exported: 2027-01-31\n# Store: 12\na,b\na\n",
        "id,a,b,c,remarks\n1,1,1,0,paid late\n2,1,0,0,none\n",
        "Row Labels,a,b,c,Grand Total\nr1,2,1,,3\nr2,1,,,1\nGrand Total,3,1,,4\n",
        "Sales in May\n\na,b,c\n1,1,0\n1,0,0\n",
    ],
)
def test_each_layout_gives_the_same_baskets(baskets_in, text):
    assert baskets_in(text) == AB_A


def test_padding_is_no_item_but_a_product_named_na_is(baskets_in):
    assert baskets_in("a,b,c\na,,\nb,,\n") == [["a", "b", "c"], ["a"], ["b"]]
    assert baskets_in("NA,null\nNA,,\n") == [["NA", "null"], ["NA"]]
    assert baskets_in("id,item\n1,NA\n1,null\n") == [["NA", "null"]]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\na,b\na,c\na,c\n",
        "x,y\nx,y\ny,x\n",
        "milk,bread\ntea,jam\ntea,milk\nmilk,jam\ntea,jam\n",
        "ant,bee,cod\nant,bee\nant,elk\nfox,bee,cod\nfox,bee\nfox,elk\n",
        "1,2\n1,3\n2,3\n1,2\n",
        "date,fig\nfig,plum\ndate\n",
        "7,tea\n7,tea\n007\n",
        "p1,p2\np1,p3\n",
        "milk,1\nmilk,2\nmilk,3\nmilk,4\n",
        "7,tea\n7,tea\n007,tea\n7,jam\n",
        "bread,milk\nbread,jam\ntea,milk\ntea,sugar\n",
        "[1],a\nb,a\n",
        "item1,item2\nitem1,item3\n",
        "item1,item2\nitem3\nitem3,item2\n",
    ],
)
def test_baskets_are_not_taken_for_a_table(baskets_in, text):
    assert baskets_in(text) == [sorted(line.split(",")) for line in text.split()]


@pytest.mark.parametrize(
    "text",
    [
        "Kauf,Ware\nA1,Milch\nA1,Brot\nA2,Milch\nA3,Tee\n",
        "Kauf,Ware\n1,17\n2,17\n1,18\n",
        "Report\nKauf,Ware\n1,Tee\n1,Brot\n2,Tee\n2,Eis\n3,Tee\n3,Salz\n4,Tee\nEnd\n",
        "Who,What\n" + "".join(f"{who},{what}\n" for who in ("Ann", "Bob", "Cy") for what in "klmn"),
        "1,milk\n1,bread\n2,milk\n3,tea\n",
        "1,101\n1,102\n2,101\n3,103\n",
    ],
)
def test_a_table_without_usual_names_asks_for_its_columns(baskets_in, text):
    with pytest.raises(InputError, match="--id-field and --item-field"):
        baskets_in(text)


def test_columns_can_be_given_by_name_or_number(baskets_in):
    assert baskets_in("Kauf,Ware\n1,a\n1,b\n2,a\n", id_field="kauf", item_field="Ware") == AB_A
    assert baskets_in("1,a\n1,b\n2,a\n", id_field="1", item_field="2") == AB_A
    with pytest.raises(InputError, match="--item-field: no column is named 'Wares'; did you mean 'Ware'"):
        baskets_in("Kauf,Ware\n1,a\n", id_field="Kauf", item_field="Wares")


def test_a_missing_receipt_column_names_its_flag(baskets_in):
    text = "Member_number,Date,itemDescription\n7,2015-07-21,a\n7,2015-07-22,a\n7,2015-07-21,b\n"
    with pytest.raises(InputError, match="--id-field"):
        baskets_in(text)
    assert baskets_in(text, id_field=["Member_number", "Date"]) == AB_A


def test_a_missing_item_column_names_its_flag(baskets_in):
    with pytest.raises(InputError, match="--item-field"):
        baskets_in("order_id,Ware,Date\n1,a,2024-01-01\n")


def test_the_layout_can_be_given(baskets_in):
    assert baskets_in("id,item\n1,0\n", layout="baskets") == [["id", "item"], ["0", "1"]]
    assert baskets_in("a,b\n3,2\n2,4\n", layout="onehot") == [["a", "b"], ["a", "b"]]
    assert baskets_in("My shop\na b\na\n", separator="space", skip_rows=1) == AB_A


def test_one_hot_columns_may_be_codes_or_fruit(baskets_in):
    assert baskets_in("007,12\n1,1\n1,0\n") == [["007", "12"], ["007"]]
    assert baskets_in("date,fig\n1,1\n1,0\n") == [["date", "fig"], ["date"]]


def test_what_is_not_a_mark_is_not_an_item(baskets_in, caplog):
    caplog.set_level("INFO")
    rows = "".join(f"1,{n % 2},0,{30 + n}\n" for n in range(1, 5))
    assert baskets_in("a,b,c,age\n" + rows) == AB_A * 2
    assert "leaving out the columns age" in caplog.text


def test_a_stray_one_hot_cell_is_named(baskets_in):
    with pytest.raises(InputError, match="row 302: in column b, 'maybe'"):
        baskets_in("a,b\n" + "1,0\n" * 300 + "1,maybe\n")


def test_dat_files_part_items_by_any_spaces(baskets_in):
    assert baskets_in("a  b \n\na\n", "sales.dat") == AB_A
    assert baskets_in("id item\n1 2\n", "sales.dat") == [["id", "item"], ["1", "2"]]
    assert baskets_in("1 2\n1\n", "sales.txt") == [["1", "2"], ["1"]]


def test_a_comma_in_a_name_is_not_the_separator(baskets_in):
    assert baskets_in("milk 1,5%;tea\ntea;jam\n") == [["milk 1,5%", "tea"], ["jam", "tea"]]
    assert baskets_in("jam, plum\ttea\njam, plum\n", "sales.tsv") == [["jam, plum", "tea"], ["jam, plum"]]


SHOPPING = """\
tea,jam,rye,oil
milk
figs,milk,cod
ham,tea
eggs,rice,jam,salt,buns
soap
leeks,kale
plums,nuts,yeast
"""


@pytest.mark.parametrize(
    "text",
    [
        "limes,gin\n" + SHOPPING,
        "milk,tea\n" + SHOPPING,
        "22633\n85123A,71053,84406B\n71053\n22752,85123A\n21730,71053\n",
        "0,1,2,3,4\n5,6\n7,8,9\n6,9,10,11\n12,13\n9,14\n",
    ],
)
def test_a_few_baskets_are_read_though_few_items_come_again(baskets_in, text):
    assert baskets_in(text) == [sorted(line.split(",")) for line in text.split()]


@pytest.mark.parametrize("top", ["shopping", "Sales,May", "sales,may\n", "ware 1,ware 2", "8", "shop,12"])
def test_a_first_row_that_stands_out_from_a_few_baskets_is_refused(baskets_in, top):
    with pytest.raises(InputError, match="may be a header or a title"):
        baskets_in(f"{top}\n{SHOPPING}")
