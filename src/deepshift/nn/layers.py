"""Small layers with a member axis. Activations are [member, row, feature].

A layer with `groups` holds that many copies a member, and takes [member × group, row, feature].
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from deepshift.nn.constants import WithConstants

Rates = float | list[float]  # of dropout: one for all members, or each member's
SMALL = 2**14  # elements below which one slow operation beats several fast ones on a CPU


class Seeds:
    """Draws initial weights, each member's from its own seed and from nothing else."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self.generators = [torch.Generator().manual_seed(seed) for seed in seeds]

    def __len__(self) -> int:
        return len(self.generators)

    def uniform(self, *shape: int, bound: float) -> nn.Parameter:
        draws = [torch.rand(shape, generator=generator) for generator in self.generators]
        return nn.Parameter((2 * torch.stack(draws) - 1) * bound)

    def constant(self, *shape: int, value: float = 0.0) -> nn.Parameter:
        return nn.Parameter(torch.full((len(self), *shape), value))


def per_group(weight: Tensor) -> Tensor:
    """[member, group, a, b] as [member × group, a, b]; a weight without groups as it is."""
    return weight if weight.ndim == 3 else weight.flatten(0, -3)


def joined(parts: Sequence[Tensor], dim: int) -> Tensor:
    """`torch.cat`, without the copy where only one part has anything in it."""
    filled = [part for part in parts if part.shape[dim]] or [parts[0]]
    return torch.cat(filled, dim) if len(filled) > 1 else filled[0]


class Linear(nn.Module):
    def __init__(
        self, seeds: Seeds, inputs: int, outputs: int, *groups: int, bias: bool = True
    ) -> None:
        super().__init__()
        self.biased = bias
        glorot = (6 / (inputs + outputs)) ** 0.5
        self.weight = seeds.uniform(*groups, inputs, outputs, bound=glorot)
        if bias:
            self.bias = seeds.constant(*groups, 1, outputs)

    def forward(self, x: Tensor) -> Tensor:
        if self.biased:
            return torch.baddbmm(per_group(self.bias), x, per_group(self.weight))
        return torch.bmm(x, per_group(self.weight))


class LayerNorm(nn.Module):
    def __init__(self, seeds: Seeds, size: int, *groups: int) -> None:
        super().__init__()
        self.weight = seeds.constant(*groups, 1, size, value=1.0)
        self.bias = seeds.constant(*groups, 1, size)

    def forward(self, x: Tensor) -> Tensor:
        size = x.shape[-1:]
        if len(x) == 1:
            return F.layer_norm(x, size, self.weight.view(size), self.bias.view(size))
        return (F.layer_norm(x, size) * per_group(self.weight)).add_(per_group(self.bias))


class RepeatableLookup(torch.autograd.Function):
    """`F.embedding`, with a gradient that is the same on every run.

    On CUDA, torch adds up many lookups in a small table in whatever order its threads finish,
    unless it is asked for deterministic algorithms. Asking for a whole fit would slow every step.
    """

    @staticmethod
    def forward(ctx: Any, rows: Tensor, table: Tensor) -> Tensor:
        ctx.save_for_backward(rows)
        ctx.table_rows = len(table)
        return F.embedding(rows, table)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        (rows,), callers_mode = ctx.saved_tensors, torch.get_deterministic_debug_mode()
        torch.set_deterministic_debug_mode(callers_mode or "warn")  # other threads must not raise
        try:
            return None, torch.ops.aten.embedding_dense_backward(
                gradient, rows, ctx.table_rows, padding_idx=-1, scale_grad_by_freq=False
            )
        finally:
            torch.set_deterministic_debug_mode(callers_mode)


class Embedding(WithConstants):
    """One table for all categorical inputs, whose codes do not overlap."""

    first_row: Tensor  # [member]

    def __init__(self, seeds: Seeds, categories: int, size: int) -> None:
        super().__init__()
        self.weight = seeds.uniform(categories, size, bound=0.5)
        self.register_constant("first_row", categories * torch.arange(len(seeds)))

    def forward(self, codes: Tensor) -> Tensor:
        """[member, ..., variable] -> [member, ..., variable × size]."""
        rows = codes + self.first_row.view(-1, *[1] * (codes.ndim - 1))
        look_up = RepeatableLookup.apply if rows.is_cuda else F.embedding
        return look_up(rows, self.weight.flatten(0, 1)).flatten(-2)


class Dropout(WithConstants):
    """Dropout that, on a CPU, cuts each 64 random bits into four draws: they are its main cost."""

    threshold: Tensor  # [member, 1], or [1, 1] for all: the lowest 16-bit draw that is kept
    gain: Tensor

    def __init__(self, rate: Rates) -> None:
        super().__init__()
        self.rate = rate
        rates = torch.tensor(rate, dtype=torch.float64).view(-1, 1)
        threshold = ((rates - 0.5) * 2**16).round().clamp(max=2**15 - 1).short()
        self.shared = None if isinstance(rate, list) else int(threshold)
        self.register_constant("threshold", threshold)
        self.register_constant("gain", (1 / (1 - rates)).float())

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        if (x.is_cuda or x.numel() < SMALL) and not isinstance(self.rate, list):
            return torch.native_dropout(x, self.rate, True)[0]
        bits = torch.randint(-(2**63), 2**63 - 1, ((x.numel() + 3) // 4,), device=x.device)
        draws = bits.view(torch.int16)[: x.numel()].view(len(self.gain), -1)
        kept = draws.ge_(self.threshold) if self.shared is None else draws.ge_(self.shared)
        return x * (kept * self.gain).view(x.shape).to(x.dtype)
