"""Exact association rules over live baskets."""
