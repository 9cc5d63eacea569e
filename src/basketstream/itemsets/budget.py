"""What a trie and its rules may hold. Limits count things, so they mean the same after any history."""

from functools import lru_cache
from typing import NamedTuple

from pydantic import ByteSize

from basketstream.errors import OverBudgetError

NODE_BYTES, MEMBER_BYTES, COUNTER_BYTES = 68, 20, 4
RULE_BYTES = 144  # its row in the table, two rules that do not pass, and its record on the way out
_RULES_SHARE = 2 / 5
BUDGET_A_MEMBER = round(RULE_BYTES / _RULES_SHARE)  # enough, even if each member of each itemset gives a rule
_MOST = 2**31 - 2  # positions are int32


class Room(NamedTuple):
    """The sizes of a trie's arrays."""

    nodes: int
    members: int
    counters: int

    def within(self, limit: "Room") -> "Room":
        return Room(*map(min, self, limit))


class Budget(NamedTuple):
    """One model's bytes, in fixed shares."""

    nbytes: int
    trie: Room
    rules: int

    @staticmethod
    @lru_cache
    def of(nbytes: int, at_most: int = 2**62) -> "Budget":
        """`at_most` lowers every share but the negative border's, which affects only speed."""
        part = min(nbytes, at_most)
        nodes, members = min(part // 6 // NODE_BYTES, _MOST), min(part // 6 // MEMBER_BYTES, _MOST)
        trie = Room(nodes, members, min(nbytes // 4 // COUNTER_BYTES, _MOST))
        return Budget(nbytes, trie, min(int(part * _RULES_SHARE) // RULE_BYTES, _MOST))

    def passed_by(self, what: str, change: str) -> OverBudgetError:
        size = ByteSize(self.nbytes).human_readable()
        return OverBudgetError(
            f"too many {what} for memory_budget ({size}): {change}, or raise memory_budget"
        )


class Lengths(NamedTuple):
    """How long an itemset may be, and the count that each length needs beside the common threshold."""

    longest: int  # 0 is no limit
    min_counts: tuple[int, ...] = (1,)  # for two items, three, ...; the last holds for any more
