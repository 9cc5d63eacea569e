"""Each model's index over the window's baskets: which rows are its own, and which hold a given itemset."""
