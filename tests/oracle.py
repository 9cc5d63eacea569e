"""The slow, obvious miner that every result is held against. It imports nothing from the product."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import comb, isqrt


def exact(share):
    return Fraction(str(share)).limit_denominator(10**12)


def subsets(items, longest=0):
    """Every non-empty subset with at most `longest` items (0: any number), as a sorted tuple."""
    items = sorted(items)
    for size in range(1, min(longest or len(items), len(items)) + 1):
        yield from combinations(items, size)


def count_all(baskets, max_length=4, ignore=()):
    return Counter(
        itemset for basket in baskets for itemset in subsets(set(map(str, basket)) - set(ignore), max_length)
    )


def least_count(baskets, min_support, min_count):
    return max(exact(min_support or 0) * baskets, min_count or 0)


def itemsets(baskets, kind="frequent", *, min_support=None, min_count=None, max_length=4, ignore=()):
    """{items: count} of the frequent, closed or maximal itemsets."""
    least = least_count(len(baskets), min_support, min_count)
    frequent = {items: n for items, n in count_all(baskets, max_length, ignore).items() if n >= least}
    return {items: n for items, n in frequent.items() if is_kind(kind, items, frequent)}


def is_kind(kind, items, frequent):
    if kind in (None, "frequent"):
        return True
    larger = [n for other, n in frequent.items() if set(items) < set(other)]
    return not larger if kind == "maximal" else frequent[items] not in larger


def fisher(count, x, y, baskets):
    ways = sum(comb(y, k) * comb(baskets - y, x - k) for k in range(count, min(x, y) + 1))
    return Fraction(ways, comb(baskets, x))


def significant(p_values, max_p, p_adjust):
    limit, tests = exact(max_p), len(p_values)
    if p_adjust == "bh":
        ranked = enumerate(sorted(p_values.values()), 1)
        limit = max((p for rank, p in ranked if p * tests <= limit * rank), default=-1)
    return {key for key, p in p_values.items() if p * (tests if p_adjust == "bonferroni" else 1) <= limit}


def support(count, x, y, baskets):
    return Fraction(count, baskets)


def confidence(count, x, y, baskets):
    return Fraction(count, x)


def lift(count, x, y, baskets):
    return Fraction(count * baskets, x * y)


def interest(count, x, y, baskets):
    return Fraction(count, x) - Fraction(y, baskets)


def rules(
    baskets,
    *,
    min_support=None,
    min_count=None,
    min_confidence=0.02,
    max_length=4,
    max_consequent=1,
    min_lift=None,
    min_interest=None,
    negative_interest=None,
    compact=None,
    drop_redundant=False,
    max_p=None,
    p_adjust="none",
    top_k=None,
    ignore=(),
    never_recommend=(),
    retain=1,
    published=(),
    min_counts=(0,),
    by_evidence=False,
):
    """{(antecedent, consequent, negative): (count, antecedent_count, consequent_count, baskets)}"""
    total, counts = len(baskets), count_all(baskets, max_length, ignore)
    least = least_count(total, min_support, min_count)
    counts_in_force = {items: n for items, n in counts.items() if n >= count_for(items, min_counts)}
    frequent = {items: n for items, n in counts_in_force.items() if n >= least}

    found = {}
    for items, count in counts_in_force.items():
        for right in subsets(items, max_consequent) if count >= least * exact(retain) else ():
            left = tuple(item for item in items if item not in right)
            share = exact(retain) if (left, right, False) in published else 1
            if left and count >= least * share and count >= exact(min_confidence) * share * counts[left]:
                found[left, right, False] = (count, counts[left], counts[right], total)

    if by_evidence:
        counts[()] = total
        found = {
            key: four
            for key, four in found.items()
            if has_evidence(key, counts, 0.5, 0.5)
            if key in published or may_enter(key, counts, min_counts, min_confidence)
        }
    if max_p:
        passed = significant({key: fisher(*four) for key, four in found.items()}, max_p, p_adjust)
        found = {key: four for key, four in found.items() if key in passed}
    found = {
        (left, right, sign): four
        for (left, right, sign), four in found.items()
        if is_kind(compact, tuple(sorted(left + right)), frequent)
        and not set(right) & set(never_recommend)
        and (min_lift is None or lift(*four) >= exact(min_lift))
        and (min_interest is None or interest(*four) >= exact(min_interest))
    }
    if drop_redundant:
        found = {key: four for key, four in found.items() if not is_redundant(key, found)}
    if top_k:
        taken, ranked = Counter(), sorted(found.items(), key=lambda rule: (-confidence(*rule[1]), rule[0]))
        for key, _ in ranked:
            taken[key[0]] += 1
            if taken[key[0]] > top_k:
                del found[key]

    singles = [items for items in frequent if len(items) == 1]
    for left in frequent if negative_interest else ():
        for right in singles if len(left) != max_length else ():
            four = (counts[tuple(sorted(left + right))], counts[left], counts[right], total)
            expected = Fraction(four[1] * four[2], total)
            errors = Fraction(1 if (left, right, True) in published else 5, 2)
            if by_evidence and (expected - four[0]) ** 2 < errors**2 * expected:
                continue
            if right[0] not in left and interest(*four) <= -exact(negative_interest):
                found[left, right, True] = four
    return found


def count_for(items, min_counts):
    return min_counts[min(max(len(items) - 2, 0), len(min_counts) - 1)]


def has_evidence(key, counts, errors, errors_of_longer):
    """X goes with Y, and so does each item of X among the baskets that hold the rest of X."""
    left, right, _ = key

    def count(*parts):
        return counts[tuple(sorted(sum(parts, ())))]

    def holds_given(rest):
        both, x, y, total = count(left, right), count(left), count(rest, right), count(rest)
        only_x, only_y, neither = x - both, y - both, total - x - y + both
        excess = both * neither - only_x * only_y
        variance = max(both * (neither + only_x) * (neither + only_y), neither * x * y)
        return excess > 0 and excess**2 >= (errors_of_longer if rest else errors) ** 2 * variance

    return all(map(holds_given, [(), *combinations(left, len(left) - 1)]))


def may_enter(key, counts, min_counts, min_confidence):
    items = tuple(sorted(key[0] + key[1]))
    count, x, least = counts[items], counts[key[0]], count_for(items, min_counts)
    is_confident = (count - exact(min_confidence) * x) ** 2 >= count * (1 - Fraction(count, x))
    return count >= least + isqrt(4 * least) and is_confident and has_evidence(key, counts, 2, 2.5)


def is_beyond_chance(old, new, tolerance):
    """Is a measure off by more than the tolerance, and by more than two of its standard errors?"""
    of_count = Fraction(4, max(old[0], new[0], 1))  # squared, as a share of the measure
    of_confidence = of_count * (1 - min(confidence(*old), confidence(*new)))
    return any(
        (measure(*new) - measure(*old)) ** 2 > max(error, exact(tolerance) ** 2) * scale(*old) ** 2
        for measure, scale, error in [
            (support, support, of_count),
            (confidence, confidence, of_confidence),
            (lift, lift, of_count),
            (interest, lambda *four: max(confidence(*four), confidence(*four) - interest(*four)), of_count),
        ]
    )


def is_redundant(key, found):
    left, right, sign = key
    shorter = [found.get((part, right, sign)) for part in subsets(left) if part != left]
    return any(four and confidence(*four) >= confidence(*found[key]) for four in shorter)


def drifted(old, new, tolerance):
    if tolerance == 0:
        return old != new
    scales = {measure: measure(*old) for measure in (support, confidence, lift)}
    scales[interest] = max(confidence(*old), confidence(*old) - interest(*old))
    return sign_of(interest(*old)) != sign_of(interest(*new)) or any(
        abs(measure(*new) - measure(*old)) > exact(tolerance) * scale for measure, scale in scales.items()
    )


def sign_of(number):
    return (number > 0) - (number < 0)


def changes(published, baskets, *, tolerance=0.1, **options):
    """The rules (added, updated, removed) that bring `published` up to date. They are applied to it."""
    now = rules(baskets, published=published, **options)
    added = {key: four for key, four in now.items() if key not in published}
    updated = {
        key: four
        for key, four in now.items()
        if key in published and drifted(published[key], four, tolerance)
        if not options.get("by_evidence") or is_beyond_chance(published[key], four, tolerance)
    }
    removed = {key: published.pop(key) for key in list(published) if key not in now}
    published.update(added | updated)
    return added, updated, removed


def table(found):
    """The product's rules, in the form that this module gives."""
    rows = {
        (r.antecedent, r.consequent, r.negative): (r.count, r.antecedent_count, r.consequent_count, r.baskets)
        for r in found
    }
    assert len(rows) == len(found), "a rule is there twice"
    return rows
