"""Incremental Apriori: from the window's baskets to its frequent itemsets and their rules.

store        the baskets, and which of them hold a given itemset
trie         the frequent itemsets
border       counts, or upper bounds, of the candidates that are not frequent
counting     adds arriving baskets and subtracts leaving ones
candidates   Apriori's join and prune, for the candidates that may have become frequent
expansion    counts the joins of a newly frequent itemset
frequent     runs those steps for each window
derivation   the rules that have become confident
filters      which of the confident rules are wanted
negative     X → not y
"""
