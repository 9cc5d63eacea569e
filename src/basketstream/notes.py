"""What a user should know beside a result: how a file was read, which threshold was chosen.

The command line prints every note. Python prints the warnings, and the rest where logging is set up.
"""

import logging

notes = logging.getLogger("basketstream.notes")
