"""A Lightning Trainer set up for members, and without the chatter."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import lightning as L
import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import (
    Checkpoint,
    DeviceStatsMonitor,
    LearningRateMonitor,
    ProgressBar,
)
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment

from deepshift.errors import UserError
from deepshift.settings import as_list
from deepshift.training.device import asked_device, chosen_device, is_list, matmul_precision
from deepshift.training.parts import instantiated
from deepshift.training.refusals import check_settings

LOGGERS = ("lightning.pytorch", "lightning.fabric", "pytorch_lightning", "lightning_fabric")
NEED_A_LOGGER = (LearningRateMonitor, DeviceStatsMonitor)
DEFAULTS = {
    "devices": 1,
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "use_distributed_sampler": False,
    "default_root_dir": "runs",  # under SLURM, Lightning resumes any hpc_ckpt_* that it finds here
}


def make_trainer(settings: Mapping[str, Any], callbacks: list[L.Callback]) -> L.Trainer:
    """From a user's settings, with a command's own `callbacks` before the user's."""
    check_settings(settings)
    settings = {name: instantiated(value) for name, value in settings.items()}
    own = as_list(settings.get("callbacks"))
    callbacks = [_PromptExit(), *callbacks, *own]
    settings = {**DEFAULTS, **settings, "callbacks": callbacks}
    if any(isinstance(each, NEED_A_LOGGER) for each in own):
        settings["logger"] = settings["logger"] or True
    settings["enable_progress_bar"] = any(isinstance(each, ProgressBar) for each in own)
    settings["enable_checkpointing"] = any(isinstance(each, Checkpoint) for each in callbacks)
    try:
        with quietly():
            if SLURMEnvironment.detect() and not settings.get("plugins"):
                settings["plugins"] = [_slurm_environment(settings)]
            return L.Trainer(**settings | _placed(settings))
    except (MisconfigurationException, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"In the trainer settings: {error}") from error


def _placed(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The accelerator and devices that stand for the device asked for."""
    if settings.get("accelerator", "auto") not in ("auto", "cpu", "cuda", "gpu"):
        return {}
    asked, devices = asked_device(trainer=settings), settings["devices"]
    if str(devices) == "1":
        device = chosen_device(asked)
        return {
            "accelerator": device.type,
            "devices": 1 if device.index is None else [device.index],
        }
    if ":" in asked and not is_list(devices):
        raise UserError(f"--device {asked} is one GPU. List several as --trainer.devices [1,2].")
    return {"accelerator": "cuda" if asked != "cpu" and torch.cuda.is_available() else "cpu"}


def _slurm_environment(settings: Mapping[str, Any]) -> Any:
    """The batch script owns requeueing. A task that trains alone is no rank of the job's others."""
    devices, nodes = settings["devices"], settings.get("num_nodes", 1)
    if (str(devices) == "1" or (isinstance(devices, list) and len(devices) == 1)) and nodes == 1:
        return LightningEnvironment()
    environment = SLURMEnvironment(auto_requeue=False)
    if environment.world_size() == 1:  # one task with several GPUs starts the other ranks itself
        return LightningEnvironment()
    if str(devices).isdigit():
        environment.validate_settings(int(devices), nodes)
    return environment


class _PromptExit(L.Callback):
    """Lets SIGTERM end the process as it would outside a fit; the last epoch is saved already.

    Lightning would exit with status 0, and under DDP its handler can wait for other ranks for ever.
    """

    def __init__(self) -> None:
        self.usual = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        def leave(*_: Any) -> None:
            if trainer.strategy.launcher:
                trainer.strategy.launcher.kill(signal.SIGTERM)
            signal.signal(signal.SIGTERM, self.usual)
            signal.raise_signal(signal.SIGTERM)

        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, leave)
            if trainer.received_sigterm:
                leave()


@contextmanager
def quietly() -> Iterator[None]:
    """Hide Lightning's advice, which is about loaders and loggers that are not in use here."""
    logs = [logging.getLogger(name) for name in LOGGERS]
    levels = [log.level for log in logs]
    try:
        for log in logs:
            log.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning|pytorch_lightning")
            warnings.filterwarnings("ignore", "RNN module weights are not part")
            yield
    finally:
        for log, level in zip(logs, levels, strict=True):
            log.setLevel(level)


@contextmanager
def training_state(device: torch.device) -> Iterator[None]:
    """TF32 products on CUDA; afterwards the caller has its own precision and random state back."""
    cuda = [device] if device.type == "cuda" else []
    try:
        with (
            matmul_precision("high") if cuda else nullcontext(),
            torch.random.fork_rng(cuda),
            quietly(),
        ):
            yield
    except SystemExit as error:  # Lightning's answer to Ctrl-C, which would end a notebook too
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
