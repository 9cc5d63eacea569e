"""The rules of the frequent itemsets, and how they differ from what was published."""
