import os
import time
from contextlib import suppress

from deepshift.sweeping.journal import Journal


def test_a_lock_that_a_kill_left_empty_is_taken_over(tmp_path):
    journal, marker = Journal(tmp_path), tmp_path / ".deepshift-journal.lock"
    marker.touch()
    os.utime(marker, (0, 0))
    with journal.lock.acquire(timeout=5):
        assert marker.read_text()


def test_an_empty_lock_that_grows_old_during_the_wait_is_taken_over(tmp_path, monkeypatch):
    journal, marker = Journal(tmp_path), tmp_path / ".deepshift-journal.lock"
    marker.touch()
    waits = []

    def let_it_age(seconds):
        waits.append(seconds)
        with suppress(FileNotFoundError):
            os.utime(marker, (0, 0))

    monkeypatch.setattr(time, "sleep", let_it_age)
    with journal.lock.acquire(timeout=5):
        assert waits and marker.read_text()
