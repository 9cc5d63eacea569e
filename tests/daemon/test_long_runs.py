"""Short versions of the runs that `make trials` does in full."""

from tests.daemon.journey import check_journey
from tests.daemon.starts import check_starts
from tests.daemon.turnover import check_turnovers


def test_complete_journey_equals_a_fresh_mine_and_replay_at_every_window(broker):
    _, windows, changes = check_journey(broker, days=32)
    assert windows == 33 and changes > 1000


def test_memory_and_state_stay_flat_as_the_window_turns_over(broker):
    check_turnovers(broker, turnovers=15, size=600)


def test_it_starts_on_new_topics_and_on_old_ones(broker):
    assert check_starts(broker, 2)[1] == []
