"""JSON, Parquet, workbooks, frames and lists."""

import gzip
import io
import json
from datetime import date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from basketstream.errors import InputError

AB_A = [["a", "b"], ["a"]]
LINES = {"order_id": [1, 1, 2], "product": ["a", "b", "a"]}
NESTED = [{"lines": [{"sku": "a"}, {"sku": "b"}]}, {"lines": [{"sku": "a"}]}]


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


def workbook(**sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "dd/mm/yy hh:mm", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return out.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        '{"items": ["a", "b"]}\n{"items": ["a"]}\n',
        '\ufeff{"items": ["a", "b"]}\r\n\r\n{"items": ["a"]}',
        '["a", "b"]\n["a"]\n',
        json.dumps(AB_A),
        json.dumps([{"items": items} for items in AB_A], indent=2),
        pl.DataFrame(LINES).write_ndjson(),
    ],
)
@pytest.mark.parametrize("name", ["sales.jsonl", "export"])
def test_json_in_its_usual_forms(baskets_in, text, name):
    assert baskets_in(text, name) == AB_A


def test_flat_json_lines_may_mix_types_and_bring_a_key_late(baskets_in):
    text = '{"id": 1, "sku": 7}\n' * 200 + '{"id": "1", "sku": "007"}\n{"id": 1, "sku": "b", "qty": -1}\n'
    assert baskets_in(text, "sales.jsonl") == [["007", "7"]]


def test_json_shares_the_mapping_of_kafka_events(baskets_in):
    text = "\n".join(map(json.dumps, NESTED))
    for source in (text, NESTED, parquet(pl.DataFrame(NESTED))):
        assert baskets_in(source, "sales", item_field="lines[].sku") == AB_A
    with pytest.raises(InputError, match="no event has the field that time_field names"):
        baskets_in(text, "sales", item_field="lines[].sku", time_field="when")


def test_a_bad_event_stops_the_reading_unless_told_otherwise(baskets_in):
    text = '{"items": ["a", "b"]}\n\n{"items": ["a"\n{"items": ["a"]}\n'
    with pytest.raises(InputError, match=r"line 3: .*JSON.*--skip-bad-events"):
        baskets_in(text, "sales.jsonl")
    assert baskets_in(text, "sales.jsonl", skip_bad_events=True) == AB_A


def test_an_event_without_a_time_is_named_where_times_are_needed(events_in):
    with pytest.raises(InputError, match="line 2: it has no time"):
        events_in('{"items": ["a"], "timestamp": 1700000000}\n{"items": ["a"]}', "sales.jsonl", timed=True)


@pytest.mark.parametrize(
    "columns",
    [
        LINES,
        {
            "order_id": [1.0, 1.0, 2.0, 2.0],
            "product": ["a", "b", "a", None],
            "quantity": [1.0, None, 0.5, 1.0],
        },
        {"items": AB_A},
        {"basket": AB_A},
        {"id": [7, 8], "goods": AB_A},
        {"a": [True, True], "b": [True, False]},
        {"a": [2.0, 1.0], "b": [1.0, None]},
        {"0": ["a", "a"], "1": ["b", None]},
    ],
)
@pytest.mark.parametrize(
    "form", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, lambda c: parquet(pl.DataFrame(c))]
)
def test_frames_and_parquet_in_each_layout(baskets_in, columns, form):
    assert baskets_in(form(columns), "sales.parquet") == AB_A


def test_what_pandas_users_pass(baskets_in):
    lines = pd.DataFrame(LINES)
    padded = pd.DataFrame([["a", "b"], ["a", None]])
    onehot = pd.crosstab(lines["order_id"], lines["product"])
    for source in (
        lines.set_index("order_id"),
        lines.astype("category"),
        lines.convert_dtypes(),
        lines.groupby("order_id")["product"].apply(list),
        onehot,
        onehot.astype(pd.SparseDtype(bool, False)),
        padded,
        padded.to_numpy(),
    ):
        assert baskets_in(source) == AB_A
    assert baskets_in(pd.DataFrame({"id": [1, 1, 1, 1], "item": [7, "7", 7.0, "007"]})) == [["007", "7"]]


def test_a_pandas_time_keeps_its_zone(events_in):
    frame = pd.DataFrame({"items": [["a"]], "timestamp": [pd.Timestamp("1970-01-01 01:00:01+01:00")]})
    assert events_in(frame, timed=True).times.tolist() == [10**6]


@pytest.mark.parametrize(
    "source",
    [
        AB_A,
        [{"a", "b"}, ("a",)],
        [["a", "b", ""], ["a", None, float("nan"), pd.NA]],
        {"r1": ["a", "b"], "r2": ["a"]},
        pl.Series(AB_A),
    ],
)
def test_lists_of_items(baskets_in, source):
    assert baskets_in(source) == AB_A


def test_generators_are_read_once(baskets_in):
    assert baskets_in(iter(basket) for basket in AB_A) == AB_A


@pytest.mark.parametrize(
    "source", [["ab", "a"], [["a"]] * 2000 + ["milk"], [1, 2], [[["a"]]], [[1.5]], 7, np.eye(2) > 0]
)
def test_what_is_not_baskets_is_refused(baskets_in, source):
    with pytest.raises(InputError):
        baskets_in(source)


def test_a_sheet_keeps_its_codes_dates_and_times(events_in):
    rows = [
        ["Sales"],
        [],
        ["Receipt", "Date", "Time", "Item"],
        [1001, date(1970, 1, 2), time(0, 1), "007"],
        [1001, date(1970, 1, 2), time(0, 2), 4006381333931],
    ]
    events = events_in(workbook(About=[["Exported by the till"]], Lines=rows), "sales.xlsx", timed=True)
    assert events.baskets.to_tuples() == [("007", "4006381333931")]
    assert events.ids.tolist() == ["1001"]
    assert events.times.tolist() == [86_460 * 10**6]


def test_a_sheets_faults_are_named_by_its_own_row_numbers(events_in):
    rows = [[], [], ["id", "item", "timestamp"], [1, "a", datetime(2024, 1, 1)], [2, "a", "soon"]]
    with pytest.raises(InputError, match="row 5"):
        events_in(workbook(Lines=rows), "sales.xlsx", timed=True)


def test_several_sheets_need_a_choice(baskets_in):
    book = workbook(May=AB_A, June=[["c"]])
    with pytest.raises(InputError, match=r"several sheets \(May, June\); choose one with --sheet"):
        baskets_in(book, "sales.xlsx")
    assert baskets_in(book, "sales.xlsx", sheet="May") == AB_A
    with pytest.raises(InputError, match="did you mean 'June'"):
        baskets_in(book, "sales.xlsx", sheet="june")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sales.csv.gz", gzip.compress(b"a,b\n" * 99)[:-9]),
        ("sales.parquet", parquet(pl.DataFrame(LINES))[:-9]),
        ("sales.xlsx", workbook(May=AB_A)[:-99]),
    ],
    ids=["gzip", "parquet", "xlsx"],
)
def test_a_file_cut_short_is_refused_by_name(baskets_in, name, content):
    with pytest.raises(InputError, match=name):
        baskets_in(content, name)


def test_a_path_is_never_a_pattern(baskets_in, tmp_path):
    assert baskets_in(parquet(pl.DataFrame(LINES)), "sales [2]*.parquet") == AB_A
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        baskets_in(tmp_path / "gone.csv")
