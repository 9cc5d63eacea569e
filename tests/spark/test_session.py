"""One test, so that only one of pytest's workers starts Spark. `tests/trials/spark.py` goes much further."""

import os
import shutil

import pytest

from tests.spark import cases
from tests.spark.cluster import cluster


@pytest.mark.skipif(not shutil.which("java") and not os.environ.get("CI"), reason="Spark needs Java")
def test_each_stores_rules_come_from_till_lines_as_in_one_process():
    with cluster(executors=0) as session:
        cases.check_stores(session, seed=1, partitions=2)
