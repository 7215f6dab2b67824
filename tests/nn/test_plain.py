"""Attention in a plain nn.Module whose members run under vmap."""

import torch
from torch import nn

from deepshift.nn.inputs import Counts, Inputs, Shape, Variables
from deepshift.nn.layers import Seeds
from deepshift.nn.plain import Copies

MEMBERS, BATCH, DAYS = 2, 3, 4
SHAPE = Shape(DAYS, DAYS, Counts(1, 0), Counts(1, 0), Counts(1, 0), categories=1, outputs=8)


class Attending(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.layer, self.fused_allowed = nn.Linear(shape.past, shape.outputs), None

    def forward(self, past, future, static):
        self.fused_allowed = torch.backends.cuda.mem_efficient_sdp_enabled()
        days = self.layer(past)[:, None]  # [batch, head, day, width], as fused kernels need
        return nn.functional.scaled_dot_product_attention(days, days, days)[:, 0]


def random_inputs():
    generator = torch.Generator().manual_seed(0)

    def variables(*size):
        real = torch.randn(MEMBERS, *size, 1, generator=generator)
        return Variables(real, real[..., :0].long())

    return Inputs(variables(BATCH), variables(DAYS, BATCH), variables(2 * DAYS, BATCH))


def gradient(copies):
    loss = copies(random_inputs()).square().sum()
    return torch.autograd.grad(loss, copies.get_parameter("own:layer/weight"))[0]


def test_attention_under_vmap_is_unfused_and_gives_each_members_own_gradient():
    copies = Copies(Attending, Seeds(range(MEMBERS)), SHAPE)
    network = copies.template[0]
    together = gradient(copies)
    assert copies.batched and network.fused_allowed is False
    copies.batched = False
    torch.testing.assert_close(together, gradient(copies))
    assert network.fused_allowed is True
