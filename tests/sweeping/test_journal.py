import os

from deepshift.sweeping.journal import Journal


def test_a_lock_that_a_kill_left_empty_is_taken_over(tmp_path):
    journal, marker = Journal(tmp_path), tmp_path / ".deepshift-journal.lock"
    marker.touch()
    os.utime(marker, (0, 0))
    with journal.lock.acquire(timeout=5):
        assert marker.read_text()
