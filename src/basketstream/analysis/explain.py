"""The counts behind one rule, and the tests that it passes or fails."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from basketstream.analysis.checks import Check, own_checks
from basketstream.analysis.study import Study
from basketstream.analysis.thresholds import UNSTEADY, with_threshold
from basketstream.columns.items import ItemLists, Mask
from basketstream.columns.rules import Rule, Rules
from basketstream.errors import OptionError
from basketstream.models.snapshot import Snapshot
from basketstream.options.mining import MiningOptions
from basketstream.spelling import did_you_mean, tidy


@dataclass(frozen=True)
class Explanation:
    rule: Rule
    checks: list[Check]
    negative_checks: list[Check]  # those of X → not y, where negative rules are asked for

    @property
    def is_mined(self) -> bool:
        return all(check.passed for check in self.checks)


def explain(study: Study, antecedent: Sequence[str], consequent: Sequence[str]) -> Explanation:
    baskets, (left, right) = study.baskets, rule_sides(study, antecedent, consequent)
    with_left, with_right = holding(baskets, left), holding(baskets, right)
    counts = (int(found.sum()) for found in (with_left & with_right, with_left, with_right))
    rule = Rule(left, right, False, next(counts), next(counts), next(counts), len(baskets))

    options = with_threshold(baskets, study.options)
    checks = own_checks(rule, options)
    negative_checks = list(_negative_checks(rule, checks, options))
    if all(check.passed for check in checks):
        checks += _checks_among_others(study, rule, options)
    left, right = (tuple(sorted(study.labels.get(item, item) for item in side)) for side in (left, right))
    return Explanation(replace(rule, antecedent=left, consequent=right), checks, negative_checks)


def rule_sides(study: Study, antecedent: Sequence[str], consequent: Sequence[str]) -> list[tuple[str, ...]]:
    left, right = _items(study, antecedent), _items(study, consequent)
    if shared := set(left) & set(right):
        raise OptionError(f"{min(shared)!r} is on both sides of the rule")
    return [left, right]


def _items(study: Study, given: Sequence[str]) -> tuple[str, ...]:
    """Each by its code or its name in the catalog. A text that is no item may list several, with commas."""
    codes = {name: code for code, name in study.labels.items()} | {code: code for code in study.baskets.names}
    names = [name for text in tidy(given) for name in ([text] if text in codes else tidy(text.split(",")))]
    for name in names:
        if name not in codes:
            raise OptionError(f"no basket holds {name!r}{did_you_mean(name, codes)}")
    return tuple(sorted({codes[name] for name in names}))


def holding(lists: ItemLists, items: Sequence[str]) -> Mask:
    """The lists that hold all these items."""
    found = np.ones(len(lists), np.bool_)
    for item in items:
        places = np.flatnonzero(lists.items == (lists.names.index(item) if item in lists.names else -1))
        found &= np.diff(np.searchsorted(places, lists.offsets)) > 0
    return found


def _are(lists: ItemLists, items: Sequence[str]) -> Mask:
    result: Mask = holding(lists, items) & (lists.lengths == len(items))
    return result


def _checks_among_others(study: Study, rule: Rule, options: MiningOptions) -> Iterator[Check]:
    """These filters judge a rule beside the others, so the miner runs with one more of them each time."""
    waiting: dict[str, Any] = {name: off for name, off in UNSTEADY.items() if getattr(options, name)}

    def mined() -> Rules:
        changes = {**waiting, "negative_interest": None}
        return Snapshot(study.baskets, options.model_copy(update=changes)).rules()

    def shown(items: tuple[str, ...]) -> str:
        return ", ".join(study.labels.get(item, item) for item in items)

    for name in list(waiting):
        del waiting[name]
        rules = mined()
        same_left, same_right = (
            _are(rules.antecedents, rule.antecedent),
            _are(rules.consequents, rule.consequent),
        )
        passed = bool((same_left & same_right).any())
        if name == "compact":
            detail = f"its itemset is {'' if passed else 'not '}{options.compact}"
        elif name == "max_p":
            corrected = "" if options.p_adjust == "none" else f" with the {options.p_adjust} correction"
            detail = f"p {rule.p_value:.3g} {'meets' if passed else 'misses'} {options.max_p}{corrected}"
        elif name == "top_k":
            detail = f"it is {'' if passed else 'not '}among the {options.top_k} best for its antecedent"
        elif passed:
            detail = "no shorter rule is as confident"
        else:
            rivals = rules.take(np.flatnonzero(same_right & (rules.confidence >= rule.confidence)))
            shorter = next(other for other in rivals if set(other.antecedent) < set(rule.antecedent))
            detail = f"{shown(shorter.antecedent)} alone has confidence {shorter.confidence:.4g}"
        yield Check(name, passed, detail)
        if not passed:
            return


def _negative_checks(rule: Rule, checks: list[Check], options: MiningOptions) -> Iterator[Check]:
    if not options.negative_interest or len(rule.consequent) > 1:
        return
    yield from (check for check in checks if check.option in ("ignore", "max_length"))
    least, rarer = options.least_count(rule.baskets), min(rule.antecedent_count, rule.consequent_count)
    option = "min_count" if least == options.min_count else "min_support"
    yield Check(option, rarer >= least, f"the rarer side is in {rarer:,} baskets, and needs {least:,}")
    passed = rule.interest <= -options.negative_interest
    relation = "at most" if passed else "above"
    detail = f"interest {rule.interest:.4g} is {relation} {-options.negative_interest}"
    yield Check("negative_interest", passed, detail)
