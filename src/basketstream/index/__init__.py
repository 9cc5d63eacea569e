"""The window's baskets as numbers, and which of them hold a given itemset."""
