"""The recurrences of torch.nn's RNN, LSTM and GRU, for many members at once.

Autograd spends most of a small cell's time on bookkeeping, so the gated cells have backward passes
written out: what does not depend on the next step is done for all steps at once.

    inputs [step, member, batch, gate × hidden], already projected and with their bias
    weight [member, hidden, gate × hidden]
    states [member, batch, hidden]
"""

from typing import Any

import torch
from torch import Tensor

from deepshift.nn.layers import SMALL

tanh_backward = torch.ops.aten.tanh_backward.default
sigmoid_backward = torch.ops.aten.sigmoid_backward.default
_MINUS_ONE = torch.tensor(-1.0)


def tanh(x: Tensor) -> Tensor:
    """On a CPU, torch's sigmoid is up to ten times as fast as its tanh."""
    if x.is_cuda or x.numel() < SMALL:
        return x.tanh()
    return torch.add(_MINUS_ONE, (x + x).sigmoid_(), alpha=2)


def rnn(inputs: Tensor, weight: Tensor, hidden: Tensor) -> Tensor:
    outputs = []
    for step in inputs.unbind():
        hidden = tanh(torch.baddbmm(step, hidden, weight))
        outputs.append(hidden)
    return torch.stack(outputs)


def _weight_gradient(before: Tensor, gates: Tensor) -> Tensor:
    """Sum over steps and batch: the states before each step, times its gates' gradients."""
    return before.transpose(0, 1).flatten(1, 2).mT @ gates.transpose(0, 1).flatten(1, 2)


class LSTMSteps(torch.autograd.Function):
    """Returns the hidden state of every step, and the last cell state."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor]:
        gates = inputs.clone(memory_format=torch.contiguous_format)  # opened in place, step by step
        hiddens, cells, offers = [hidden], [cell], []
        parts = (part.unbind() for part in (gates, *gates.chunk(4, dim=-1)))
        for step, admit, keep, offered, show in zip(*parts, strict=True):
            step.baddbmm_(hiddens[-1], weight)
            offers.append(tanh(offered))
            step.sigmoid_()
            cells.append((keep * cells[-1]).addcmul_(admit, offers[-1]))
            hiddens.append(tanh(cells[-1]).mul_(show))
        states = torch.stack(hiddens)
        ctx.save_for_backward(weight, states, torch.stack(cells), gates, torch.stack(offers))
        return states[1:], cells[-1]

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor, d_cell: Tensor) -> tuple[Tensor, ...]:
        weight, hiddens, cells, gates, offer = ctx.saved_tensors
        admit, keep, _, show = gates.chunk(4, dim=-1)
        squashed = tanh(cells[1:])
        slopes = [
            keep,  # to the cell before; the rest are to the gates
            sigmoid_backward(offer, admit),
            sigmoid_backward(cells[:-1], keep),
            tanh_backward(admit, offer),
            sigmoid_backward(squashed, show),
        ]
        chain = torch.stack(slopes, dim=-2)  # each step's slopes become its gradients in place
        d_gates, to_cell = chain[..., 1:, :].flatten(-2), tanh_backward(show, squashed).unbind()
        parts = (chain[..., :4, :].movedim(-2, 1), chain[..., 4, :], chain[..., 0, :], d_gates)
        by_cell, by_hidden, carried, d_steps = (part.unbind() for part in parts)
        from_outside, transposed = d_outputs.unbind(), weight.mT.contiguous()
        d_hidden = from_outside[-1]
        for t in reversed(range(len(gates))):
            by_cell[t].mul_(torch.addcmul(d_cell, d_hidden, to_cell[t]))
            by_hidden[t].mul_(d_hidden)
            d_cell = carried[t]
            if t:
                d_hidden = torch.baddbmm(from_outside[t - 1], d_steps[t], transposed)
        d_gates = d_gates.transpose(0, 1).contiguous().transpose(0, 1)  # as both its users need it
        d_hidden = torch.bmm(d_steps[0], transposed)
        return d_gates, _weight_gradient(hiddens[:-1], d_gates), d_hidden, d_cell


class GRUSteps(torch.autograd.Function):
    """`bias` [member, 1, 3 × hidden] is the recurrent one, which the reset gate also scales."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, hidden: Tensor, bias: Tensor) -> Tensor:
        hiddens, opened, memories, offers = [hidden], [], [], []
        size = hidden.shape[-1]
        for step in inputs.unbind():
            memory = torch.baddbmm(bias, hidden, weight)
            gates = (step + memory).sigmoid_()
            reset, keep, _ = gates.chunk(3, dim=-1)
            memory = memory[..., 2 * size :]
            offer = tanh(torch.addcmul(step[..., 2 * size :], reset, memory))
            hidden = torch.lerp(offer, hidden, keep)
            hiddens.append(hidden)
            opened.append(gates)
            memories.append(memory)
            offers.append(offer)
        states = torch.stack(hiddens)
        ctx.save_for_backward(weight, states, *map(torch.stack, (opened, memories, offers)))
        return states[1:]

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor, ...]:
        weight, hiddens, gates, memory, offer = ctx.saved_tensors
        reset, keep, _ = gates.chunk(3, dim=-1)
        to_offer = tanh_backward(1 - keep, offer)
        slopes = [
            sigmoid_backward(to_offer * memory, reset),
            sigmoid_backward(hiddens[:-1] - offer, keep),
            to_offer * reset,
        ]
        d_memory = torch.stack(slopes, dim=-2)  # each step's slopes become its gradients in place
        d_hidden, d_hiddens, transposed = torch.zeros_like(hiddens[0]), [], weight.mT.contiguous()
        for t in reversed(range(len(gates))):
            d_hidden = d_hidden + d_outputs[t]
            d_hiddens.append(d_hidden)
            d_step = d_memory[t].mul_(d_hidden[..., None, :]).flatten(-2)
            d_hidden = (d_hidden * keep[t]).baddbmm_(d_step, transposed)
        d_offer = torch.stack(d_hiddens[::-1]).mul_(to_offer)
        d_inputs = torch.cat([d_memory[..., :2, :].flatten(-2), d_offer], dim=-1)
        d_memory = d_memory.flatten(-2)
        d_bias = d_memory.sum(0).sum(1, keepdim=True)
        return d_inputs, _weight_gradient(hiddens[:-1], d_memory), d_hidden, d_bias
