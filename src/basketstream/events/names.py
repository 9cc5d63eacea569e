"""One spelling for each name, in files and in events alike."""

from collections.abc import Iterable
from unicodedata import is_normalized, normalize


def tidy(names: Iterable[str]) -> list[str]:
    """Without padding, and with accents composed (NFC), so that names that look the same are the same."""
    stripped = list(map(str.strip, names))
    if is_normalized("NFC", " ".join(stripped)):
        return stripped
    return [normalize("NFC", name) for name in stripped]
