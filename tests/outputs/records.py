from basketstream.outputs import encoding


def records_of(update):
    """The key and value of each change."""
    return (pair for keys, values in encoding.records(update) for pair in zip(keys, values, strict=True))
