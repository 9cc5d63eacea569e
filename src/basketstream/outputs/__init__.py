"""What a closed window gives out, and its bytes."""
