"""Failures that a user can mend. Each message names the cause, the place and the way forward."""


class BasketstreamError(Exception):
    """The work could not be done. The command line exits with 1."""


class OptionError(BasketstreamError, ValueError):
    """The call was wrong. The command line exits with 2."""


class InputError(BasketstreamError, ValueError):
    """The baskets could not be read."""


class OverBudgetError(BasketstreamError):
    """The itemsets and rules would not fit in `memory_budget`."""
