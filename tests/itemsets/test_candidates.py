import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.columns.log import BasketLog
from basketstream.index.basket_index import BasketIndex
from basketstream.itemsets.budget import Budget, Lengths
from basketstream.itemsets.candidates import join, prune
from basketstream.itemsets.frequent import FrequentItemsets
from basketstream.kernels.compiled import int64, kernel


def join_and_prune(trie, node, partner, itemset):
    return prune(trie, join(trie, int64(node), int64(partner), itemset))


def test_the_join_and_prune_of_agrawal_and_srikant():
    # Shorter baskets make 1 the rarest and 5 the most frequent, so that the trie's order is the paper's.
    rows = ["123", "124", "134", "135", "234", *["14"] * 2, *["15"] * 4]
    rows += [item for item in "2345" for _ in range(10 * int(item))]
    lists = ItemLists.of(rows)
    index = BasketIndex(log := BasketLog(lists), ())
    index.add(log.append(lists))
    frequent = FrequentItemsets(index, 1, Lengths(3), Budget.of(2**30), follows=True)

    compiled, itemset, joins = kernel(join_and_prune), np.zeros(4, np.uint32), {}
    for node in np.flatnonzero(frequent.members.lengths == 3):
        for partner in range(frequent.trie.nodes[node]["slot"]):
            pruned = compiled(frequent.trie, node, partner, itemset)
            (items,) = index.named(ItemLists(np.array([0, 4]), itemset, ())).to_tuples()
            joins["".join(sorted(items))] = "pruned" if pruned else "candidate"

    assert joins == {"1234": "candidate", "1345": "pruned"}
