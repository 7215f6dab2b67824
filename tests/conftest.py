from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared")
    return folder


@pytest.fixture
def on_cpu():
    """Keep commands off any GPU, to compare them with a CPU's results."""
    from deepshift.training.device import on_device  # most tests need no torch

    with on_device("cpu"):
        yield
