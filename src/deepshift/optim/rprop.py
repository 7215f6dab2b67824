"""Rprop (Riedmiller and Braun, 1993). It treats each weight alone, so members stay apart."""

import torch
from torch import Tensor

from deepshift.optim.lbfgsb import Closure

FIRST_STEP, GROWTH, DECAY, STEPS = 0.07, 1.2, 0.5, (1e-6, 50.0)  # MATLAB's trainrp


def rprop(weights: Tensor, closure: Closure, iterations: int) -> None:
    """As torch.optim.Rprop, which spends a second importing torch's compiler."""
    step, previous = torch.full_like(weights, FIRST_STEP), torch.zeros_like(weights)
    for _ in range(iterations):
        closure()
        assert weights.grad is not None
        turn = (signs := weights.grad.sign()) * previous
        step.mul_(torch.where(turn > 0, GROWTH, torch.where(turn < 0, DECAY, 1))).clamp_(*STEPS)
        previous = signs.masked_fill_(turn < 0, 0)
        weights.addcmul_(previous, step, value=-1)
