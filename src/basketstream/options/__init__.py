"""Every option, defined once: the same field serves flags, variables, TOML and Python."""
