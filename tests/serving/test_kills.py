from tests.serving import kills


def test_a_reader_sees_only_exact_windows_while_the_daemon_is_killed(broker):
    tables, answers = kills.run(broker, kills=1)
    assert answers > tables > kills.SLIDES_A_LIFE
