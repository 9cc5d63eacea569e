"""A model is one window of baskets with its rules: followed as it slides, or mined once."""
