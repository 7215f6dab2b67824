"""Levenberg-Marquardt (Hagan and Menhaj, 1994), with its own damping for each member."""

from collections.abc import Callable

import torch
from torch import Tensor

# The defaults of MATLAB's trainlm.
FIRST_DAMPING, FACTOR, MOST_DAMPING, LEAST_GRADIENT = 1e-3, 10.0, 1e10, 1e-7
STALLED = 1e-4  # a fit ends when a step takes less than this share off its sum of squares

OfMembers = Callable[[Tensor, Tensor], Tensor]  # takes some members' weights, and their numbers


def levenberg_marquardt(
    residuals: OfMembers, jacobian: OfMembers, start: Tensor, iterations: int
) -> Tensor:
    """Minimise each member's sum of squares. Members that have stopped cost nothing more.

    start: [member, weight]; residuals: [member, residual]; jacobian: [member, weight, residual].
    """
    weights, running = start.clone(), torch.arange(len(start), device=start.device)
    damping = start.new_full([len(start)], FIRST_DAMPING)
    errors = residuals(weights, running)
    for _ in range(iterations):
        slopes = jacobian(weights[running], running)
        curvature, gradient = _lower_gram(slopes), slopes @ errors[running, :, None]
        before = errors[running].square().sum(1)
        trying = (gradient.norm(dim=(1, 2)) > LEAST_GRADIENT).nonzero()[:, 0]  # places in `running`
        while len(trying):
            members = running[trying]
            damped = curvature.index_select(0, trying)
            step, solvable = _damped_step(damped, gradient[trying], damping[members])
            trial = weights[members] - step
            new = residuals(trial, members)
            better = solvable & (new.square().sum(1) < before[trying])
            weights[members[better]], errors[members[better]] = trial[better], new[better]
            damping[members] *= torch.where(better, 1 / FACTOR, FACTOR)
            damping.clamp_(min=1e-20)
            trying = trying[~better & (damping[members] <= MOST_DAMPING)]
        running = running[errors[running].square().sum(1) < (1 - STALLED) * before]
        if not len(running):
            break
    return weights


def _lower_gram(slopes: Tensor) -> Tensor:
    """slopes @ slopes.mT without the upper right quarter, which a Cholesky factor never reads."""
    half = slopes.shape[1] // 2
    gram = slopes.new_zeros(*slopes.shape[:2], slopes.shape[1])
    gram[:, :half] = slopes[:, :half] @ slopes.mT
    gram[:, half:, half:] = slopes[:, half:] @ slopes[:, half:].mT
    return gram


def _damped_step(curvature: Tensor, gradient: Tensor, damping: Tensor) -> tuple[Tensor, Tensor]:
    """Overwrites `curvature`. Too little damping can leave it singular, to rounding."""
    curvature.diagonal(dim1=1, dim2=2).add_(damping[:, None])
    factor, failure = torch.linalg.cholesky_ex(curvature.mT)  # LAPACK's own layout
    half = torch.linalg.solve_triangular(factor, gradient, upper=False)
    return torch.linalg.solve_triangular(factor.mT, half, upper=True)[..., 0], failure == 0
