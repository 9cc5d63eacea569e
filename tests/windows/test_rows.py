import numpy as np
import pytest

from basketstream.columns.items import Vocabulary
from basketstream.windows.rows import FACTS, RowLog, Rows


@pytest.mark.parametrize(("field", "value"), [("slide", 2**32), ("slide", -1), ("segment", 256), ("key", 1)])
def test_a_brief_log_widens_for_a_fact_that_does_not_fit(field, value):
    log, facts = RowLog(vocabulary := Vocabulary(), brief=True), np.zeros(3, FACTS)
    facts["slide"], facts["segment"] = 2**32 - 1, 255
    facts[field][1] = value
    for row in range(3):
        log.append(Rows(vocabulary.encode(["ab"]), facts[row : row + 1]))
    assert log.read(0, 3).facts.tolist() == facts.tolist()
