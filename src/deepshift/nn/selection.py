"""Variable selection (Lim et al., 2021, section 4.2), with all variables in each product.

A real input x is embedded as x·scale + shift, that is (x, 1) times a 2-row matrix. Linear layers
that follow are multiplied into that matrix first, so the wide embedding is never built.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from deepshift.nn.gating import Gate, GateAddNorm, Resample, add_context
from deepshift.nn.inputs import Counts
from deepshift.nn.layers import LayerNorm, Linear, Rates, Seeds, per_group

EPSILON = 1e-5  # torch's, in layer norms


class Weigher(nn.Module):
    """The network that gives each variable its share, from all of them and the static context."""

    def __init__(self, seeds: Seeds, variables: int, embedding: int, hidden: int, dropout: Rates):
        super().__init__()
        size = min(hidden, variables)
        self.first = Linear(seeds, variables * embedding, size)
        self.second = Linear(seeds, size, size)
        self.skip = Resample(seeds, variables * embedding, variables)
        self.finish = GateAddNorm(seeds, size, variables, dropout)

    def forward(
        self, pairs: Tensor, affine: Tensor, embedded: Tensor, shift: Tensor | None
    ) -> Tensor:
        weight = torch.cat([self.first.weight, self.skip.matrix()], dim=-1)
        for_codes, for_reals = weight.tensor_split([embedded.shape[-1]], dim=1)
        folded = affine @ for_reals.unflatten(1, (affine.shape[1], affine.shape[3]))
        product = pairs.flatten(2) @ folded.flatten(1, 2)
        if embedded.shape[-1]:
            product = torch.baddbmm(product, embedded, for_codes)
        hidden, skip = product.tensor_split([self.first.weight.shape[-1]], dim=-1)
        bias = self.first.bias if shift is None else self.first.bias + shift
        hidden = self.second(F.elu(add_context(hidden, bias)))
        return self.finish(hidden, self.skip.norm(skip)).softmax(dim=-1)


class RealNetworks(nn.Module):
    """A gated residual network for each real variable, all but the last norm."""

    def __init__(self, seeds: Seeds, reals: int, embedding: int, hidden: int, dropout: Rates):
        super().__init__()
        size = min(embedding, hidden)
        self.first = Linear(seeds, embedding, size, reals)
        self.second = Linear(seeds, size, size, reals)
        self.gate = Gate(seeds, size, hidden, dropout, reals)
        self.skip = Resample(seeds, embedding, hidden, reals) if embedding != hidden else None
        self.norm = LayerNorm(seeds, hidden, reals)

    def forward(self, pairs: Tensor, affine: Tensor) -> Tensor:
        """pairs: [member × variable, row, 2]; affine: [member × variable, 2, embedding]."""
        first = affine @ per_group(self.first.weight)
        first = first + F.pad(per_group(self.first.bias), (0, 0, 1, 0))
        gated = self.gate(self.second(F.elu(pairs @ first, inplace=True)))
        if self.skip is not None:
            pairs, affine = _fold_norm(pairs, affine @ self.skip.matrix(), self.skip.norm)
        return gated.baddbmm_(pairs.to(gated.dtype), affine.to(gated.dtype))


def _fold_norm(pairs: Tensor, affine: Tensor, norm: LayerNorm) -> tuple[Tensor, Tensor]:
    """Two thin factors of norm(pairs @ affine): each row's variance is a quadratic in its x."""
    centred = affine - affine.mean(dim=-1, keepdim=True)
    covariance = centred @ centred.mT / centred.shape[-1]
    variance = (pairs @ covariance * pairs).sum(dim=-1, keepdim=True).clamp(min=0)
    left = F.pad(pairs * (variance + EPSILON).rsqrt(), (0, 1), value=1.0)
    return left, torch.cat([centred * per_group(norm.weight), per_group(norm.bias)], dim=1)


class NormAndSum(torch.autograd.Function):
    """Σ over variables of share × gain × standardised x, in few passes over the largest tensor.

    x [member, variable, row, hidden]; gain [member, variable, 1, hidden];
    share [member, variable, row, 1].
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, gain: Tensor, share: Tensor) -> Tensor:
        size = x.shape[-1]
        centred = x - x.mean(dim=-1, keepdim=True)
        length = torch.linalg.vector_norm(centred, dim=-1, keepdim=True)
        inverse = (length.square() / size + EPSILON).rsqrt()
        ctx.save_for_backward(centred, gain, share, inverse)
        return (centred * gain).mul_(share * inverse).sum(dim=1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        centred, gain, share, inverse = ctx.saved_tensors
        size, factor = centred.shape[-1], share * inverse
        product = centred * gradient[:, None]
        d_gain = factor.mT @ product
        d_share = product.mul_(gain).sum(dim=-1, keepdim=True) * inverse
        mean = (gain[:, :, 0] @ gradient.mT)[..., None] / size
        d_x = torch.mul(gradient[:, None], gain, out=product).sub_(mean)
        d_x = d_x.addcmul_(centred, d_share * inverse, value=-1 / size).mul_(factor)
        return d_x, d_gain, d_share


class VariableSelection(nn.Module):
    def __init__(self, seeds: Seeds, counts: Counts, embedding: int, hidden: int, dropout: Rates):
        super().__init__()
        self.counts = counts
        variables = sum(counts)
        self.weigher = (
            Weigher(seeds, variables, embedding, hidden, dropout) if variables > 1 else None
        )
        self.codes = Resample(seeds, embedding, hidden, counts.codes) if counts.codes else None
        self.reals = RealNetworks(seeds, counts.real, embedding, hidden, dropout)

    def forward(
        self, real: Tensor, affine: Tensor, embedded: Tensor, shift: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The selected mix [member, row, hidden], and the shares, categorical variables first.

        real [member, row, variable]; affine [member, variable, 2, embedding];
        embedded [member, row, variable × embedding]; shift [member, batch, size] is the context.
        """
        pairs = F.pad(real[..., None], (0, 1), value=1.0)
        if self.weigher is None:
            shares = torch.ones_like(real)
        else:
            shares = self.weigher(pairs, affine, embedded, shift)
        of_codes, of_reals = shares.tensor_split([self.counts.codes], dim=-1)
        each = self.reals(pairs.transpose(1, 2).flatten(0, 1).contiguous(), per_group(affine))
        mix = _mix(each, self.reals.norm, of_reals)
        if self.codes is not None:
            each = embedded.unflatten(-1, (self.counts.codes, -1)).transpose(1, 2).flatten(0, 1)
            mix = mix + _mix(each @ self.codes.matrix(), self.codes.norm, of_codes)
        return mix, shares


def _mix(each: Tensor, norm: LayerNorm, shares: Tensor) -> Tensor:
    """Norm each of [member × variable, row, hidden], and add them up in their shares."""
    each = each.unflatten(0, (len(shares), -1)).to(norm.weight.dtype)
    total = NormAndSum.apply(each, norm.weight, shares.mT[..., None].contiguous())
    return torch.baddbmm(total, shares, norm.bias[:, :, 0])
