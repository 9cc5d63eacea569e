"""Which baskets are in the window: slides, expiry, and receipts that are resent, corrected or voided."""
