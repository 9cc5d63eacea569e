"""How `memory_budget` is shared out. Fixed shares make the limit the same after any history."""

from typing import NamedTuple

from basketstream.errors import OverBudgetError
from basketstream.options.mining import MiningOptions

NODE_BYTES, MEMBER_BYTES, COUNTER_BYTES = 68, 20, 4
RULE_BYTES = 144  # its row in the table, the columns that are handed out, and two rules that do not pass
_MOST = 2**31 - 2  # positions are int32


class Room(NamedTuple):
    """The sizes of a trie's arrays."""

    nodes: int
    members: int
    counters: int

    def within(self, limit: "Room") -> "Room":
        return Room(*map(min, self, limit))


def trie_limit(options: MiningOptions) -> Room:
    budget = options.memory_budget
    shares = Room(budget // 6 // NODE_BYTES, budget // 6 // MEMBER_BYTES, budget // 4 // COUNTER_BYTES)
    return shares.within(Room(_MOST, _MOST, _MOST))


def rule_limit(options: MiningOptions) -> int:
    return min(2 * options.memory_budget // 5 // RULE_BYTES, _MOST)


def over_budget(options: MiningOptions, what: str, change: str) -> OverBudgetError:
    budget = options.memory_budget.human_readable()
    return OverBudgetError(f"too many {what} for memory_budget ({budget}): {change}, or raise memory_budget")
