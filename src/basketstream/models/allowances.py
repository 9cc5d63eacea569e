"""How the models of one shard share `memory_budget`."""

from collections.abc import Collection, Mapping

from basketstream.models.model import BudgetUse

_LEAST = 2**16  # bytes


def allowances(budget: int, baskets: Mapping[str, int], last: Mapping[str, BudgetUse]) -> dict[str, int]:
    """The bytes for each model that is about to close a window, given its number of baskets.

    The other models keep what they use. The rest is dealt out half equally and half by baskets. Then a
    model that needs far less than its share passes most of it on to those that may need more.
    """
    free = budget - sum(use.nbytes for name, use in last.items() if name not in baskets)
    total = sum(baskets.values())
    weights = {name: total + len(baskets) * size + 1 for name, size in baskets.items()}
    whole = sum(weights.values())
    shares = {name: free * weight // whole for name, weight in weights.items()}
    modest = {
        name: max(2 * last[name].nbytes, share // 4)
        for name, share in shares.items()
        if name in last and not last[name].over_budget and 2 * last[name].nbytes < share
    }
    if whole := sum(weight for name, weight in weights.items() if name not in modest):
        free -= sum(modest.values())
        shares = {name: free * weight // whole for name, weight in weights.items()} | modest
    return {name: max(share, _LEAST) for name, share in shares.items()}


def holding_too_much(
    budget: int, due: Collection[str], last: Mapping[str, BudgetUse], period: int
) -> list[str]:
    """Quiet models with over an equal share, while a due one is short and about to try lower counts."""
    if not any(last[name].over_budget and last[name].period != period for name in due if name in last):
        return []
    return [name for name, use in last.items() if use.nbytes * len(last) > budget]
