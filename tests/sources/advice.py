"""Follows a refusal's advice as a user would."""

import re
import shlex
from collections import defaultdict


def offers(message):
    """Each line of flags in the message, as options, with the baskets that are shown for it."""
    for flags, shown in re.findall(r"^  (--.*)\n {6}(.*)", str(message), re.MULTILINE):
        words, options = shlex.split(flags), defaultdict(list)
        for flag, value in zip(words[::2], words[1::2], strict=True):
            options[flag[2:].replace("-", "_")].append(value)
        baskets = [
            sorted(set(filter(None, items.split(" | "))))
            for items in re.findall(r"\{(.*?)\}(?= \{|$)", shown)
        ]
        yield {name: values if len(values) > 1 else values[0] for name, values in options.items()}, baskets
