"""Whatever a file holds, reading it gives baskets or a message."""

import csv
import io

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from basketstream.errors import InputError

QUICK = settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
HEADS = [
    "id",
    "item",
    "items",
    "date",
    "time",
    "qty",
    "store",
    "void",
    "order_id",
    "Item 1",
    "Item 2",
    "a",
    "",
]
CELLS = [
    "",
    " ",
    "0",
    "1",
    "2",
    "-1",
    "a",
    "b",
    "true",
    '"',
    '"a,b"',
    "[1]",
    "['a']",
    "2024-01-02",
    "9:15",
    "{",
]


@QUICK
@given(
    st.lists(st.sampled_from(HEADS), max_size=5),
    st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=5),
    st.sampled_from([{}, {"layout": "onehot"}, {"layout": "lines"}, {"blank_id": "above"}, {"skip_rows": 1}]),
    st.booleans(),
)
def test_any_cells_give_events_or_a_message(events_in, header, rows, options, timed):
    try:
        events = events_in("\n".join(map(",".join, [header, *rows])), timed=timed, **options)
    except InputError as error:
        assert "cannot be read:" not in str(error)  # those are the words of Polars, not ours
    else:
        assert events.baskets.offsets[-1] == len(events.baskets.items)
        assert all(item for basket in events.baskets.to_tuples() for item in basket)
        assert all(len(column) == len(events) for column in (events.ids, events.times) if column is not None)


@QUICK
@given(
    st.lists(st.tuples(st.integers(1, 4), st.text('ab7 ,;"\n\té牛', min_size=1, max_size=5)), min_size=1),
    st.sampled_from(",;\t"),
)
def test_till_lines_come_back_as_they_were_written(baskets_in, lines, separator):
    out, expected = io.StringIO(), {}
    csv.writer(out, delimiter=separator).writerows([("receipt", "item"), *lines])
    for receipt, item in lines:
        if item.strip():
            expected.setdefault(receipt, set()).add(item.strip())
    assert baskets_in(out.getvalue()) == [sorted(items) for items in expected.values()]
