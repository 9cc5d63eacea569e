"""Incremental Apriori: from the window's baskets to its frequent itemsets and their rules.

encoder      numbers Python's lists of names, which `objects` reads in place
store        the baskets, on `shelves`, and which of them hold a given itemset
trie         the frequent itemsets
border       counts, or upper bounds, of the candidates that are not frequent
counting     adds arriving baskets and subtracts leaving ones
candidates   Apriori's join and prune, for the candidates that may have become frequent
expansion    counts the joins of a newly frequent itemset
frequent     runs those steps for each window, within the `budget`
derivation   the rules that have become confident
filters      which of the confident rules are wanted
negative     X → not y
popular      the most bought items

The kernels stand on `compiled`, `intrinsics`, `table`, `workspace` and `cores`.
"""
