"""A caller's own loss, which is a function or a module of quantiles and targets."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from torch import Tensor, nn

from deepshift.errors import UserError
from deepshift.training.architectures import named
from deepshift.training.recipe import LOSSES
from deepshift.training.windows import Batch

LossFunction = Callable[[Tensor, Tensor], Any]  # with Tensor, LightningCLI wants it annotated so


def as_function(loss: Any) -> LossFunction | None:
    """None for a built-in loss, and for a stored run's that is not known here."""
    if callable(loss):
        return loss
    found = None if loss in LOSSES else named(loss)
    return deepcopy(found) if isinstance(found, nn.Module) else found  # it may have weights


def each_loss(loss: LossFunction, quantiles: Tensor, batch: Batch) -> Tensor:
    """The loss of each target: [member, lead, window]."""
    # A gradient of NaN, from a target that only stands in, must not reach the weights.
    each = loss(quantiles.where(batch.observed[..., None], quantiles.detach()), batch.target)
    if (shape := tuple(getattr(each, "shape", ()))) != batch.target.shape:
        raise UserError(
            f"The loss must give a value for each target, here {tuple(batch.target.shape)}, "
            f"not {shape}. Leave the mean to deepshift."
        )
    return each
