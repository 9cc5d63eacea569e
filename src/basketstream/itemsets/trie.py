"""The itemsets that are frequent, or have been since the trie was built. Each has its exact count.

A node's children extend it by one item, and take numbered slots in the order that they became frequent.
Two siblings *join* into a candidate, which belongs to the later one; the earlier is its *partner*. So a
node's candidates are fixed when it is added, and the rarest sibling, being last, does the most joining.
"""

import secrets
from typing import NamedTuple

import numpy as np

from basketstream.itemsets.budget import Room
from basketstream.kernels.compiled import Array, Full, inlined, int64, kernel, resized, returns_view, uint64
from basketstream.kernels.hash_table import enter, home, probe, scramble
from basketstream.kernels.intrinsics import AHEAD, prefetch

ROOT = 0
NO_SLOT = 2**31 - 1  # later than every slot
LONGEST = 31  # a frequent itemset of k items has 2**k frequent subsets, so no longer one can be held

NODE = np.dtype(
    [
        ("slot", np.int32),
        ("first_counter", np.int32),  # this and the next two: see negative_border.py
        ("hash_mask", np.int32),
        ("overflows", np.int32),
        ("parent", np.int32),
        ("partner", np.int32),  # the slot of the sibling that its parent joined
        ("first_child", np.int32),  # where its children start in `children`, by slot
        ("child_count", np.int32),
    ]
)
CHILD = np.dtype([("node", np.int32), ("item", np.int32)])
CHILDREN_A_NODE = 4  # at most, since a list of children moves whenever it doubles
STATE = np.dtype(
    [
        *((name, np.int64) for name in ("nodes", "children", "counters")),  # how many are in use
        ("indexed", np.int64),  # the nodes that are in `table`
        ("linked", np.int64),  # the nodes that have their `subsets`
        ("max_length", np.int64),
        ("has_border", np.bool_),  # without one it cannot follow a slide
        ("seed", np.int64),
    ],
    align=True,
)


class Trie(NamedTuple):
    state: Array  # one STATE record
    min_counts: Array  # for each length: every itemset with this count is in the trie
    # for each node
    nodes: Array
    counts: Array
    keys: Array  # the sum of its items' random keys; `table` finds a node by it
    offsets: Array  # into the next two
    members: Array
    subsets: Array  # the node that lacks the member in the same place
    table: Array
    children: Array
    counters: Array  # of the negative border
    item_slot: Array  # each item's slot under the root, or NO_SLOT


def empty_trie(room: Room, items: int, max_length: int, min_counts: Array, *, has_border: bool) -> Trie:
    """Only the root. The links and the table are left out until it is known how large they must be."""
    state = np.zeros(1, STATE)
    state["nodes"] = state["linked"] = ROOT + 1
    state["has_border"] = has_border
    state["max_length"] = min(max_length, LONGEST + 1)
    state["seed"] = secrets.randbits(62)  # no result depends on it
    return Trie(
        state=state,
        min_counts=min_counts,
        nodes=resized(np.zeros(1, NODE), 1, room.nodes),
        counts=resized(np.zeros(1, np.int32), 1, room.nodes),
        keys=resized(np.zeros(1, np.int64), 1, room.nodes),
        offsets=resized(np.zeros(2, np.int32), 2, room.nodes + 1),
        members=np.empty(room.members, np.uint32),
        subsets=np.empty(0, np.uint32),
        table=np.empty(0, np.int32),
        children=np.empty(CHILDREN_A_NODE * room.nodes, CHILD),
        counters=np.empty(room.counters, np.int32),
        item_slot=np.full(items, NO_SLOT, np.int32),
    )


@returns_view
def members_of(trie: Trie, node: int) -> Array:
    return trie.members[trie.offsets[node] : trie.offsets[node + 1]]


@inlined
def length_of(trie: Trie, node: int) -> int:
    return int64(trie.offsets[node + 1] - trie.offsets[node])


@inlined
def min_count_of_joins(trie: Trie, node: int) -> int:
    return int64(trie.min_counts[length_of(trie, node) + 1])


@inlined
def item_key(trie: Trie, item: int) -> int:
    return scramble(item + trie.state[0].seed)


@inlined
def node_with(trie: Trie, key: int) -> int:
    """The indexed node with this key, or ABSENT."""
    return int64(trie.table[probe(trie.table, trie.keys, key)])


@inlined
def partner_item(trie: Trie, node: int, partner: int) -> int:
    """The item that a node gains by joining the sibling in slot `partner`."""
    return int64(trie.children[trie.nodes[trie.nodes[node].parent].first_child + partner].item)


