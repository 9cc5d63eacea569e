import pytest

from basketstream.options.files import FileOptions
from basketstream.sources import read


@pytest.fixture
def events_in(tmp_path):
    """Reads text or bytes as a file of the given name; anything else as it is."""

    def events_in(content, name="sales.csv", segment_by=None, timed=False, **options):
        if isinstance(content, str | bytes):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
            content = tmp_path / name
        return read(content, FileOptions.checked(**options), segment_by, timed)

    return events_in


@pytest.fixture
def baskets_in(events_in):
    return lambda *given, **options: [
        sorted(set(basket)) for basket in events_in(*given, **options).baskets.to_tuples()
    ]
