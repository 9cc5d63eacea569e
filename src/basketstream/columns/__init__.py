"""The values that every stage passes on: lists of items, and rules with their measures, held as arrays."""
