import os
from unittest import mock

import pytest


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ):  # `seed_everything` leaves its seed there
        yield
