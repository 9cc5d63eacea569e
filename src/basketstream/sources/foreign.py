"""Other tools' formats, whose rows would pass for baskets."""

import re
from itertools import islice

from basketstream.errors import InputError

_ORANGE_TYPE = r"(?:[dcst]|discrete|continuous|string|time|basket)"

# Each with a pattern that the file's start, or any of its first rows, would match.
_BY_START = {
    "Weka's ARFF": r"(?i)(?:%.*\n|\s)*@(?:relation|attribute)\s",
    "a Matrix Market file": r"%%MatrixMarket",
    "Orange's tab format": rf".*\n(?:{_ORANGE_TYPE}\t)+{_ORANGE_TYPE}\n(?:\s|class|meta|ignore|[cmi]\b)*\n",
    "XML or HTML": r"(?i)\s*<(?:\?xml|!doctype|html|table)",
    "a table in Markdown": r"\s*+[^|\n]*+\|.*\n[ :|]*-{2,}[-+ :|]*\n",
}
_BY_ROW = {
    "SPMF's list of patterns": r".* #SUP: ?\d.*",
    "SPMF's format for sequences": r"[-<>\d ]* -1 (?:-2|[-\d ]* -1)",
    "SPMF's format with utilities": r"[\d ]+:-?[\d.]+:[-\d.: ]+",
    "SPMF's format with probabilities or weights": r"(?:\d+[(\[][\d.]+[)\]] ?)+(?::.*)?",
    "SPMF's format with timestamps": r"\d+(?: \d+)+\|\d+",
    "LibSVM's format": r"(?:[-+\d.,]+ +)?(?:qid:\d+ )?(?:\d+:[-+\d.e]+ +)+\d+:[-+\d.e]+(?: #.*)?",
}


def refuse_foreign(text: str, suffix: str) -> None:
    rows = [row[0].strip() for row in islice(re.finditer(r"(?m)^[^#%@\n].{0,2000}$", text), 50)]
    found = [name for name, start in _BY_START.items() if re.match(start, text[:20_000])]
    found += [name for name, pattern in _BY_ROW.items() if any(re.fullmatch(pattern, row) for row in rows)]
    if suffix == ".basket" and re.search(r"(?m)^[^@\n]*(?:= *[\d.]|\|)", text):
        found.append("Orange's basket format with values or classes")
    if found:
        raise InputError(f"it is {found[0]}, which is not read; save it as CSV, with only items in a basket")
    _refuse_quest([row.split() for row in rows])


def _refuse_quest(rows: list[list[str]]) -> None:
    """Up to two ids, the number of items, and the items."""
    is_ragged = len(rows) > 2 and len(set(map(len, rows))) > 1
    for labels in (1, 2, 3):
        if is_ragged and all(row[labels - 1 : labels] == [str(len(row) - labels)] for row in rows):
            flags = " ".join(f"--id-field {place + 1}" for place in range(labels))
            raise InputError(f"each row counts its items, as IBM Quest's do; give --layout baskets {flags}")


def spmf_names(text: str) -> dict[str, str]:
    """SPMF numbers its items, and may name them on lines such as `@ITEM=1=tea`."""
    return dict(re.findall(r"(?m)^@ITEM=(\d+)=(.*)", text)) if "@" in text else {}
