"""Short versions of the runs that `make trials` does in full."""

from tests.trials import kills
from tests.trials.journey import check_journey
from tests.trials.starts import check_starts
from tests.trials.turnover import check_turnovers


def test_complete_journey_equals_a_fresh_mine_and_replay_at_every_window(broker):
    _, windows, changes = check_journey(broker, days=32)
    assert windows == 33 and changes > 1000


def test_memory_and_state_stay_flat_as_the_window_turns_over(broker):
    check_turnovers(broker, turnovers=15, size=600)


def test_it_starts_on_new_topics_and_on_old_ones(broker):
    assert check_starts(broker, 2)[1] == []


def test_a_reader_sees_only_exact_windows_while_the_daemon_is_killed(broker):
    tables, answers = kills.run(broker, kills=1)
    assert answers > tables > kills.SLIDES_A_LIFE
