"""Benchmarks and long acceptance runs. Each module is one command."""
