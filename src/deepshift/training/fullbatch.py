"""Training many logistic networks, each on all of its own rows at once, as members."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from deepshift.nn.layers import Seeds
from deepshift.nn.wcnn import Error, Perceptron, Rows, squared_error
from deepshift.optim.lbfgsb import LBFGSB, Closure
from deepshift.optim.levenberg import levenberg_marquardt
from deepshift.optim.rprop import rprop
from deepshift.training.memory import keeping_freed_memory

Optimiser = Literal["lbfgsb", "rprop", "lm"]
CANDIDATES = (0.5, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0)
SHORT_HISTORY = 5  # pairs; enough for the few iterations that each candidate gets
FLOATS_AT_ONCE = {"cpu": 2**22, "cuda": 2**26}  # a CPU is fastest while a batch fits its cache


@dataclass(frozen=True)
class Job:
    """One network to train."""

    inputs: Tensor  # [row, input]
    targets: Tensor  # [row, target]
    seed: int
    bound: float = np.inf
    chosen: np.ndarray | EllipsisType = ...  # jobs share a table, and each takes its own rows


@dataclass(frozen=True)
class FullBatch:
    network: Perceptron
    iterations: int
    device: torch.device
    optimiser: Optimiser = "lbfgsb"
    error: Error = squared_error  # Levenberg-Marquardt knows no other

    def train(self, jobs: Sequence[Job]) -> Tensor:
        """[job, weight], on the CPU. A job's starting weights depend on its seed alone."""
        with keeping_freed_memory():
            return torch.cat([self._train(jobs[batch]).cpu() for batch in self._batches(jobs)])

    def choose_bounds(
        self, jobs: Sequence[Job], folds: Sequence[np.ndarray], candidates: Sequence[float]
    ) -> list[float]:
        """For each job, the candidate with the least loss on held-out folds of its own rows.

        `folds` numbers each job's rows, and every job and fold is one member. A member takes the
        bounds from the loosest down, each from where the last ended, so `iterations` can be few.
        Going up would not do: a tight bound makes the hidden units alike, and they stay so.
        """
        owners, training, held_out, bounds = [], [], [], sorted(candidates)
        for owner, (job, fold) in enumerate(zip(jobs, folds, strict=True)):
            for held in (fold == number for number in np.unique(fold)):
                if not held.all():
                    owners.append(owner)
                    training.append(replace(job, chosen=~held))
                    held_out.append(replace(job, chosen=held))
        totals = np.zeros((len(jobs), len(bounds)))
        if owners:
            with keeping_freed_memory():
                losses = [
                    self._losses_by_bound(training[batch], held_out[batch], bounds)
                    for batch in self._batches(training)
                ]
            np.add.at(totals, owners, torch.cat(losses).numpy())
        middle = len(bounds) // 2  # for a job with too few rows to hold any out
        return [bounds[int(row.argmin()) if row.any() else middle] for row in totals]

    def rows(self, jobs: Sequence[Job]) -> Rows:
        inputs = [job.inputs[job.chosen] for job in jobs]
        targets = [job.targets[job.chosen] for job in jobs]
        shares = [rows.new_full((len(rows), 1), 1 / len(rows)) for rows in inputs]
        padded = (pad_sequence(part, batch_first=True) for part in (inputs, targets, shares))
        return Rows(*(part.to(self.device).mT.contiguous() for part in padded))

    def closure(self, weights: Tensor, rows: Rows) -> Closure:
        def evaluate() -> Tensor:
            loss, weights.grad = self.network.loss_and_gradient(weights.detach(), rows, self.error)
            return loss

        return evaluate

    def _batches(self, jobs: Sequence[Job]) -> Iterator[slice]:
        rows, weights = max(len(job.inputs) for job in jobs), self.network.weight_count
        inputs, *units = self.network.sizes
        floats = rows * (inputs + 3 * sum(units))
        floats += weights * (rows * units[-1] + 3 * weights if self.optimiser == "lm" else 20)
        # Levenberg-Marquardt's members stop one by one, so its batches soon shrink.
        room = FLOATS_AT_ONCE[self.device.type] * (3 if self.optimiser == "lm" else 1)
        size = max(room // floats, 1)
        size = math.ceil(len(jobs) / math.ceil(len(jobs) / size))  # a small batch costs most a job
        return (slice(first, first + size) for first in range(0, len(jobs), size))

    def _start(self, jobs: Sequence[Job]) -> tuple[Tensor, Rows]:
        rows = self.rows(jobs)
        return self.network.nguyen_widrow(Seeds([job.seed for job in jobs])).to(rows.inputs), rows

    def _losses_by_bound(
        self, jobs: Sequence[Job], held_out: Sequence[Job], bounds: list[float]
    ) -> Tensor:
        """[job, bound], on the held-out rows."""
        (weights, rows), held = self._start(jobs), self.rows(held_out)
        losses: list[Tensor] = []
        for bound in reversed(bounds):
            iterations = self.iterations * (1 if losses else 2)  # the first starts from nothing
            optimiser = LBFGSB([weights], -bound, bound, iterations, SHORT_HISTORY)
            for _ in range(1 + iterations):  # no member waits for a slow one's line searches
                optimiser.step(self.closure(weights, rows))
            losses.insert(0, self.error(self.network(weights, held.inputs), held)[0])
        return torch.stack(losses, dim=1).cpu()

    def _train(self, jobs: Sequence[Job]) -> Tensor:
        weights, rows = self._start(jobs)
        if self.optimiser == "lm":
            return self._levenberg_marquardt(weights, rows)
        closure = self.closure(weights, rows)
        if self.optimiser == "rprop":
            rprop(weights, closure, self.iterations)
        else:
            bounds = weights.new_tensor([job.bound for job in jobs])[:, None]
            LBFGSB([weights], -bounds, bounds, self.iterations).minimise(closure)
        return weights.detach()

    def _levenberg_marquardt(self, start: Tensor, rows: Rows) -> Tensor:
        """Its steps are the same along any axes, so it uses only those that the inputs span.

        One-hot inputs span fewer than there are columns, and a step costs the cube of the weights.
        """
        energy, axes = torch.linalg.eigh(rows.inputs.double() @ rows.inputs.double().mT)
        rank = int((energy > 1e-9 * energy[:, -1:]).sum(dim=1).max().clamp(min=1))
        axes = axes[..., -rank:].to(start)  # [member, input, axis]
        network = replace(self.network, sizes=(rank, *self.network.sizes[1:]))
        inputs, present = axes.mT @ rows.inputs, rows.shares.sign()

        def residuals(weights: Tensor, members: Tensor) -> Tensor:
            errors = network(weights, inputs[members]) - rows.targets[members]
            return (errors * present[members]).flatten(1)

        def jacobian(weights: Tensor, members: Tensor) -> Tensor:
            return network.jacobian(weights, inputs[members], present[members])

        first = self.network.layers(start)[0][
            0
        ]  # the first layer's matrix, which leads the weights
        rest = start[:, first[0].numel() :]
        turned = torch.cat([(first @ axes).flatten(1), rest], dim=1)
        moved = levenberg_marquardt(residuals, jacobian, turned, self.iterations) - turned
        first += network.layers(moved)[0][0] @ axes.mT
        rest += moved[:, -rest.shape[1] :]
        return start
