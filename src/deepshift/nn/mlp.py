"""Feed-forward networks."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from deepshift.nn.inputs import Inputs, Shape
from deepshift.nn.layers import Dropout, Embedding, Linear, Rates, Seeds


def perceptron(seeds: Seeds, sizes: list[int], dropout: Rates = 0.0) -> nn.Sequential:
    """Linear layers of the given sizes, input first, with ReLU and dropout between them."""
    first, *rest = (Linear(seeds, *pair) for pair in pairwise(sizes))
    return nn.Sequential(
        first, *(m for layer in rest for m in (nn.ReLU(), Dropout(dropout), layer))
    )


class MLP(nn.Module):
    """Reads the whole context at once, then decodes each day ahead with what is known of it.

    `MLPModule` says what each setting means.
    """

    def __init__(
        self,
        seeds: Seeds,
        shape: Shape,
        hidden: int | None = None,
        layers: int = 1,
        embedding: int = 4,
        dropout: Rates = 0.1,
    ) -> None:
        super().__init__()
        self.shape, hidden = shape, hidden or shape.by_size(64, 128, 128)
        inputs = shape.context * shape.past.width(embedding) + shape.static.width(embedding)
        known = shape.known.width(embedding)
        self.embedding = Embedding(seeds, shape.categories, embedding)
        self.encoder = perceptron(
            seeds, [inputs + shape.context, *[hidden] * layers, shape.horizon * hidden], dropout
        )
        self.summary = Linear(seeds, known, 1, bias=False)  # one number for each day's calendar
        self.from_known = Linear(seeds, known, hidden, bias=False)
        self.head = Linear(seeds, hidden, shape.outputs)

    def forward(self, inputs: Inputs) -> Tensor:
        context, horizon = self.shape.context, self.shape.horizon
        static, past, known = (group.embedded(self.embedding) for group in inputs)
        calendar = self.summary(known[:, :context].flatten(1, 2)).unflatten(1, (context, -1))
        days = torch.cat([past, calendar], dim=-1).transpose(1, 2).flatten(2)
        recalled = self.encoder(torch.cat([days, static], dim=-1))
        recalled = recalled.unflatten(-1, (horizon, -1)).transpose(1, 2).flatten(1, 2)
        decoded = (recalled + self.from_known(known[:, context:].flatten(1, 2))).relu()
        return self.head(decoded).unflatten(1, (horizon, -1))
