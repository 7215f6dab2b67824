"""Perceptrons that correct a plain forecast of an item's units. `distribution.py` has its form."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from deepshift.nn.layers import Seeds
from deepshift.nn.mlp import perceptron
from deepshift.optim.adam import FlatAdamW
from deepshift.training.device import chosen_device

MEMBERS, HIDDEN, BATCH = 4, 48, 256
LEARNING_RATE, WEIGHT_DECAY = 5e-3, 0.5
INPUT_NOISE = 0.2  # in standard deviations, so that no single item is memorised
SMALLEST_SPREAD = 0.3  # that an input is divided by: one that hardly varies should hardly count
LARGEST_CORRECTION = 8.0  # in logs


class CountNetwork(nn.Module):
    """Gives the log odds of a sale, and the logs of the further units' mean and shape.

    Its first two inputs are a plain forecast of the first two outputs. It learns a correction to
    them, whose last layer starts with weights of 0.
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
        plain = F.pad(inputs[..., :2], (0, 1), value=1)  # with a log shape of 1
        return plain + self.layers(scaled).clamp(-LARGEST_CORRECTION, LARGEST_CORRECTION)

    def learn(self, inputs: np.ndarray, units: np.ndarray, steps: int) -> None:
        """Standardise `inputs` [row, input], and train for `steps` on the `units` [row] sold."""
        device, random = chosen_device(), self.seeds.generators[0]
        x, y = (torch.tensor(a, dtype=torch.float32, device=device) for a in (inputs, units))
        spread, self.centre = torch.std_mean(x, dim=0, correction=0)
        self.gain = (spread > 0) / spread.clamp(min=SMALLEST_SPREAD)
        rate, decay = (x.new_full([MEMBERS], value) for value in (LEARNING_RATE, WEIGHT_DECAY))
        optimizer = FlatAdamW(self.to(device).parameters(), rate, decay)
        # Rows are drawn anew each step, so the same noise serves every batch.
        noise = INPUT_NOISE * torch.randn(MEMBERS, BATCH, x.shape[1], generator=random).to(device)
        draws = torch.randint(len(x), (steps, MEMBERS, BATCH), generator=random).to(device)
        with torch.enable_grad():
            for step, rows in enumerate(draws):
                rate.fill_(LEARNING_RATE * (1 + math.cos(math.pi * step / steps)) / 2)
                optimizer.descend(count_loss(self(x[rows], noise), y[rows]).sum() / BATCH, clip=1.0)

    @torch.no_grad()
    def ask(self, inputs: np.ndarray) -> np.ndarray:
        """[..., input] -> [3, ...]: the chance of a sale, the further units' mean, their shape."""
        x = torch.from_numpy(inputs).flatten(0, -2).to(device := chosen_device())
        odds, more, shape = self.to(device)(x).mean(dim=0).cpu().double().T
        outputs = torch.stack([odds.sigmoid(), more.exp(), shape.exp()])
        return outputs.numpy().reshape(3, *inputs.shape[:-1])


def count_loss(outputs: Tensor, units: Tensor) -> Tensor:
    """Return each row's negative log-likelihood, less a term that no output changes."""
    odds, log_more, log_shape = outputs.unbind(dim=-1)
    sold, more, shape = (units > 0).float(), (units - 1).clamp(min=0), log_shape.exp()
    both = torch.logaddexp(log_more, log_shape)
    further = torch.lgamma(more + shape) - torch.lgamma(shape)
    further = further + shape * (log_shape - both) + more * (log_more - both)
    return F.binary_cross_entropy_with_logits(odds, sold, reduction="none") - sold * further
