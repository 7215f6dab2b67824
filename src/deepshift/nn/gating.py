"""The gated residual blocks of the Temporal Fusion Transformer (Lim et al., 2021, section 4.1)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from deepshift.nn.constants import WithConstants
from deepshift.nn.layers import Dropout, LayerNorm, Linear, Rates, Seeds, per_group


class Gate(nn.Module):
    """Dropout, then a gated linear unit."""

    def __init__(self, seeds: Seeds, inputs: int, outputs: int, dropout: Rates, *groups: int):
        super().__init__()
        self.dropout = Dropout(dropout)
        self.linear = Linear(seeds, inputs, 2 * outputs, *groups)

    def forward(self, x: Tensor) -> Tensor:
        return F.glu(self.linear(self.dropout(x)))


class GateAddNorm(nn.Module):
    def __init__(self, seeds: Seeds, inputs: int, outputs: int, dropout: Rates, *groups: int):
        super().__init__()
        self.gate = Gate(seeds, inputs, outputs, dropout, *groups)
        self.norm = LayerNorm(seeds, outputs, *groups)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.norm(self.gate(x) + skip)


class GatedResidual(nn.Module):
    """A gated residual network that keeps its input's width."""

    def __init__(self, seeds: Seeds, size: int, dropout: Rates, *groups: int) -> None:
        super().__init__()
        self.first = Linear(seeds, size, size, *groups)
        self.second = Linear(seeds, size, size, *groups)
        self.finish = GateAddNorm(seeds, size, size, dropout, *groups)

    def forward(self, x: Tensor, context: Tensor | None = None) -> Tensor:
        hidden = self.first(x) if context is None else add_context(self.first(x), context)
        return self.finish(self.second(F.elu(hidden)), x)


def add_context(x: Tensor, context: Tensor) -> Tensor:
    """Add [member, batch, size] to every step of [member, step × batch, size]."""
    return (x.unflatten(1, (-1, context.shape[1])) + context[:, None]).flatten(1, 2)


class Resample(WithConstants):
    """A skip connection between widths: linear interpolation, a learned gain, and a norm.

    The linear part is offered as a matrix, so that callers can fold it into the layer before.
    """

    interpolation: Tensor  # doubled, as the gain's sigmoid starts at a half

    def __init__(self, seeds: Seeds, inputs: int, outputs: int, *groups: int) -> None:
        super().__init__()
        position = torch.linspace(0, inputs - 1, outputs, dtype=torch.float64)
        shares = (1 - (torch.arange(inputs)[:, None] - position).abs()).clamp(min=0)
        self.register_constant("interpolation", 2 * shares.float())
        self.gain = seeds.constant(*groups, 1, outputs)
        self.norm = LayerNorm(seeds, outputs, *groups)

    def matrix(self) -> Tensor:
        """[member × group, inputs, outputs]."""
        return self.interpolation * per_group(self.gain).sigmoid()
