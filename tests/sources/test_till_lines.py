"""The till lines of one receipt make one basket, however the export was saved."""

import gzip
import logging
from datetime import UTC, datetime

import pytest

from basketstream.errors import InputError

CLEAN = """\
InvoiceNo,Date,Time,Item,Quantity
1001,2024-01-03,09:15:00,café,1
1001,2024-01-03,09:15:30,007,2
1002,2024-01-14,10:20:00,牛乳,1
1002,2024-01-14,10:20:00,007,-1
"""
BASKETS = [["007", "café"], ["牛乳"]]


def micros(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp()) * 10**6


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Sales, by till\n\n" + CLEAN,
    "export details": "Store,12\nDate,2024-02-01\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "padding": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.split()),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,,,,3\n",
    "joined exports": CLEAN.replace("1002", CLEAN.split()[0] + "\n1002", 1),
    "upper-case header": CLEAN.replace("InvoiceNo", "INVOICE NO."),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "guarded zeros": CLEAN.replace("007", '="007"'),
    "day first": CLEAN.replace("2024-01-03", "03/01/2024").replace("2024-01-14", "14/01/2024"),
    "month first": CLEAN.replace("2024-01-03", "1/3/2024").replace("2024-01-14", "1/14/2024"),
    "day numbers": CLEAN.replace("2024-01-03", "45294").replace("2024-01-14", "45305"),
    "twelve hours": CLEAN.replace("09:15:00", "9:15 AM"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_reads_like_the_clean_one(events_in, way):
    events = events_in(SAVED[way], timed=True)
    assert [sorted(basket) for basket in events.baskets.to_tuples()] == BASKETS
    assert events.ids.tolist() == ["1001", "1002"]
    assert events.times.tolist() == [micros(2024, 1, 3, 9, 15), micros(2024, 1, 14, 10, 20)]


def test_one_line_says_how_the_file_was_read(events_in, caplog):
    caplog.set_level(logging.INFO)
    events_in(CLEAN, timed=True)
    (line,) = caplog.messages
    assert line.endswith(
        "sales.csv: 2 baskets of 3 items, from 3 till lines (id: InvoiceNo, item: Item, quantity: Quantity, "
        "time: Date + Time), leaving out 1 with a quantity of 0 or less"
    )


def test_another_encoding_is_asked_for(baskets_in):
    saved = "id,item\n1,tea\n1,café\n"
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(InputError, match=r"line \d is not utf-8 text; give the file's --encoding"):
            baskets_in(saved.encode(encoding))
        assert baskets_in(saved.encode(encoding), encoding=encoding) == [["café", "tea"]]


def test_day_and_month_are_never_guessed(events_in):
    text = "id,item,date\n1,a,01/02/2024\n2,a,03/02/2024\n"
    with pytest.raises(InputError, match=r"row 2: in column date, '01/02/2024'.*date.order"):
        events_in(text, timed=True)
    assert events_in(text, timed=True, date_order="dmy").times[0] == micros(2024, 2, 1)
    assert len(events_in(text)) == 2  # no basket depends on it


def test_a_reused_number_is_another_basket(baskets_in):
    text = (
        "receipt,store,timestamp,item\n"
        "1,s1,2024-01-01 23:59,a\n1,s2,2024-01-01 23:59,c\n1,s1,2024-01-03 09:00,d\n1,s1,2024-01-02 00:01,b\n"
    )
    assert baskets_in(text) == [["a", "b"], ["c"], ["d"]]
    assert baskets_in(text, id_span="3d") == [["a", "b", "d"], ["c"]]


def test_a_receipt_dated_only_on_its_first_line_is_whole(events_in):
    events = events_in("order_id,created_at,sku\n1,2024-01-01 10:00,a\n1,,b\n", timed=True)
    assert events.baskets.to_tuples() == [("a", "b")]


@pytest.mark.parametrize("quantity", ["0", "-1", "0,0", "\u22121", "(2)", "2-", "-1.234,5", "0 kg"])
def test_a_return_is_no_purchase(baskets_in, quantity):
    assert baskets_in(f"id;item;qty\n1;a;1\n1;b;{quantity}\n") == [["a"]]


@pytest.mark.parametrize("quantity", ["", "0.5", "0,5", "1,200", "1 200,5", "1e3", "\uff12", "2 pcs"])
def test_any_other_quantity_is_a_purchase(baskets_in, quantity):
    assert baskets_in(f"id;item;qty\n1;a;1\n1;b;{quantity}\n") == [["a", "b"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n\nid,item,qty\n1,a,1\n\n1,b,#REF!\n", "row 6: in column qty, '#REF!' is not a number"),
        ("id,item\n1,jam, plum\n", "row 2: it has more cells than the header"),
        ("id,item\n1,jam,,plum\n", "row 2: it has more cells than the header"),
        ('id,item\n1,a\n1,"jam\n2,b\n', "line 3: a cell that opens with a quote"),
        ('a,b\n"jam\nb\n', "line 2: a cell that opens with a quote"),
        ("id,item\n1,a\n,b\n", "row 3: it has an item but no id; give --blank-id"),
        ("id,ean\n1,4.00638E+12\n", "row 2: a spreadsheet has rounded the code"),
        ("id,item,date\n1,a,2024-01-01\n1,b,soon\n", "row 3: in column date, 'soon' is not a time"),
        ("order_id,invoice_no,item\n1,7,a\n2,7,b\n", "either invoice_no or order_id .* --id-field"),
        ("id,item,void\n1,a,\n1,b,true\n", "row 3: only a part of this receipt is void"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_place(baskets_in, text, message):
    with pytest.raises(InputError, match=f"sales.csv: {message}"):
        baskets_in(text)


def test_what_cannot_be_seen_does_not_split_an_item(baskets_in):
    assert baskets_in("id,item\n1,oat milk\n1,oat\xa0milk\n1,oat milk\0\0\n") == [["oat milk"]]


def test_inch_marks_are_not_quotes(baskets_in):
    text = 'id,item\n1,12" pizza\n1,"jam, plum"\n2,7" plate\n'
    assert baskets_in(text) == [['12" pizza', "jam, plum"], ['7" plate']]


def test_lines_without_an_id_go_where_they_are_told(baskets_in):
    text = "id,store,item,qty\n1,s,gone,-1\n,,a,1\n,,b,1\n2,s,c,1\n"
    assert baskets_in(text, blank_id="above") == [["a", "b"], ["c"]]
    assert baskets_in(text, blank_id="alone") == [["a"], ["b"], ["c"]]
    assert baskets_in(text, blank_id="skip") == [["c"]]


def test_codes_are_chosen_over_names_unless_some_are_missing(baskets_in):
    assert baskets_in("InvoiceNo,StockCode,Description\n1,85123A,LAMP\n") == [["85123A"]]
    assert baskets_in("InvoiceNo,SKU,Description\n1,85123A,LAMP\n1,,MUG\n") == [["LAMP", "MUG"]]


def test_filters_voids_versions_and_segments_are_columns_too(events_in):
    text = "id,item,kind,state,rev,region\n1,a,sale,,1,N\n1,b,sale,,2,N\n2,c,training,,1,S\n1,,sale,off,3,N\n"
    events = events_in(
        text, filter="kind=sale", void_field="state=off", version_field="rev", segment_by="region"
    )
    assert events.baskets.to_tuples() == [("a",), ("b",), ()]
    assert events.versions.tolist() == [1, 2, 3]
    assert events.voids.tolist() == [False, False, True]
    assert events.segments.tolist() == ["N", "N", "N"]


def test_names_that_differ_only_in_case_are_pointed_out(baskets_in, caplog):
    assert baskets_in("id,item\n1,Tea\n2,tea\n") == [["Tea"], ["tea"]]
    assert "'Tea' and 'tea' differ only in case" in caplog.text


@pytest.mark.parametrize("text", ["", "\n\n", "id,item\n", "id,item,date"])
def test_a_file_without_rows_has_no_baskets(baskets_in, text):
    assert baskets_in(text, timed=True) == []


def test_the_limits_of_events_hold_for_files(baskets_in):
    with pytest.raises(InputError, match="--max-basket-items"):
        baskets_in("a,b,c\n", max_basket_items=2)
    with pytest.raises(InputError, match="--max-name-length"):
        baskets_in("x" * 1001)
