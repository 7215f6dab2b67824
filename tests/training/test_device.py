"""One function chooses the device. The GPUs here are pretended."""

import pytest
import torch

from deepshift import UserError
from deepshift.training import device, trainer
from deepshift.training.device import asked_device, chosen_device, matmul_precision, on_device


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)


@pytest.fixture
def working(two_gpus, monkeypatch):
    monkeypatch.setattr(device, "_working_gpu", lambda name: torch.device((name + ":0")[:6]))


@pytest.mark.parametrize(
    ("flag", "settings", "chosen", "placed"),
    [
        ("auto", {}, "cuda:0", ("cuda", [0])),
        ("cpu", {}, "cpu", ("cpu", 1)),
        ("cuda:1", {"accelerator": "gpu"}, "cuda:1", ("cuda", [1])),
        ("auto", {"accelerator": "cpu"}, "cpu", ("cpu", 1)),
        ("auto", {"devices": [1]}, "cuda:1", ("cuda", [1])),
        ("auto", {"devices": "1,0"}, "cuda:1", ("cuda", "1,0")),
        ("cpu", {"devices": 2}, "cpu", ("cpu", 2)),
    ],
)
def test_training_and_all_else_run_where_they_were_asked_to(
    working, flag, settings, chosen, placed
):
    with on_device(flag, settings):
        assert str(chosen_device()) == chosen
        settings = trainer.DEFAULTS | settings
        settings |= trainer._placed(settings)
    assert (settings["accelerator"], settings["devices"]) == placed
    assert asked_device() == "auto"


@pytest.mark.parametrize(
    ("flag", "settings", "message"),
    [
        ("gpu", {}, "takes auto, cpu, cuda or cuda:N"),
        ("cuda:2", {}, "Only cuda:0 to cuda:1"),
        ("cpu", {"accelerator": "gpu"}, "Drop one"),
        ("cuda:0", {"devices": [1]}, "Drop one"),
    ],
)
def test_an_impossible_request_is_refused(two_gpus, flag, settings, message):
    with pytest.raises(UserError, match=message):
        asked_device(flag, settings)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this GPU works")
def test_a_gpu_that_is_listed_but_does_not_work_names_the_remedy(two_gpus):
    with pytest.raises(UserError, match=r"(?s)cannot be used.*--device cpu"):
        chosen_device()
    with on_device("cpu"):
        assert chosen_device().type == "cpu"


@pytest.mark.parametrize("own", ["tf32", "ieee"])
def test_a_precision_set_the_newer_way_comes_back(request, own):
    matmul = torch.backends.cuda.matmul
    request.addfinalizer(lambda: setattr(matmul, "fp32_precision", "none"))
    matmul.fp32_precision = own
    with matmul_precision("high"):
        assert (torch.get_float32_matmul_precision(), matmul.fp32_precision) == ("high", "tf32")
    assert matmul.fp32_precision == own
