"""All that reaches past kafka-python's public interface. docs/architecture.md gives the reason for each part.

It is written against one release, and tests/broker/test_internals.py fails when what it leans on changes.
"""
