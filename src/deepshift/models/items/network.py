"""Perceptrons, as members, that correct a plain forecast of counts. See `evaluation/counts.py`."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from deepshift.nn.layers import Seeds
from deepshift.nn.mlp import perceptron
from deepshift.optim.adam import MemberAdamW
from deepshift.training.device import chosen_device

MEMBERS, HIDDEN, BATCH, RATE, DECAY = 4, 48, 256, 5e-3, 0.5
JITTER = 0.2  # standard deviations of noise on the inputs, so that no single item is memorised
NARROWEST = 0.3  # the inputs are logs, so one that hardly varies should hardly count
LARGEST = 8.0  # correction, in logs


class CountNetwork(nn.Module):
    """Gives the log odds of a sale, and the logs of the further units' mean and shape.

    The first two inputs are its first two outputs until it has learned better.
    """

    centre: Tensor
    gain: Tensor

    def __init__(self, inputs: int, seed: int = 0) -> None:
        super().__init__()
        self.seeds = Seeds(range(100 * seed, 100 * seed + MEMBERS))
        self.layers = perceptron(self.seeds, [inputs, HIDDEN, HIDDEN, 3])
        nn.init.zeros_(self.layers.get_parameter(f"{len(self.layers) - 1}.weight"))
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("gain", torch.zeros(inputs))

    def forward(self, inputs: Tensor, noise: Tensor | float = 0.0) -> Tensor:
        """[row, input] or [member, row, input] -> [member, row, 3]."""
        scaled = ((inputs - self.centre) * self.gain + noise).expand(MEMBERS, -1, -1)
        return F.pad(inputs[..., :2], (0, 1), value=1) + self.layers(scaled).clamp(
            -LARGEST, LARGEST
        )

    def learn(self, inputs: np.ndarray, units: np.ndarray, steps: int) -> None:
        device, random = chosen_device(), self.seeds.generators[0]
        x, y = (torch.tensor(a, dtype=torch.float32, device=device) for a in (inputs, units))
        spread, self.centre = torch.std_mean(x, dim=0, correction=0)
        self.gain = (spread > 0) / spread.clamp(min=NARROWEST)
        rate, decay = (x.new_full([MEMBERS], value) for value in (RATE, DECAY))
        optimizer = MemberAdamW(self.to(device).parameters(), rate, decay, clip=1.0)
        # Rows are drawn anew each step, so the same noise serves every batch.
        noise = JITTER * torch.randn(MEMBERS, BATCH, x.shape[1], generator=random).to(device)
        draws = torch.randint(len(x), (steps, MEMBERS, BATCH), generator=random).to(device)
        with torch.enable_grad():
            for step, rows in enumerate(draws):
                rate.fill_(RATE * (1 + math.cos(math.pi * step / steps)) / 2)
                optimizer.collect(count_loss(self(x[rows], noise), y[rows]).sum() / BATCH)
                optimizer.update()

    @torch.no_grad()
    def ask(self, inputs: np.ndarray) -> np.ndarray:
        """[..., input] -> [3, ...]: the chance of a sale, the further units' mean, their shape."""
        x = torch.from_numpy(inputs).flatten(0, -2).to(device := chosen_device())
        odds, more, shape = self.to(device)(x).mean(dim=0).cpu().double().T
        outputs = torch.stack([odds.sigmoid(), more.exp(), shape.exp()])
        return outputs.numpy().reshape(3, *inputs.shape[:-1])


def count_loss(outputs: Tensor, units: Tensor) -> Tensor:
    """The negative log-likelihood of each row, less a term that no output changes."""
    odds, log_more, log_shape = outputs.unbind(dim=-1)
    sold, more, shape = (units > 0).float(), (units - 1).clamp(min=0), log_shape.exp()
    both = torch.logaddexp(log_more, log_shape)
    further = torch.lgamma(more + shape) - torch.lgamma(shape)
    further = further + shape * (log_shape - both) + more * (log_more - both)
    return F.binary_cross_entropy_with_logits(odds, sold, reduction="none") - sold * further
