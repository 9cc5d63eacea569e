from basketstream.daemon.end_offsets import EndOffsets, reachable_since

SECOND = 10**6


def test_a_gap_between_answers_breaks_contact_but_answers_that_are_all_slow_do_not():
    def since(now, took=0, leader=1):
        last = EndOffsets(100 * SECOND, {}, {0: 1}, "id", reachable_since=0, took=took * SECOND)
        return reachable_since(last, {0: leader}, now * SECOND) // SECOND

    assert (since(101), since(110), since(109, took=4)) == (0, 110, 0)
    assert since(110, leader=2) == 160  # producers may still be waiting for the old leader
