"""The tests that one rule can be put to by itself."""

from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any, NamedTuple

from basketstream.columns.rules import Rule
from basketstream.options.mining import MiningOptions, exact


class Check(NamedTuple):
    option: str
    passed: bool
    detail: str
    easier: Any = None  # a value of the option that the rule would pass; None is to leave it out


def own_checks(rule: Rule, options: MiningOptions) -> list[Check]:
    """One for each option in force."""
    checks = []

    def least(option: str, measure: str, value: float, passed: bool | None = None) -> None:
        if (bound := getattr(options, option)) is not None:
            passed = value >= bound if passed is None else passed
            shown = value if isinstance(value, int) else rounded_down(value, 4)
            detail = f"{measure} {shown} is {'at least' if passed else 'below'} {bound}"
            checks.append(Check(option, passed, detail, value if shown is value else rounded_down(value)))

    def most(option: str, where: str, size: int) -> None:
        if bound := getattr(options, option):
            checks.append(Check(option, size <= bound, f"{size} {where}, and the most is {bound}", size))

    def none_of(option: str, items: tuple[str, ...]) -> None:
        if barred := getattr(options, option):
            found = [item for item in items if item in barred]
            checks.append(Check(option, not found, f"it lists {found[0] if found else 'none of these'}", ()))

    none_of("ignore", rule.antecedent + rule.consequent)
    most("max_length", "items", len(rule.antecedent + rule.consequent))
    most("max_consequent", "on the right", len(rule.consequent))
    least("min_count", "count", rule.count)
    if options.min_support:
        least("min_support", "support", rule.support, rule.count >= exact(options.min_support) * rule.baskets)
    if rule.antecedent_count:
        confident = rule.count >= exact(options.min_confidence) * rule.antecedent_count
        least("min_confidence", "confidence", rule.confidence, confident)
        none_of("never_recommend", rule.consequent)
        least("min_lift", "lift", rule.lift)
        least("min_interest", "interest", rule.interest)
    return checks


def rounded_down(value: float, digits: int = 2) -> float:
    return float(Context(digits, ROUND_FLOOR).plus(Decimal(repr(value))))
