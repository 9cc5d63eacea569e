"""One spelling for each name, in files and in events alike."""

from collections.abc import Iterable
from unicodedata import is_normalized, normalize

# No-break spaces, the zeros that pad a fixed-width field, and a byte-order mark that has strayed.
_UNSEEN = {"\u00a0": " ", "\u202f": " ", "\0": "", "\ufeff": ""}
_PLAIN = str.maketrans(_UNSEEN)


def tidy(names: Iterable[str]) -> list[str]:
    """Without padding, and with accents composed (NFC), so that names that look the same are the same."""
    stripped = list(map(str.strip, names))
    text = " ".join(stripped)
    if is_normalized("NFC", text) and not any(unseen in text for unseen in _UNSEEN):
        return stripped
    return [normalize("NFC", name.translate(_PLAIN)).strip() for name in stripped]
