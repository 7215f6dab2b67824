"""The weight-constrained network as a forecaster: one row for each window and day ahead."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from deepshift.nn.inputs import Inputs, Shape
from deepshift.nn.layers import Seeds
from deepshift.nn.wcnn import Perceptron

WEEK = 7


class WCNN(nn.Module):
    """Logistic hidden units and linear outputs.

    `WCNNModule` says what each setting means.
    """

    def __init__(
        self,
        seeds: Seeds,
        shape: Shape,
        hidden: int | list[int] = 10,
        bound: float | Literal["auto"] = "auto",
    ) -> None:
        super().__init__()
        self.shape, self.bound = shape, bound
        weeks = shape.context // WEEK
        sales = min(shape.context, WEEK) + 3 * weeks
        covariates = shape.static.real + 2 * (shape.past.real + shape.known.real)
        layers = hidden if isinstance(hidden, list) else [hidden]
        sizes = (1 + sales + covariates + shape.categories, *layers, shape.outputs)
        self.perceptron = Perceptron(sizes, logistic_outputs=False)
        self.weights = nn.Parameter(self.perceptron.nguyen_widrow(seeds))

    def forward(self, inputs: Inputs) -> Tensor:
        outputs = self.perceptron(self.weights, self.rows(inputs))
        return outputs.mT.unflatten(1, (self.shape.horizon, -1))

    def rows(self, inputs: Inputs) -> Tensor:
        """[member, input, lead × batch]. The categories come last, as later data may add some."""
        context, horizon = self.shape.context, self.shape.horizon
        static, past, known = inputs
        weeks, leads = context // WEEK, torch.arange(horizon, device=past.real.device)
        sales = past.real[:, context - WEEK * weeks :, :, :2]  # and whether they were observed
        sales = sales.unflatten(1, (weeks, WEEK)).movedim(1, -1)  # [member, day, batch, 2, week]
        totals = sales.sum(dim=1, keepdim=True)
        reals = [  # each [member, lead, batch, input], or 1 where it is the same along an axis
            (leads / horizon).view(1, -1, 1, 1),
            past.real[:, -WEEK:, :, 0].mT[:, None],
            sales[:, leads % WEEK].flatten(3),  # the same weekday in each week
            totals[..., 0, :] / totals[..., 1, :].clamp(min=1),  # each week's mean
            static.real[:, None],
            past.real[:, -1:],
            past.real.mean(dim=1, keepdim=True),
            known.real[:, context:],
            known.real[:, :context].mean(dim=1, keepdim=True),
        ]
        size = (len(past.real), horizon, past.real.shape[2], -1)
        codes = [static.codes[:, None], past.codes[:, -1:], known.codes[:, context:]]
        every_code = torch.cat([part.expand(size) for part in codes], dim=-1).long()
        flags = past.real.new_zeros(*size[:-1], self.shape.categories).scatter_(-1, every_code, 1)
        return torch.cat([*(part.expand(size) for part in reals), flags], dim=-1).flatten(1, 2).mT

    @torch.no_grad()
    def start_from(self, other: "WCNN") -> None:
        """Take another's weights. Categories that it never saw start with no effect."""
        layers = self.perceptron.layers(self.weights), other.perceptron.layers(other.weights)
        for (matrix, bias), (their_matrix, their_bias) in zip(*layers, strict=True):
            matrix.copy_(F.pad(their_matrix, (0, matrix.shape[2] - their_matrix.shape[2])))
            bias.copy_(their_bias)
