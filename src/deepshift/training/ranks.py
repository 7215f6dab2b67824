"""Under DDP every rank runs the whole command. The ranks train together, and the first goes on."""

from collections.abc import Mapping
from typing import Any

import torch.distributed as distributed
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy

from deepshift.errors import UserError
from deepshift.training.trainer import make_trainer

_others_have_left = False


def is_first_rank(settings: Mapping[str, Any]) -> bool:
    trainer = make_trainer(settings, [])
    strategy = trainer.strategy
    if isinstance(strategy, SingleDeviceStrategy):
        return True
    if not isinstance(strategy, DDPStrategy) or strategy._start_method != "popen":
        raise UserError(
            "Several devices need `strategy: ddp`, from a script or the command line. "
            "In a notebook, use one device."
        )
    if _others_have_left and trainer.world_size > 1:
        raise UserError("A process can run one fit on several devices. Start another for the next.")
    return trainer.is_global_zero


def leave_ranks() -> None:
    """Close the process group, if training opened one."""
    global _others_have_left
    if distributed.is_available() and distributed.is_initialized():
        _others_have_left = distributed.get_world_size() > 1
        distributed.barrier()
        distributed.destroy_process_group()
