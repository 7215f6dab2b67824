"""Variable selection (Lim et al., 2021, section 4.2), with all variables in each product.

A real input x is embedded as x·scale + shift, that is (x, 1) times a 2-row matrix. Linear layers
that follow are multiplied into that matrix first, so the wide embedding is never built.

Each variable's own network works on columns, [member × variable, feature, row]. These are the
largest tensors of a step, and a long last axis lets a CPU use its vector units on them.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from deepshift.nn.constants import WithConstants
from deepshift.nn.gating import Gate, GateAddNorm, Resample, add_context
from deepshift.nn.inputs import Counts
from deepshift.nn.layers import LayerNorm, Linear, Rates, Seeds, joined, per_group

EPSILON = 1e-5  # torch's, in layer norms


class Weigher(nn.Module):
    """The network that gives each variable its share, from all of them and the static context."""

    def __init__(self, seeds: Seeds, variables: int, embedding: int, hidden: int, dropout: Rates):
        super().__init__()
        size = min(hidden, variables)
        self.widths = [size, variables]
        self.first = Linear(seeds, variables * embedding, size)
        self.second = Linear(seeds, size, size)
        self.skip = Resample(seeds, variables * embedding, variables)
        self.finish = GateAddNorm(seeds, size, variables, dropout)

    def forward(
        self, pairs: Tensor, affine: Tensor, embedded: Tensor, shift: Tensor | None
    ) -> Tensor:
        weight = torch.cat([self.first.weight, self.skip.matrix()], dim=-1)
        (_, reals, _, embedding), coded = affine.shape, embedded.shape[-1]
        if coded:
            for_codes, weight = weight.split([coded, reals * embedding], dim=1)
        folded = affine @ weight.unflatten(1, (reals, embedding))
        product = torch.bmm(pairs.flatten(1, 2).mT, folded.flatten(1, 2))
        if coded:
            product = torch.baddbmm(product, embedded, for_codes)
        hidden, skip = product.split(self.widths, dim=-1)
        bias = self.first.bias if shift is None else self.first.bias + shift
        hidden = self.second(F.elu(add_context(hidden, bias)))
        return self.finish(hidden, self.skip.norm(skip)).softmax(dim=-1)


class ColumnProduct(torch.autograd.Function):
    """A linear layer on columns: x is [member × group, feature, row].

    Autograd would give the weight's gradient transposed, and turning that costs a slow copy.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.shapes = weight.shape, None if bias is None else bias.shape
        weight = per_group(weight)
        ctx.save_for_backward(x, weight)
        if bias is None:
            return torch.bmm(weight.mT, x)
        return torch.baddbmm(bias.reshape(len(x), -1, 1), weight.mT, x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = (saved.to(gradient.dtype) for saved in ctx.saved_tensors)  # as autocast did
        gradient, (of_weight, of_bias) = gradient.contiguous(), ctx.shapes
        d_x = torch.bmm(weight, gradient) if ctx.needs_input_grad[0] else None
        d_bias = None if of_bias is None else gradient.sum(dim=-1).view(of_bias)
        return d_x, torch.bmm(x, gradient.mT).view(of_weight), d_bias


class RealNetworks(WithConstants):
    """A gated residual network for each real variable, all but the last norm."""

    centring: Tensor

    def __init__(self, seeds: Seeds, reals: int, embedding: int, hidden: int, dropout: Rates):
        super().__init__()
        size = min(embedding, hidden)
        self.first = Linear(seeds, embedding, size, reals)
        self.second = Linear(seeds, size, size, reals)
        self.gate = Gate(seeds, size, hidden, dropout, reals)
        self.skip = Resample(seeds, embedding, hidden, reals) if embedding != hidden else None
        self.norm = LayerNorm(seeds, hidden, reals)
        self.register_constant("centring", torch.eye(hidden) - 1 / hidden)

    def forward(self, pairs: Tensor, affine: Tensor) -> Tensor:
        """pairs: [member × variable, 2, row]; affine: [member × variable, 2, embedding]."""
        first = torch.bmm(affine, per_group(self.first.weight))
        hidden = F.elu(ColumnProduct.apply(pairs, first, self.first.bias), inplace=True)
        hidden = ColumnProduct.apply(hidden, self.second.weight, self.second.bias)
        linear = self.gate.linear
        gated = F.glu(ColumnProduct.apply(self.gate.dropout(hidden), linear.weight, linear.bias), 1)
        if self.skip is not None:
            resampled = torch.bmm(affine, self.skip.matrix())
            pairs, affine = self._normed(pairs, resampled, self.skip.norm)
        return gated.baddbmm_(affine.mT.to(gated.dtype), pairs.to(gated.dtype))

    def _normed(self, pairs: Tensor, affine: Tensor, norm: LayerNorm) -> tuple[Tensor, Tensor]:
        """Two thin factors of their product's norm: a row's variance is a quadratic in its x."""
        centred, size = affine @ self.centring, affine.shape[-1]
        moments = torch.bmm(centred, centred.mT).flatten(1)[:, None]
        powers = (pairs[:, None] * pairs[:, :, None]).flatten(1, 2).div_(size)
        variance = torch.bmm(moments, powers).relu() + EPSILON
        columns = F.pad(pairs * variance.rsqrt(), (0, 0, 0, 1), value=1.0)
        return columns, torch.cat([centred * per_group(norm.weight), per_group(norm.bias)], dim=1)


class VariableSelection(WithConstants):
    one: Tensor

    def __init__(self, seeds: Seeds, counts: Counts, embedding: int, hidden: int, dropout: Rates):
        super().__init__()
        self.counts = counts
        self.register_constant("one", torch.ones(counts.real, 1))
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
        members, rows, _ = real.shape
        pairs = torch.stack([real.mT, self.one.expand(members, -1, rows)], dim=2)
        each = self.reals(pairs.flatten(0, 1), per_group(affine))
        if self.weigher is None:
            return self.reals.norm(each.mT), self.one.expand_as(real)
        shares, parts = self.weigher(pairs, affine, embedded, shift), [(each, self.reals.norm)]
        if self.codes is not None:
            each = embedded.mT.reshape(members * self.counts.codes, -1, rows)
            parts.insert(0, (ColumnProduct.apply(each, self.codes.matrix(), None), self.codes.norm))
        return _mix(parts, shares), shares


def _mix(parts: list[tuple[Tensor, LayerNorm]], shares: Tensor) -> Tensor:
    """Norm each of [member × variable, hidden, row], and add them up in their shares.

    With the hidden axis first, a layer norm is a batch norm whose channels are the variables' rows.
    That one kernel standardises them and applies the shares, which stand in for its weights.
    """
    members, rows, variables = shares.shape

    def hidden_first(tensors: Iterable[Tensor]) -> Tensor:  # from [member, variable, hidden, row]
        return joined([tensor.permute(2, 0, 1, 3) for tensor in tensors], dim=2)

    gain = hidden_first(norm.weight.mT for _, norm in parts)
    each = hidden_first(x.unflatten(0, (members, -1)) for x, _ in parts)
    each = each.contiguous().flatten(1).to(gain.dtype)
    weights = shares.mT.flatten().to(gain.dtype)
    each = torch.native_batch_norm(each, weights, None, None, None, True, 0.0, EPSILON)[0]
    total = ColumnProduct.apply(each.view(-1, variables, rows), gain.flatten(0, 1), None)
    bias = joined([norm.bias.squeeze(2) for _, norm in parts], dim=1)
    return torch.baddbmm(total.view(-1, members, rows).permute(1, 2, 0), shares, bias)
