"""The network of logistic units that is trained within bounds, or by its rivals without them.

Its weights are one tensor [member, weight], as its optimisers see them. Activations are
[member, unit, row]: the layers are too narrow for vector instructions, and the rows are not.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import vecdot

from deepshift.nn.layers import Seeds

SATURATED = 16.0  # further out, slopes multiply to subnormal numbers, which are very slow


class Rows(NamedTuple):
    inputs: Tensor  # [member, input, row]
    targets: Tensor  # [member, target, row]
    shares: Tensor  # [member, 1, row]: each row's part in the loss; 0 for padding


Error = Callable[[Tensor, Rows], tuple[Tensor, Tensor]]  # a loss [member], and its slope


def squared_error(outputs: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
    errors = outputs - rows.targets
    slope = errors * rows.shares
    return vecdot(errors.flatten(1), slope.flatten(1)) / 2, slope


@dataclass(frozen=True)
class Perceptron:
    sizes: tuple[int, ...]  # the inputs, each hidden layer, the outputs
    logistic_outputs: bool  # else linear ones, for regression

    @property
    def weight_count(self) -> int:
        return sum((inputs + 1) * units for inputs, units in pairwise(self.sizes))

    def layers(self, weights: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Views of each layer's matrix [member, unit, input] and bias [member, unit, 1]."""
        shapes = [(units, width) for inputs, units in pairwise(self.sizes) for width in (inputs, 1)]
        parts = weights.split([units * width for units, width in shapes], dim=1)
        views = [part.unflatten(1, shape) for part, shape in zip(parts, shapes, strict=True)]
        return list(zip(views[::2], views[1::2], strict=True))

    def nguyen_widrow(self, seeds: Seeds) -> Tensor:
        """Starting weights that spread the hidden units' active regions over inputs in ±1."""
        weights = seeds.uniform(self.weight_count, bound=0.5).detach()
        for matrix, bias in self.layers(weights)[:-1]:
            _, units, inputs = matrix.shape
            length = 0.7 * units ** (1 / inputs)
            matrix *= length / matrix.norm(dim=2, keepdim=True)
            bias *= 2 * length
        return weights

    def __call__(self, weights: Tensor, inputs: Tensor) -> Tensor:
        return self.activations(weights, inputs)[-1]

    def activations(self, weights: Tensor, inputs: Tensor) -> list[Tensor]:
        """The inputs, which members may share, and what each layer makes of them."""
        values, layers = [inputs.expand(len(weights), -1, -1)], self.layers(weights)
        for depth, (matrix, bias) in enumerate(layers, 1):
            total = torch.bmm(matrix, values[-1]).add_(bias)
            linear = depth == len(layers) and not self.logistic_outputs
            values.append(total if linear else total.clamp_(-SATURATED, SATURATED).sigmoid_())
        return values

    def loss_and_gradient(self, weights: Tensor, rows: Rows, error: Error) -> tuple[Tensor, Tensor]:
        """Backpropagation by hand, which spares the cost of autograd."""
        activations = self.activations(weights, rows.inputs)
        loss, slope = error(activations[-1], rows)
        parts = []
        for below, delta in zip(
            activations, self._deltas(weights, activations, slope), strict=False
        ):
            parts += [torch.bmm(delta, below.mT).flatten(1), delta.sum(dim=2)]
        return loss, torch.cat(parts, dim=1)

    def jacobian(self, weights: Tensor, inputs: Tensor, scale: Tensor) -> Tensor:
        """Of the outputs times `scale` [member, 1, row]: [member, weight, output × row]."""
        activations = self.activations(weights, inputs)
        jacobian = weights.new_empty(*weights.shape, *activations[-1].shape[1:])
        for output, unit in enumerate(torch.eye(self.sizes[-1]).to(weights)):
            deltas = self._deltas(weights, activations, unit[:, None] * scale)
            blocks = self.layers(jacobian[:, :, output])
            for below, delta, (matrix, bias) in zip(activations, deltas, blocks, strict=False):
                torch.mul(delta[:, :, None], below[:, None], out=matrix)
                bias.copy_(delta[:, :, None])
        return jacobian.flatten(2)

    def _deltas(self, weights: Tensor, activations: list[Tensor], slope: Tensor) -> list[Tensor]:
        """The slope at each layer's sums, first layer first."""
        through_logistic = torch.ops.aten.sigmoid_backward  # slope × a × (1 − a), in one pass
        deltas = [through_logistic(slope, activations[-1]) if self.logistic_outputs else slope]
        for (matrix, _), below in zip(
            self.layers(weights)[:0:-1], activations[-2::-1], strict=False
        ):
            deltas.insert(0, through_logistic(torch.bmm(matrix.mT, deltas[0]), below))
        return deltas
