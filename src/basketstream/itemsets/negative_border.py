"""The negative border: the candidates that are not frequent, each with its count or an upper bound on it.

A node has one counter for each of its partners, at `first_counter + partner`. But most candidates are far too
rare to deserve one, so a node with many rare partners hashes them into a few *buckets*, at
`first_counter + (partner & hash_mask)`. A bucket holds the sum of their counts (the hash filter of Park, Chen
and Yu). A candidate that comes near the threshold is taken out of the sum, and gets an *entry* of its own,
chained to the bucket.

In place of a count, a counter may hold a *link*. A candidate's own counter links to its node, once it has
become frequent. A bucket links to its first entry. Links are the negative values, so that counting reads just
one number for each candidate: that read is what it waits for.
"""

from basketstream.itemsets.trie import Trie, min_count_of_joins
from basketstream.itemsets.workspace import Workspace
from basketstream.kernels.compiled import Array, Full, inlined, int64, uint64

UNHASHED = -1  # the mask that leaves a partner as it is
PARTNER, OWN, REST = range(3)  # an entry: whose it is, its own counter, and the rest of the bucket
# A new bucket's sum is at most the threshold divided by this. A greater sum varies less, so it can be closer.
SPREAD, SPREAD_OF_HIGH_COUNTS, HIGH_COUNT = 8, 4, 128
ALL_PARTNERS = -1  # proposed in place of one partner: the node's joins are best counted afresh


@inlined
def link_to(target: int) -> int:
    return ~target


@inlined
def is_link(value: int) -> bool:
    return value < 0


@inlined
def target_of(link: int) -> int:
    return ~link


@inlined
def counter_of(trie: Trie, node: int, partner: int) -> tuple[int, bool]:
    """The counter of a candidate, and whether it is the candidate's own."""
    record = trie.nodes[node]
    counter = int64(record.first_counter) + (partner & record.hash_mask)
    return (counter, True) if record.hash_mask == UNHASHED else search_bucket(trie.counters, counter, partner)


@inlined
def search_bucket(counters: Array, bucket: int, partner: int) -> tuple[int, bool]:
    while is_link(counters[uint64(bucket)]):
        entry = target_of(counters[uint64(bucket)])
        if counters[uint64(entry + PARTNER)] == partner:
            return entry + OWN, True
        bucket = entry + REST
    return bucket, False


@inlined
def add_entry(trie: Trie, bucket: int, partner: int, count: int) -> int:
    """Give a candidate a counter of its own, and return it. Its count must not be in the bucket."""
    counters, entry = trie.counters, _claim_counters(trie, int64(REST + 1))
    counters[entry + PARTNER], counters[entry + OWN], counters[entry + REST] = (
        partner,
        count,
        counters[bucket],
    )
    counters[bucket] = link_to(entry)
    return entry + OWN


@inlined
def write_counters(trie: Trie, node: int, partners: Array, tally: Array) -> None:
    """Give a node new counters, from the count in `tally` of each partner that occurs with it."""
    min_count, record, counters = min_count_of_joins(trie, node), trie.nodes[node], trie.counters
    load = 0
    for partner in partners:
        load += min(tally[partner], min_count)
    buckets, spread = 16, SPREAD if min_count < HIGH_COUNT else SPREAD_OF_HIGH_COUNTS
    while buckets * max(min_count - 1, 1) < spread * load:
        buckets *= 2
    size, mask = (int64(record.slot), UNHASHED) if record.slot <= 2 * buckets else (buckets, buckets - 1)
    first = _claim_counters(trie, size)
    record.first_counter, record.hash_mask, record.overflows = first, mask, 0
    for counter in range(first, first + size):
        counters[uint64(counter)] = 0
    for partner in partners:
        counter, is_own = first + (int64(partner) & mask), mask == UNHASHED
        if not is_own:
            counter, is_own = search_bucket(counters, counter, int64(partner))
        if is_own or counters[counter] + tally[partner] < min_count - min_count // 4:
            counters[counter] += tally[partner]
        else:
            add_entry(trie, counter, int64(partner), int64(tally[partner]))


@inlined
def link_to_node(trie: Trie, child: int) -> None:
    """Make the counter of a candidate that has become frequent link to its node."""
    partner = int64(trie.nodes[child].partner)
    counter, is_own = counter_of(trie, int64(trie.nodes[child].parent), partner)
    if not is_own:
        trie.counters[counter] -= trie.counts[child]
        counter = add_entry(trie, counter, partner, int64(trie.counts[child]))
    trie.counters[counter] = link_to(child)


@inlined
def propose(work: Workspace, node: int, partner: int) -> None:
    """List a candidate that may be frequent: a node and its partner, or ROOT and an item."""
    size = work.to_promote_size[0]
    if size == len(work.to_promote):
        raise Full
    work.to_promote[size, 0], work.to_promote[size, 1] = node, partner
    work.to_promote_size[0] += 1


@inlined
def report_overflow(trie: Trie, work: Workspace, node: int, partner: int) -> None:
    """This candidate's bucket has reached the threshold. When that is common, the node needs more buckets."""
    record = trie.nodes[node]
    record.overflows += 1
    patience = 8 + record.hash_mask // 16
    if record.overflows <= patience:
        propose(work, node, partner if record.overflows < patience else ALL_PARTNERS)


@inlined
def _claim_counters(trie: Trie, size: int) -> int:
    state = trie.state[0]
    first: int = state.counters
    if first + size + 2 * state.children > len(trie.counters):  # the children share the counters' budget
        raise Full
    state.counters += size
    return first
