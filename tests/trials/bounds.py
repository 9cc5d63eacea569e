"""The kernels' tests once more, with every index checked. Kernels are compiled without such checks."""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

TESTS = ["tests/index", "tests/itemsets", "tests/rules", "tests/models", "tests/related", "tests/news"]

if __name__ == "__main__":
    with TemporaryDirectory() as cache:  # Numba's cache does not tell checked kernels from others
        checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": cache}
        sys.exit(subprocess.run([sys.executable, "-m", "pytest", "-q", *TESTS], env=checked).returncode)
