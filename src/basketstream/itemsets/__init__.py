"""The frequent itemsets and their negative border, kept up to date as the window slides."""
