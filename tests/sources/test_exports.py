"""Exports of some size, whose columns and cells mean something else than their names or looks suggest."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from basketstream.errors import InputError

GOODS = ["Beer", "Bread", "Cake", "Eggs", "Jam", "Milk", "Rice", "Tea"]
_random = random.Random(0)
BASKETS = [sorted(_random.sample(GOODS, _random.randint(1, 4))) for _ in range(40)]


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header.split(","), *rows] if header else rows)
    return text.getvalue()


def till_lines(header, row):
    """`row` gets the receipt's number, the line's place in it, and the item."""
    return as_csv(
        header, [row(n, at, item) for n, basket in enumerate(BASKETS) for at, item in enumerate(basket)]
    )


def padded(basket, word=""):
    return [*basket, *[word] * (4 - len(basket))]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Receipt,Item No,Item Name", lambda n, at, item: [n, at + 1, item]),
        ("Invoice,Item,Description", lambda n, at, item: [n, 10 * (at + 1), item]),
        ("order_id,line_item,product_name", lambda n, at, item: [n, at, item]),
        ("order_id,item_id,product_id", lambda n, at, item: [n, 7 * n + at, item]),
        ("Transaction,Items,Product", lambda n, at, item: [n, len(BASKETS[n]), item]),
        ("Receipt,Store,Item", lambda n, at, item: [n, "" if at else "North", item]),
        ("Receipt,Store,Item", lambda n, at, item: [n // 2, "" if at else f"s{n % 2}", item]),
        ("Order ID,Location,Item", lambda n, at, item: [n, f"aisle {item}", item]),
        ("Order ID,Location,Item", lambda n, at, item: [n // 2, f"shop {n % 2}", item]),
        ("Receipt,Till No,Item", lambda n, at, item: [n // 3, n % 3, item]),
        ("Receipt,Register,Item", lambda n, at, item: [n // 3, "" if at else n % 3, item]),
    ],
)
def test_till_lines_give_their_receipts_products(baskets_in, header, row):
    assert baskets_in(till_lines(header, row)) == BASKETS


def test_line_numbers_are_not_taken_for_products_unless_named(baskets_in):
    text = till_lines("Invoice,Item,Material", lambda n, at, item: [n, at + 1, item])
    with pytest.raises(InputError, match=r"column Item seems to number .* --item-field"):
        baskets_in(text)
    assert baskets_in(text, item_field="Material") == BASKETS
    assert baskets_in(text, item_field="Item")[0][0] == "1"


def test_a_databases_null_is_neither_a_receipt_nor_a_product(baskets_in):
    assert baskets_in("id,item\n1,a\n1,NULL\n1,NA\n2,\\N\n") == [["NA", "a"]]
    for word in ("NULL", "NA", "n/a", "nan"):
        with pytest.raises(InputError, match="row 3: it has an item but no id"):
            baskets_in(f"id,item\n1,a\n{word},b\n{word},c\n")
    for error in ("#N/A", "#DIV/0!"):
        with pytest.raises(InputError, match="row 3: it has an item but no id"):
            baskets_in(f"id,item\n1,a\n{error},b\n1,c\n")


def test_products_that_never_come_again_still_beat_an_empty_column(baskets_in):
    text = till_lines("Receipt,SKU,Description", lambda n, at, item: [n, "", f"{item} {n}"])
    assert baskets_in(text) == [[f"{item} {n}" for item in basket] for n, basket in enumerate(BASKETS)]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (None, lambda n, basket: [n + 1, *basket]),
        (None, lambda n, basket: [f"{n // 2 + 1}/1/2027", *basket]),
        (None, lambda n, basket: padded(basket, "NA")),
        (None, lambda n, basket: [",".join(basket)]),
        ("TID,Items", lambda n, basket: [f"T{n}", *basket]),
        ("0,1,2,3", lambda n, basket: padded(basket)),
        (",0,1,2,3", lambda n, basket: [n, *padded(basket)]),
        ("V1,V2,V3,V4", lambda n, basket: padded(basket, "NA")),
        ("TID,items", lambda n, basket: [n, "{" + ",".join(basket) + "}"]),
        ("TID,items", lambda n, basket: [n, set(basket)]),
        ("TID,items", lambda n, basket: [n, frozenset(basket)]),
        ("TID,Product", lambda n, basket: [n, tuple(basket)]),
        ("TID,items", lambda n, basket: [n, "\n".join(basket)]),
        ("Order,Items", lambda n, basket: [n, ", ".join(f"{n % 3 + 1} x {item}" for item in basket)]),
    ],
)
def test_rows_of_whole_baskets_give_only_their_items(baskets_in, header, row):
    assert baskets_in(as_csv(header, [row(n, basket) for n, basket in enumerate(BASKETS)])) == BASKETS


def test_a_table_with_each_line_in_one_cell_is_read_as_the_table(baskets_in):
    lines = till_lines("Receipt,Item", lambda n, at, item: [n, item]).splitlines()
    assert baskets_in(as_csv(None, [[line] for line in lines])) == BASKETS


def test_the_baskets_layout_keeps_every_cell(baskets_in):
    text = as_csv(None, [[n, *basket] for n, basket in enumerate(BASKETS)])
    assert baskets_in(text, layout="baskets") == [[str(n), *basket] for n, basket in enumerate(BASKETS)]


def test_a_product_named_like_padding_survives_in_rows_of_one_length(baskets_in):
    assert baskets_in("a,b,NA\nNA,a,c\nb,c,a\n") == [["NA", "a", "b"], ["NA", "a", "c"], ["a", "b", "c"]]


def test_a_filter_may_name_the_item_column(baskets_in):
    assert baskets_in("id,item\n1,a\n1,bag\n2,b\n", filter="item!=bag") == [["a"], ["b"]]


def test_a_given_separator_is_not_second_guessed(baskets_in):
    assert baskets_in("a,b\nc,d\ne,f\ng,h\n", separator=";") == [["a,b"], ["c,d"], ["e,f"], ["g,h"]]


def test_names_joined_by_commas_get_advice(baskets_in):
    with pytest.raises(InputError, match="one at a time, not with commas"):
        baskets_in("Member,Date,Item\n1,2027-01-01,a\n", id_field="Member,Date")


MARKS = [[item in basket for item in GOODS] for basket in BASKETS]


@pytest.mark.parametrize(
    "baskets",
    [
        MARKS,
        np.array(MARKS, int),
        {"id": [1, 1, 2], "item": ["a", "b", "a"]},
        pd.DataFrame({"id": [1], "item": ["a"]}).groupby("id")["item"],
    ],
)
def test_python_objects_that_only_look_like_baskets_are_refused(baskets_in, baskets):
    with pytest.raises(InputError, match="DataFrame"):
        baskets_in(baskets)


def test_an_arrow_table_is_read_as_a_frame(baskets_in):
    assert baskets_in(pa.table({"id": [1, 1, 2], "item": ["a", "b", "a"]})) == [["a", "b"], ["a"]]
