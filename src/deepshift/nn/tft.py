"""The Temporal Fusion Transformer (Lim et al., 2021), as pytorch-forecasting computes it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from deepshift.errors import UserError
from deepshift.nn.constants import WithConstants
from deepshift.nn.gating import GateAddNorm, GatedResidual
from deepshift.nn.inputs import Counts, Inputs, Shape, Variables, side_by_side
from deepshift.nn.layers import Dropout, Embedding, Linear, Rates, Seeds
from deepshift.nn.recurrent import Recurrent
from deepshift.nn.selection import VariableSelection


class Interpretation(NamedTuple):
    """Shares of each variable (categorical ones first; past before known), and attention."""

    static: Tensor  # [member, batch, variable]
    encoder: Tensor  # [member, context × batch, variable]
    decoder: Tensor  # [member, horizon × batch, variable]
    attention: Tensor  # [member, batch, horizon, head, context + horizon]


class InterpretableAttention(WithConstants):
    """Heads with their own queries and keys but shared values, so their weights can be averaged."""

    later: Tensor  # [lead, step]: -inf from the lead's own day on

    def __init__(self, seeds: Seeds, shape: Shape, hidden: int, heads: int, dropout: Rates) -> None:
        super().__init__()
        later = torch.full((shape.horizon, shape.context + shape.horizon), -torch.inf)
        self.register_constant("later", later.triu(shape.context))
        self.heads, self.size = heads, hidden // heads
        self.query = Linear(seeds, hidden, heads * self.size)
        self.key = Linear(seeds, hidden, heads * self.size, bias=False)  # softmax cancels a bias
        self.value = Linear(seeds, hidden, self.size)
        self.output = Linear(seeds, self.size, hidden, bias=False)
        self.dropout = Dropout(dropout)

    def forward(self, ahead: Tensor, days: Tensor, batch: int) -> tuple[Tensor, Tensor]:
        """Each day `ahead` attends to earlier `days`; both [member, step × batch, hidden]."""

        def by_window(x: Tensor, heads: int) -> Tensor:  # [member, batch, head, step, size]
            return x.view(len(x), -1, batch, heads, self.size).permute(0, 2, 3, 1, 4)

        query, key = by_window(self.query(ahead), self.heads), by_window(self.key(days), self.heads)
        weights = torch.add(self.later, query @ key.mT, alpha=self.size**-0.5).softmax(dim=-1)
        heads = weights.flatten(2, 3) @ by_window(self.value(days), 1).squeeze(2)
        by_lead = self.dropout(heads).unflatten(2, (self.heads, -1)).transpose(1, 3)
        return self.output(by_lead.mean(dim=2).flatten(1, 2)), weights.transpose(2, 3)


class TFT(nn.Module):
    """Variable selection, static contexts, an LSTM encoder and decoder, and attention.

    `TFTModule` says what each setting means.
    """

    def __init__(
        self,
        seeds: Seeds,
        shape: Shape,
        hidden: int | None = None,
        heads: int = 2,
        layers: int = 1,
        embedding: int = 8,
        dropout: Rates = 0.1,
    ) -> None:
        super().__init__()
        hidden = hidden or shape.by_size(16, 16, 32)
        if heads > hidden:
            raise UserError(f"{heads} heads do not fit into a hidden width of {hidden}.")
        self.shape, self.layers = shape, layers
        seen = Counts(shape.past.real + shape.known.real, shape.past.codes + shape.known.codes)
        self.embedding = Embedding(seeds, shape.categories, embedding)
        self.affine_sizes = [shape.static.real, seen.real]
        self.affine = seeds.uniform(sum(self.affine_sizes), 2, embedding, bound=1.0)
        self.select_static = VariableSelection(seeds, shape.static, embedding, hidden, dropout)
        self.select_past = VariableSelection(seeds, seen, embedding, hidden, dropout)
        self.select_future = VariableSelection(seeds, shape.known, embedding, hidden, dropout)
        self.contexts = GatedResidual(
            seeds, hidden, dropout, 4
        )  # selection, hidden, cell, enrichment
        self.shift_sizes = [min(hidden, sum(seen)), min(hidden, sum(shape.known))]
        self.to_selection = Linear(seeds, hidden, sum(self.shift_sizes), bias=False)
        self.to_enrichment = Linear(seeds, hidden, hidden, bias=False)
        self.encoder = Recurrent(seeds, "lstm", [hidden] * (layers + 1), dropout)
        self.decoder = Recurrent(seeds, "lstm", [hidden] * (layers + 1), dropout)
        self.after_lstm = GateAddNorm(seeds, hidden, hidden, dropout)
        self.enrich = GatedResidual(seeds, hidden, dropout)
        self.attention = InterpretableAttention(seeds, shape, hidden, heads, dropout)
        twice = (
            1 - (1 - np.array(dropout)) ** 2
        ).tolist()  # the attention's and the gate's, as one
        self.after_attention = GateAddNorm(seeds, hidden, hidden, twice)
        self.feed_forward = GatedResidual(seeds, hidden, dropout)
        self.before_head = GateAddNorm(seeds, hidden, hidden, 0.0)
        self.head = Linear(seeds, hidden, shape.outputs)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.interpret(inputs)[0]

    def interpret(self, inputs: Inputs) -> tuple[Tensor, Interpretation]:
        shape, (members, batch, _) = self.shape, inputs.static.real.shape
        static_affine, seen_affine = self.affine.split(self.affine_sizes, dim=1)
        known, context = inputs.known, shape.context
        seen = side_by_side(inputs.past, Variables(*(each[:, :context] for each in known)))
        planned = Variables(*(each[:, context:] for each in known))

        static, static_shares = self._select(self.select_static, inputs.static, static_affine)
        contexts = self.contexts(static[:, None].expand(-1, 4, -1, -1).flatten(0, 1))
        selection, hidden, cell, enrichment = contexts.unflatten(0, (members, 4)).unbind(1)
        past_shift, future_shift = self.to_selection(selection).split(self.shift_sizes, dim=-1)

        # From here on, activations are [member, step × batch, hidden].
        past, past_shares = self._select(self.select_past, seen, seen_affine, past_shift)
        future, future_shares = self._select(
            self.select_future, planned, seen_affine[:, shape.past.real :], future_shift
        )
        encoded, states = self.encoder(
            past.unflatten(1, (-1, batch)), [(hidden, cell)] * self.layers
        )
        decoded, _ = self.decoder(future.unflatten(1, (-1, batch)), states)
        local = torch.cat([encoded, decoded], dim=1).flatten(1, 2)
        local = self.after_lstm(local, torch.cat([past, future], dim=1))
        enriched = self.enrich(local, self.to_enrichment(enrichment))

        ahead = enriched[:, context * batch :]
        attended, attention = self.attention(ahead, enriched, batch)
        fused = self.feed_forward(self.after_attention(attended, ahead))
        outputs = self.head(self.before_head(fused, local[:, context * batch :]))
        shares = Interpretation(static_shares, past_shares, future_shares, attention)
        return outputs.unflatten(1, (shape.horizon, batch)), shares

    def _select(
        self, selection: nn.Module, group: Variables, affine: Tensor, shift: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        real, codes = (values.flatten(1, -2) for values in group)
        embedded = self.embedding(codes) if codes.shape[-1] else real[..., :0]
        return selection(real, affine, embedded, shift)
