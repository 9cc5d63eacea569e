"""Why there are no rules, and which value would give some. Each suggestion has been tried."""

from contextlib import suppress
from typing import Any

import numpy as np

from basketstream.analysis.checks import own_checks, rounded_down
from basketstream.analysis.thresholds import descend, strengths_of, top_count, trial
from basketstream.columns.items import Ints, ItemLists
from basketstream.columns.rules import Rules
from basketstream.errors import OverBudgetError
from basketstream.options.mining import MiningOptions

_MEASURES = {"min_confidence": "confidence", "min_lift": "lift", "min_interest": "interest"}
_OFF: dict[str, Any] = {
    "min_confidence": 0,
    "min_lift": None,
    "min_interest": None,
    "max_p": None,
    "never_recommend": (),
    "compact": None,
}


def why_no_rules(baskets: ItemLists, options: MiningOptions) -> str:
    if not len(baskets):
        return "no rules: there are no baskets"
    if baskets.lengths.max() < 2:
        return "no rules: no basket has two items; see id_field, separator and item_separator if some should"
    if options.max_length == 1:
        return "no rules: a rule has two items or more, and max_length is 1"
    ways = [*filter(None, (_ease(baskets, options, name) for name in _OFF)), *_lower_count(baskets, options)]
    if ways:
        return f"no rules: {'; or '.join(ways)}"
    return f"no rules: {_ease_several(baskets, options)}"


def why_no_itemsets(baskets: ItemLists, options: MiningOptions) -> str:
    def counts(count: int) -> Ints:
        return trial(baskets, options, min_count=count, min_support=None, max_length=1).itemsets().count

    found = descend(counts, top_count(baskets), 1, 1)[1] if len(baskets) else ()
    if not len(found):
        return "no itemsets: there are no items"
    most = int(max(found))
    support = _support(most, baskets, options)
    return f"no itemsets: the commonest item is in {most:,} baskets, so try {support}"


def _rules(baskets: ItemLists, options: MiningOptions, **changes: Any) -> Rules:
    with suppress(OverBudgetError):
        return trial(baskets, options, **changes).rules()
    return Rules.of([])


def _ease(baskets: ItemLists, options: MiningOptions, name: str) -> str | None:
    """The advice, if this option alone stands in the way."""
    if getattr(options, name) == _OFF[name]:
        return None
    rules = _rules(baskets, options, **{name: _OFF[name]})
    if not len(rules):
        return None
    if name not in _MEASURES:
        return f"{name} takes out all {len(rules):,} that are left, so leave it out"
    best = float(getattr(rules, _MEASURES[name]).max())
    value = rounded_down(best)
    if not len(_rules(baskets, options, **{name: value})):
        value = 0
    return f"the best {_MEASURES[name]} is {rounded_down(best, 3):g}, so try {_flag(name, value)}"


def _lower_count(baskets: ItemLists, options: MiningOptions) -> list[str]:
    def strengths(count: int) -> Ints:
        return strengths_of(trial(baskets, options, min_count=count, min_support=None).rules())

    least = options.least_count(len(baskets))
    count, found = descend(strengths, min(least - 1, top_count(baskets)), 1, 1) if least > 1 else (1, ())
    if not len(found):
        return []
    most = int(max(found))
    works = most if len(_rules(baskets, options, min_count=most, min_support=None)) else count
    held = f"a rule needs {least:,} baskets and the commonest has {most:,}"
    return [f"{held}, so try {_support(works, baskets, options)}"]


def _ease_several(baskets: ItemLists, options: MiningOptions) -> str:
    """Take the commonest pair, and name all that it fails."""
    plain = _OFF | {"min_support": None, "max_length": 2, "negative_interest": None, "top_k": None}

    def pairs(count: int) -> Rules:
        return trial(baskets, options, min_count=count, **plain).rules()

    count, found = descend(lambda count: pairs(count).count, top_count(baskets), 1, 1)
    if not len(found):
        if count > 1:
            return f"no two items share more than {count:,} baskets"
        return "no basket has two different items" + (" that are not ignored" if options.ignore else "")
    rules = pairs(int(found.max()))
    (best,) = rules.take(np.argsort(-rules.confidence, kind="stable")[:1])
    changes = {check.option: check.easier for check in own_checks(best, options) if not check.passed}
    if not len(_rules(baskets, options, **changes)):
        changes |= {name: None for name in ("max_p", "compact") if getattr(options, name)}
    if not len(_rules(baskets, options, **changes)):  # longer itemsets explode
        changes["max_length"] = 2
    advice = " ".join(_flag(name, value) for name, value in changes.items())
    return f"more than one option stands in the way; the commonest pair would pass with {advice}"


def _support(count: int, baskets: ItemLists, options: MiningOptions) -> str:
    """The flags that bring both support thresholds down to this count."""
    flags = []
    if options.min_support and options.min_support > count / len(baskets):
        flags.append(_flag("min_support", rounded_down(count / len(baskets))))
    if options.min_count and options.min_count > count:
        flags.append(_flag("min_count", count))
    return " ".join(flags)


def _flag(name: str, value: Any) -> str:
    flag = "--" + name.replace("_", "-")
    if value in (None, ()):
        return f"(and no {flag})"
    return f"{flag} {value:g}" if isinstance(value, float) else f"{flag} {value}"
