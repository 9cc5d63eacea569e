"""What compiled code stands on: how it is compiled, machine instructions, a hash table, a second core."""
