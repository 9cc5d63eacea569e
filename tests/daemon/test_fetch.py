import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from basketstream.daemon.fetch import Fetch
from basketstream.daemon.helper import Decoder
from basketstream.options.daemon import RunOptions
from tests.events.reading import encoded, outcomes

SOURCE = TopicPartition("baskets", 2)
BYTES = st.none() | st.binary(max_size=5) | st.integers(0, 20_000).map(bytes)
RECORDS = st.tuples(
    st.integers(0, 2**42), BYTES, BYTES, st.lists(st.tuples(st.text(max_size=3), BYTES), max_size=2)
)


def batch_of(records, codec=0, gap=1):
    builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 2**30)
    for number, record in enumerate(records):
        builder.append(number * gap, *record)
    return builder.build()


def fields(record):
    return record.offset, record.timestamp, record.key, record.value, record.headers


@pytest.mark.parametrize("codec", range(5))
@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(RECORDS, min_size=1, max_size=5), st.sampled_from([1, 1000]), st.booleans())
def test_a_batch_unpacks_to_what_the_client_reads(codec, records, gap, append_time):
    batch = batch_of(records, codec, gap)
    batch[DefaultRecordBatch.ATTRIBUTES_OFFSET + 1] |= DefaultRecordBatch.TIMESTAMP_TYPE_MASK * append_time
    unpacked = Fetch(SOURCE, [bytes(batch)], range(10**6)).records
    assert list(map(fields, unpacked)) == list(map(fields, DefaultRecordBatch(batch)))


def test_records_outside_the_wanted_offsets_are_left_out():
    fetch = Fetch(SOURCE, [bytes(batch_of([(0, None, b"%d" % n, []) for n in range(5)]))], range(1, 4))
    assert [record.value for record in fetch.records] == [b"1", b"2", b"3"]
    assert fetch.record_at(3).value == b"3"


def test_a_header_name_that_is_not_text_does_not_stop_the_reading():
    batch = bytes(batch_of([(0, None, b"{}", [("trace", b"1")])])).replace(b"trace", b"trac\xff")
    assert Fetch(SOURCE, [batch], range(1)).records[0].headers == [("trac\ufffd", b"1")]


def test_partitions_that_are_decoded_together_read_as_each_does_alone():
    sales = [encoded({"id": str(n), "items": ["a", f"b{n}"]}) for n in range(4)]
    contents = [[sales[0], b"{", None, sales[1]], [], [b"[]", sales[2]], [None], [sales[3]]]
    fetches = [
        Fetch(SOURCE, [bytes(batch_of([(millis, None, value, []) for value in values]))], range(9))
        for millis, values in enumerate(contents, 1)
    ]
    decode = Decoder(RunOptions(input="baskets"))

    def results(decoded):
        return [(list(at), list(read.record_times), outcomes(read, len(at))) for at, read in decoded]

    together = results(decode(fetches))
    assert together == results(decode([fetch])[0] for fetch in fetches)
    assert together[2] == (
        [0, 1],
        [3000, 3000],
        ["not_json", [{"items": ["a", "b2"], "id": "2", "time": 3000}]],
    )
