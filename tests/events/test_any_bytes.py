"""Any bytes give events, a skip or a dead letter, and give the same in any batch."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from basketstream.events.intake import Intake
from basketstream.options.daemon import RunOptions
from tests.events.reading import outcomes, record
from tests.events.vendors import SALES, settings_of

PLAIN = {
    "id": "r1",
    "till": 4,
    "timestamp": "2027-01-02T09:00:00Z",
    "store": "s",
    "items": ["a", 7],
    "void": 0,
}
CASES = {vendor: (settings_of(vendor), sale) for vendor, sale in SALES.items()}
CASES["plain"] = ({}, PLAIN)
CASES["strict"] = (
    {"id_field": ["id", "till"], "version_field": "till", "time_zone": "Asia/Tehran", "date_order": "dmy"}
    | {"max_name_length": 5, "max_basket_items": 3, "max_event_size": 200, "lines": True},
    PLAIN,
)

TIME_LIKE = st.from_regex(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}[T ][0-9:.]{3,9}Z?", fullmatch=True)
ODD = st.sampled_from(
    ["", " ", " a", "NaN", "inf", "1e400", "-0", "20270102", 2**63, -(2**63), 10**400, 1.5e18]
)
TEXTS = st.text(max_size=8) | st.datetimes().map(str) | TIME_LIKE
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS | ODD,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


def places(value):
    """Each (container, key) in a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@st.composite
def damaged(draw, sale):
    """A good event with some values replaced, removed or doubled, and perhaps some bytes too."""
    event = json.loads(json.dumps(sale))
    for _ in range(draw(st.integers(0, 3))):
        spots = places(event)
        container, key = spots[draw(st.integers(0, len(spots) - 1))]
        harm = draw(st.sampled_from(["replace", "replace", "remove", "double"]))
        if harm == "remove":
            del container[key]
        elif harm == "double" and isinstance(container, list):
            container.append(json.loads(json.dumps(container[key])))
        else:
            container[key] = json.loads(json.dumps(draw(VALUES)))
    data = json.dumps(event).encode()
    if draw(st.integers(0, 9)) == 9:
        at = draw(st.integers(0, len(data)))
        data = data[:at] + draw(st.binary(max_size=5)) + data[at + draw(st.integers(0, 5)) :]
    return data


@pytest.mark.parametrize("case", CASES)
@settings(
    max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(data=st.data())
def test_any_bytes_have_one_outcome_whatever_their_neighbours(case, data):
    options, sale = CASES[case]
    intake = Intake(RunOptions(**options), "store")
    framed = damaged(sale).map(lambda body: b"\0\0\0\0\1" + body)
    others = (
        st.none() | st.binary(max_size=20) | VALUES.map(lambda value: json.dumps(value).encode()) | framed
    )
    values = data.draw(st.lists(damaged(sale), max_size=5)) + data.draw(st.lists(others, max_size=2))
    records = [record(value) for value in data.draw(st.permutations(values))]

    reading = intake.read(records)
    alone = [intake.read([one]) for one in records]
    assert outcomes(reading, len(records)) == [outcomes(one, 1)[0] for one in alone]
    assert [r.detail for r in reading.refused] == [r.detail for one in alone for r in one.refused]
    names = reading.events.baskets.names
    assert sorted(names) == sorted({item for basket in reading.events.baskets.to_tuples() for item in basket})
    assert all(name and name == name.strip() for name in names)