@inlined
def child_of(trie: Trie, node: int, slot: int) -> int:
    return int64(trie.children[trie.nodes[node].first_child + slot].node)


@inlined
def add_node(trie: Trie, parent: int, partner: int, item: int, count: int) -> int:
    node: int = trie.state[0].nodes
    start, prefix = trie.offsets[node], members_of(trie, parent)
    if node == len(trie.nodes) or start + len(prefix) >= len(trie.members) or len(prefix) == LONGEST:
        raise Full
    trie.state[0].nodes += 1
    for i in range(len(prefix)):
        trie.members[start + i] = prefix[i]
    trie.members[start + len(prefix)] = item
    trie.offsets[node + 1] = start + len(prefix) + 1
    trie.counts[node] = count
    trie.keys[node] = trie.keys[parent] + item_key(trie, item)

    family, new = trie.nodes[parent], trie.nodes[node]
    new.slot, new.parent, new.partner, new.child_count = family.child_count, parent, partner, 0
    if new.slot & (new.slot - 1) == 0:  # the list of children doubles whenever it is full
        moved = trie.state[0].children
        trie.state[0].children += max(2 * new.slot, 1)
        for slot in range(new.slot):
            trie.children[moved + slot] = trie.children[family.first_child + slot]
        family.first_child = moved
    child = trie.children[family.first_child + new.slot]
    child.node, child.item = node, item
    family.child_count += 1
    return node


@kernel
def merge(trie: Trie, other: Trie) -> None:
    """Add the branches of another trie without a border, which began with the same single items."""
    shared = other.nodes[ROOT].child_count + 1
    shift = trie.state[0].nodes - shared
    for node in range(shared, other.state[0].nodes):
        record, item = other.nodes[node], int64(other.members[other.offsets[node + 1] - 1])
        parent = record.parent + shift * (record.parent >= shared)
        add_node(trie, parent, int64(record.partner), item, int64(other.counts[node]))


@inlined
def index_new_nodes(trie: Trie) -> None:
    state = trie.state[0]
    enter(trie.table, trie.keys, state.indexed, state.nodes)
    state.indexed = state.nodes


@kernel
def link_subsets(trie: Trie) -> int:
    """Link each new node to its subsets, which are frequent too and so are all there. Returns the nodes."""
    index_new_nodes(trie)
    state = trie.state[0]
    for node in range(state.linked, state.nodes):
        later = min(node + AHEAD, state.nodes - 1)
        for place in range(trie.offsets[later], trie.offsets[later + 1] - 1):
            prefetch(trie.table, home(trie.table, _key_without(trie, later, place)))
        last = trie.offsets[node + 1] - 1
        for place in range(trie.offsets[node], last):
            trie.subsets[uint64(place)] = node_with(trie, _key_without(trie, node, place))
        trie.subsets[last] = trie.nodes[node].parent
    state.linked = state.nodes
    return int64(state.nodes)


@inlined
def _key_without(trie: Trie, node: int, place: int) -> int:
    return int64(trie.keys[node] - item_key(trie, int64(trie.members[uint64(place)])))


@kernel
def count_members(offsets: Array, counts: Array, min_counts: Array, threshold: int) -> int:
    """Of the nodes that have this count, and that of their length."""
    members = 0
    for node in range(len(counts)):
        length = np.uint32(offsets[node + 1] - offsets[node])
        members += length * (counts[node] >= max(min_counts[length], threshold))
    return members


@kernel
def measure_nodes(starts: Array, nodes: Array, offsets: Array) -> int:
    """Write where each node's members would start if they lay end to end. Returns their total."""
    total = offsets[0] = 0
    for i in range(len(nodes)):
        total += starts[uint64(nodes[i] + 1)] - starts[uint64(nodes[i])]
        offsets[i + 1] = total
    return total


@kernel
def copy_members(starts: Array, members: Array, nodes: Array, numbers: Array, items: Array) -> None:
    """Write the nodes' members end to end, translated by `numbers`."""
    size = uint64(0)
    for node in nodes:
        for place in range(starts[uint64(node)], starts[uint64(node + 1)]):
            items[size] = numbers[members[uint64(place)]]
            size += uint64(1)


@kernel
def find_nodes(trie: Trie, offsets: Array, items: Array, found: Array) -> None:
    """The node of each of these itemsets, or ROOT for one that is not in the trie."""
    for i in range(len(found)):
        itemset = items[offsets[i] : offsets[i + 1]]
        key = 0
        for item in itemset:
            key += item_key(trie, int64(item))
        node = max(node_with(trie, key), ROOT)
        members, shared = members_of(trie, node), 0
        for member in members:
            for item in itemset:
                shared += member == item
        found[i] = node if shared == len(itemset) == len(members) else ROOT
