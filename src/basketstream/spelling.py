"""One spelling for each name, in files and in events alike, a hint for a misspelt one, and plurals."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def did_you_mean(word: str, known: Collection[str]) -> str:
    """The end of a message about a name that is not known."""
    by_folded = {name.casefold(): name for name in known}
    if "," in word and all(part.strip().casefold() in by_folded for part in word.split(",")):
        return "; give them one at a time, not with commas"
    near = get_close_matches(word.casefold(), by_folded, 1)
    return f"; did you mean {by_folded[near[0]]!r}?" if near else ""
