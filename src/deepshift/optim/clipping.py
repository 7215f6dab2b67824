"""Gradient clipping in which no member's gradient affects another's."""

from collections.abc import Sequence

import torch
from torch import Tensor


def clip_each_member(gradients: Sequence[Tensor], limit: float) -> None:
    """Scale each member's gradients [member, ...] in place, to a norm of at most `limit`."""
    if not gradients:
        return
    rows = [gradient[..., None].flatten(1) for gradient in gradients]
    joined = torch.cat(rows, dim=1) if len(rows) > 1 else rows[0]
    excess = torch.linalg.vector_norm(joined, dim=1).div_(limit).clamp_(min=1)
    for gradient in gradients:
        gradient.div_(excess.view(-1, *[1] * (gradient.ndim - 1)))
