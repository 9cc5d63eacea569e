"""What the mining benchmarks run on."""

import json
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.chain import Chain
from benchmarks.datasets import journey_baskets, online_retail_baskets, public_baskets

CONFIDENCE, MAX_LENGTH = 0.3, 4


class Workload(NamedTuple):
    data: str
    load: Callable[[], list | None]
    window: int
    min_count: int

    @property
    def name(self):
        return f"{self.data}, {self.window:,}, {self.min_count:,}"

    @property
    def options(self):
        return {"min_count": self.min_count, "min_confidence": CONFIDENCE, "max_length": MAX_LENGTH}

    def rows(self):
        """Lists of strings as a parser gives them: every item is an object of its own."""
        rows = self.load()
        return rows and [json.loads(json.dumps(row)) for row in rows]


WORKLOADS = [
    Workload("retail", lambda: public_baskets("retail.dat"), 50_000, 50),
    Workload("retail", lambda: public_baskets("retail.dat"), 50_000, 10),
    Workload("Complete Journey", journey_baskets, 100_000, 50),
    Workload("Complete Journey", journey_baskets, 100_000, 10),
    Workload("Complete Journey by type", lambda: journey_baskets("product_type"), 100_000, 50),
    Workload("T10I4D100K", lambda: public_baskets("T10I4D100K.dat"), 50_000, 25),
    Workload("mushroom", lambda: public_baskets("mushroom.dat"), 5_000, 250),
    Workload("Online Retail", online_retail_baskets, 10_000, 100),
    Workload("Online Retail", online_retail_baskets, 10_000, 60),
    Workload("wholesale", lambda: Chain(4_000, mean_size=29, spread=1.2).rows(40_000), 20_000, 100),
]
