"""The one place that decides where torch work runs.

A command opens `on_device` once. Whatever computes inside asks `chosen_device`, so no model has
the device among its settings, and no stored run names one.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

import torch

from deepshift.errors import UserError

_asked: ContextVar[str] = ContextVar("device", default="auto")


class UnusableDevice(UserError):
    """The fault is the machine's, and not that of the work which met it."""


@contextmanager
def on_device(device: str, trainer: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Ask for auto, cpu, cuda or cuda:N. `auto` leaves it to `trainer`, or to an outer request."""
    token = _asked.set(asked_device(device, trainer))
    try:
        yield
    finally:
        _asked.reset(token)


def asked_device(device: str = "auto", trainer: Mapping[str, Any] | None = None) -> str:
    """The request, checked. A new thread or process needs it for its own `on_device`."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device := str(device)):
        raise UserError(f'--device takes auto, cpu, cuda or cuda:N, not "{device}".')
    implied = _implied_by(trainer or {})
    named = sorted({device, implied} - {"auto"})  # cuda sorts before cuda:N, which says more
    if len(named) == 2 and named[0] != "cuda":
        raise UserError(f"--device is {device}, but the trainer settings say {implied}. Drop one.")
    outer = _asked.get()
    name = named[-1] if named and not outer.startswith(named[-1]) else outer
    if name.startswith("cuda"):
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        if int(name.partition(":")[2] or 0) >= count:
            have = f"Only cuda:0 to cuda:{count - 1} are" if count else "There is no CUDA device"
            raise UserError(f"{have} here, so {name} cannot be used. Use --device cpu.")
    return name


def chosen_device(device: str = "auto") -> torch.device:
    """The device to compute on: the one asked for, or else a GPU if there is one."""
    name = asked_device(device)
    if name == "auto":  # never Apple's GPUs, which lack the metrics' float64
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device("cpu") if name == "cpu" else _working_gpu(name)


@cache
def _working_gpu(name: str) -> torch.device:
    """A GPU can be listed and yet be full, taken, or too old for this build of torch."""
    try:
        ones = torch.ones(2, 2, device=name)
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:  # the second, from a build without CUDA
        cause = str(error).partition("\n")[0]
        raise UnusableDevice(
            f"The GPU {name} cannot be used: {cause}\nUse --device cpu."
        ) from error
    return ones.device


@contextmanager
def matmul_precision(precision: str) -> Iterator[None]:
    """Afterwards the caller has its own back, whichever of torch's two interfaces it used.

    Inside, both agree: Lightning asks by the older one, which raises an error if they do not.
    """
    libraries: list[Any] = [torch.backends.cuda, torch.backends.mkldnn]
    backends = [library.matmul for library in libraries]
    newer, older = [backend.fp32_precision for backend in backends], "highest"
    with suppress(RuntimeError):
        older = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision(precision)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(older)
        for backend, own in zip(backends, newer, strict=True):
            backend.fp32_precision = own


def spoils_the_gpu(error: Exception) -> bool:
    """After these, all CUDA work in the process may fail. Running out of memory is not one."""
    return bool(re.search("CUDA error|cuDNN error|graph capture", str(error)))


def is_list(devices: Any) -> bool:
    """Whether Lightning takes `devices` for the GPUs' numbers, and not for their count."""
    return isinstance(devices, list | tuple) or "," in str(devices)


def _implied_by(trainer: Mapping[str, Any]) -> str:
    """Lightning's `accelerator` and `devices` as a device. Of a list of GPUs, the first."""
    accelerator, devices = trainer.get("accelerator", "auto"), trainer.get("devices", 1)
    if accelerator == "cpu":
        return "cpu"
    if is_list(devices):
        return f"cuda:{''.join(re.findall(r'[0-9]+', str(devices))[:1])}".removesuffix(":")
    return "cuda" if accelerator in ("cuda", "gpu") else "auto"
