"""Stacked recurrent layers, and the forecasting networks made of them."""

from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from deepshift.nn import cells
from deepshift.nn.inputs import Inputs, Shape
from deepshift.nn.layers import Dropout, Embedding, Linear, Rates, Seeds

Kind = Literal["rnn", "lstm", "gru"]
State = tuple[Tensor, Tensor]  # hidden and cell, each [member, batch, hidden]; only LSTMs use both
GATES = {"rnn": 1, "lstm": 4, "gru": 3}


class RecurrentLayer(nn.Module):
    """One layer of torch.nn's RNN, LSTM or GRU for each member, its weights laid out as there."""

    def __init__(self, seeds: Seeds, kind: Kind, inputs: int, hidden: int) -> None:
        super().__init__()
        self.kind, self.hidden = kind, hidden
        gates, bound = GATES[kind] * hidden, hidden**-0.5
        self.weight_ih = seeds.uniform(gates, inputs, bound=bound)
        self.weight_hh = seeds.uniform(gates, hidden, bound=bound)
        self.bias_ih = seeds.uniform(gates, bound=bound)
        self.bias_hh = seeds.uniform(gates, bound=bound)

    def forward(self, x: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """x: [member, step, batch, feature]."""
        members, steps, batch, _ = x.shape
        hidden, cell = state or x.new_zeros(2, members, batch, self.hidden).unbind()
        if members == 1 and self.kind == "lstm":
            return self._torch_lstm(x, hidden, cell)
        bias = self.bias_ih if self.kind == "gru" else self.bias_ih + self.bias_hh
        inputs = torch.baddbmm(bias[:, None], x.flatten(1, 2), self.weight_ih.mT)
        inputs = inputs.unflatten(1, (steps, batch)).transpose(0, 1)
        weight = self.weight_hh.mT.to(inputs.dtype).contiguous()
        hidden, cell = hidden.to(inputs.dtype), cell.to(inputs.dtype)
        if self.kind == "lstm":
            outputs, cell = cells.LSTMSteps.apply(inputs, weight, hidden, cell)
        elif self.kind == "gru":
            outputs = cells.GRUSteps.apply(inputs, weight, hidden, self.bias_hh[:, None])
        else:
            outputs = cells.rnn(inputs, weight, hidden)
        return outputs.transpose(0, 1), (outputs[-1], cell)

    def _torch_lstm(self, x: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, State]:
        """One member's axis is where torch's fused kernel expects its layer axis.

        It runs in the weights' precision. Autocast would give cuDNN float16 whatever was asked for,
        and oneDNN has no bfloat16 LSTM for a CPU with AVX2 alone.
        """
        own = (self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        weights = [weight.squeeze(0) for weight in own]
        x, hidden, cell = (each.to(weights[0].dtype) for each in (x.squeeze(0), hidden, cell))
        with torch.autocast(x.device.type, enabled=False):
            outputs, hidden, cell = torch.lstm(
                x, (hidden, cell), weights, True, 1, 0.0, torch.is_grad_enabled(), False, False
            )
        return outputs[None], (hidden, cell)


class Recurrent(nn.Module):
    """Recurrent layers on top of each other, with dropout between them."""

    def __init__(self, seeds: Seeds, kind: Kind, sizes: list[int], dropout: Rates) -> None:
        super().__init__()
        self.layers = nn.ModuleList(RecurrentLayer(seeds, kind, *pair) for pair in pairwise(sizes))
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, states: list[State] | None = None) -> tuple[Tensor, list[State]]:
        finals: list[State] = []
        for depth, layer in enumerate(self.layers):
            x, final = layer(self.dropout(x) if depth else x, states[depth] if states else None)
            finals.append(final)
        return x, finals


class CausalConvolution(nn.Module):
    """Each step sees itself and the `width` − 1 steps before it."""

    def __init__(self, seeds: Seeds, inputs: int, filters: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.linear = Linear(seeds, inputs * width, filters)

    def forward(self, x: Tensor) -> Tensor:
        steps, padded = x.shape[1], F.pad(x, (0, 0, 0, 0, self.width - 1, 0))
        taps = torch.cat([padded[:, tap : tap + steps] for tap in range(self.width)], dim=-1)
        return self.linear(taps.flatten(1, 2)).relu().unflatten(1, x.shape[1:3])


class RecurrentNetwork(nn.Module):
    """A recurrent encoder over the context, and a small decoder for each day ahead.

    `RecurrentModule` says what each setting means.
    """

    def __init__(
        self,
        kind: Kind,
        seeds: Seeds,
        shape: Shape,
        hidden: int | list[int] | None = None,
        layers: int = 2,
        filters: int = 0,
        kernel: int = 5,
        embedding: int = 4,
        dropout: Rates = 0.1,
    ) -> None:
        super().__init__()
        hidden = hidden or shape.by_size(32, 64, 64)
        sizes = [hidden] * layers if isinstance(hidden, int) else hidden
        known = shape.known.width(embedding)
        inputs = shape.past.width(embedding) + known + shape.static.width(embedding)
        self.shape = shape
        self.embedding = Embedding(seeds, shape.categories, embedding)
        self.convolution = CausalConvolution(seeds, inputs, filters, kernel) if filters else None
        self.encoder = Recurrent(seeds, kind, [filters or inputs, *sizes], dropout)
        width = max(sizes)
        self.from_state = Linear(seeds, sizes[-1], shape.horizon * width)
        self.from_known = Linear(seeds, known, width, bias=False)
        self.head = Linear(seeds, width, shape.outputs)

    def forward(self, inputs: Inputs) -> Tensor:
        context, horizon = self.shape.context, self.shape.horizon
        static, past, known = (group.embedded(self.embedding) for group in inputs)
        x = torch.cat([past, known[:, :context], static[:, None].expand(-1, context, -1, -1)], -1)
        if self.convolution is not None:
            x = self.convolution(x)
        _, states = self.encoder(x)
        recalled = self.from_state(states[-1][0]).unflatten(-1, (horizon, -1)).transpose(1, 2)
        planned = self.from_known(known[:, context:].flatten(1, 2))
        decoded = (planned + recalled.flatten(1, 2)).relu()  # [member, lead × batch, width]
        return self.head(decoded).unflatten(1, (horizon, -1))
