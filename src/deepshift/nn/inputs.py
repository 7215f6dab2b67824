"""What every network takes."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from deepshift.nn.layers import Embedding, joined

MEDIUM, LARGE = 20_000, 200_000  # days with sales, over all series, from which data counts as such


class Variables(NamedTuple):
    real: Tensor  # [..., variable], float
    codes: Tensor  # [..., variable], rows of the network's embedding table

    def embedded(self, embedding: Embedding) -> Tensor:
        """The reals and the categories' embeddings, side by side."""
        if not self.codes.shape[-1]:
            return self.real
        return torch.cat([self.real, embedding(self.codes)], dim=-1)


def side_by_side(*groups: Variables) -> Variables:
    return Variables(*(joined(parts, -1) for parts in zip(*groups, strict=True)))


class Inputs(NamedTuple):
    static: Variables  # [member, batch, variable]
    past: Variables  # [member, context, batch, variable]
    known: Variables  # [member, context + horizon, batch, variable]


class Counts(NamedTuple):
    real: int
    codes: int

    def width(self, embedding: int) -> int:
        return self.real + self.codes * embedding


@dataclass(frozen=True)
class Shape:
    """The sizes that the data dictate. A network returns [member, horizon, batch, outputs]."""

    context: int
    horizon: int
    static: Counts
    past: Counts
    known: Counts
    categories: int
    outputs: int
    sales: int = 0  # days with known sales, over all series

    def by_size(self, small: int, medium: int, large: int) -> int:
        """The default that suits this much data."""
        return (small, medium, large)[(self.sales >= MEDIUM) + (self.sales >= LARGE)]
