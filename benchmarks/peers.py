"""Other miners. Each gets its best form of input before the timer starts, and its best of several runs."""

import multiprocessing
import resource
import time
import warnings
from contextlib import suppress

import numpy as np
from xxhash import xxh3_64_intdigest

from basketstream.columns.items import ItemLists
from benchmarks.workloads import CONFIDENCE, MAX_LENGTH

PATIENCE, MEMORY = 30, 12 * 2**30  # seconds and bytes, for one peer on one window


def digest(rules, baskets):
    """Of (antecedent, consequent, count) triples, in any order.

    pyfim leaves out rules whose items are in every basket, so those are left out for all.
    """
    lines = (f"{sorted(left)} {right} {count}" for left, right, count in rules if count < baskets)
    return sum(map(xxh3_64_intdigest, map(str.encode, lines)))


def pyfim(lists, min_count):
    import fim

    numbers = list(range(len(lists.names)))
    rows = ItemLists(lists.offsets, lists.items, numbers).to_tuples()
    settings = {"target": "r", "supp": -min_count, "conf": 100 * CONFIDENCE, "zmin": 2, "zmax": MAX_LENGTH}

    def read(rules):
        return (([lists.names[item] for item in left], lists.names[right], n) for right, left, n in rules)

    return lambda: fim.eclat(rows, mode="o", **settings), read


def rusket(lists, min_count):
    import rusket

    matrix = _one_hot(lists)

    def mine():
        # Its FP-growth, which is quicker than its Eclat on these data.
        found = rusket.fpgrowth(
            matrix, (min_count - 0.5) / len(lists), max_len=MAX_LENGTH, column_names=lists.names
        )
        return rusket.association_rules(found, len(lists), **_RULES)

    return mine, lambda frame: _read_frame(frame, len(lists))


def mlxtend(lists, min_count):
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth

    matrix = _one_hot(lists)
    frequent = np.flatnonzero(matrix.sum(axis=0) >= min_count)
    frame = pd.DataFrame(matrix[:, frequent].toarray(), columns=[lists.names[item] for item in frequent])

    def mine():
        found = fpgrowth(frame, (min_count - 0.5) / len(lists), use_colnames=True, max_len=MAX_LENGTH)
        return association_rules(found, len(lists), **_RULES)

    return mine, lambda frame: _read_frame(frame, len(lists))


PEERS = {peer.__name__: peer for peer in (pyfim, rusket, mlxtend)}
# These two compare rounded floats, and cannot be told to make only one-item consequents.
_RULES = {"min_threshold": CONFIDENCE - 1e-9, "return_metrics": ["support", "confidence"]}


def remine(peer, rows, min_count):
    """(seconds, digest of the rules), or None if the peer needs more time or memory than it is given."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        arguments = peer, ItemLists.of(rows), min_count
        with suppress(multiprocessing.TimeoutError, MemoryError):
            seconds = pool.apply_async(_time, arguments).get(PATIENCE)
            return seconds, pool.apply(_last_digest)
    return None


_last = None


def _time(peer, lists, min_count):
    global _last
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    warnings.simplefilter("ignore")
    mine, read = PEERS[peer](lists, min_count)
    times = []
    while len(times) < 5 and sum(times) < PATIENCE / 6:
        _last = None
        start = time.perf_counter()
        result = mine()
        times.append(time.perf_counter() - start)
        _last, result = (read(result), len(lists)), None
    return min(times)


def _last_digest():
    return digest(*_last)


def _one_hot(lists):
    from scipy.sparse import csr_matrix

    matrix = csr_matrix((np.ones(len(lists.items), bool), lists.items, lists.offsets))
    matrix.sum_duplicates()
    return matrix


def _read_frame(frame, baskets):
    rows = zip(frame["antecedents"], frame["consequents"], frame["support"], strict=True)
    return ((left, *right, round(share * baskets)) for left, right, share in rows if len(right) == 1)
