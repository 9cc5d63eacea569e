import threading
import weakref
from math import inf

import numpy as np
import pytest

from basketstream.kernels.cores import side_by_side


@pytest.mark.parametrize("failing", [{"caller"}, {"helper"}, {"caller", "helper"}])
def test_a_failed_jobs_arrays_are_freed_without_the_collector(failing, no_collector):
    both_at_work, caller, arrays = threading.Barrier(2, timeout=60), threading.current_thread(), []

    def job():
        array = np.zeros(10)
        arrays.append(weakref.ref(array))
        both_at_work.wait()
        if ("caller" if threading.current_thread() is caller else "helper") in failing:
            raise LookupError

    try:
        side_by_side(inf, [job, job])
    except LookupError:
        assert len(arrays) == 2
    else:
        pytest.fail("the error was lost")
    assert [array() for array in arrays] == [None, None]
