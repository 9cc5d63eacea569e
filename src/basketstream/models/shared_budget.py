"""How the models of one shard share `memory_budget`."""

from collections.abc import Collection, Mapping

from basketstream.models.model import BudgetUse

_LEAST = 2**16  # bytes


class SharedBudget:
    """Both of its tables are stored, so that a restart chooses the same counts."""

    def __init__(self, nbytes: int) -> None:
        self.nbytes = nbytes
        self.uses: dict[str, BudgetUse] = {}  # as of each model's last window
        self.allowances: dict[str, int] = {}  # bytes, for each model that is about to close a window

    def allow(self, baskets: Mapping[str, int]) -> None:
        """Give an allowance to each model that is about to close a window, from its number of baskets.

        The other models keep what they use. The rest is dealt out half equally and half by baskets. Then a
        model that needs far less than its share passes most of it on to those that may need more.
        """
        last = self.uses
        free = self.nbytes - sum(use.nbytes for name, use in last.items() if name not in baskets)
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
        self.allowances = {name: max(share, _LEAST) for name, share in shares.items()}

    def holding_too_much(self, due: Collection[str], period: int) -> list[str]:
        """Quiet models with over an equal share, while a due one is short and about to try lower counts."""
        last = self.uses
        if not any(last[name].over_budget and last[name].period != period for name in due if name in last):
            return []
        return [name for name, use in last.items() if use.nbytes * len(last) > self.nbytes]

    def settle(self, name: str, use: BudgetUse, for_outputs: int) -> int:
        """Note what a model uses after a window, or what its lists or news need if that is more.

        Returns the allowance that it had: without segments, the whole budget.
        """
        allowance = self.allowances.pop(name, self.nbytes)
        needed = min(for_outputs, allowance)
        self.uses[name] = use._replace(nbytes=needed) if needed > use.nbytes else use
        return allowance
