"""Training many logistic networks, each on all of its own rows at once, as members."""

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
from deepshift.training.memory import keeping_freed_memory

Optimiser = Literal["lbfgsb", "rprop", "lm"]
CANDIDATES = (0.5, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0)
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
            return torch.cat([self._train(batch).cpu() for batch in self._batches(jobs)])

    def losses(self, weights: Tensor, jobs: Sequence[Job]) -> Tensor:
        """Each job's loss under its own row of `weights`."""
        batches = list(self._batches(jobs))
        parts = weights.to(self.device).split([len(batch) for batch in batches])
        return torch.cat(
            [
                self.error(self.network(part, rows.inputs), rows)[0].cpu()
                for part, rows in zip(parts, map(self.rows, batches), strict=True)
            ]
        )

    def choose_bounds(
        self, jobs: Sequence[Job], folds: Sequence[np.ndarray], candidates: Sequence[float]
    ) -> list[float]:
        """For each job, the candidate with the least loss on held-out folds of its own rows.

        `folds` numbers each job's rows. Every job, fold and candidate is one member.
        """
        owners, training, held_out = [], [], []
        for owner, (job, fold) in enumerate(zip(jobs, folds, strict=True)):
            for held in (fold == number for number in np.unique(fold)):
                if not held.all():
                    owners.append(owner)
                    training += [replace(job, bound=b, chosen=~held) for b in candidates]
                    held_out += [replace(job, chosen=held)] * len(candidates)
        totals = np.zeros((len(jobs), len(candidates)))
        if owners:
            losses = self.losses(self.train(training), held_out)
            np.add.at(totals, owners, losses.view(len(owners), -1).numpy())
        middle = len(candidates) // 2  # for a job with too few rows to hold any out
        return [candidates[int(row.argmin()) if row.any() else middle] for row in totals]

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

    def _batches(self, jobs: Sequence[Job]) -> Iterator[Sequence[Job]]:
        rows, weights = max(len(job.inputs) for job in jobs), self.network.weight_count
        inputs, *units = self.network.sizes
        floats = rows * (inputs + 3 * sum(units))
        floats += weights * (rows * units[-1] + 3 * weights if self.optimiser == "lm" else 20)
        size = max(FLOATS_AT_ONCE[self.device.type] // floats, 1)
        return (jobs[first : first + size] for first in range(0, len(jobs), size))

    def _train(self, jobs: Sequence[Job]) -> Tensor:
        rows = self.rows(jobs)
        weights = self.network.nguyen_widrow(Seeds([job.seed for job in jobs])).to(rows.inputs)
        if self.optimiser == "lm":
            return self._levenberg_marquardt(weights, rows)
        closure = self.closure(weights, rows)
        if self.optimiser == "rprop":  # it treats each weight alone, so members stay apart
            rprop = torch.optim.Rprop([weights], lr=0.07)  # MATLAB's first step
            for _ in range(self.iterations):
                rprop.step(closure)
        else:
            bounds = weights.new_tensor([job.bound for job in jobs])[:, None]
            LBFGSB([weights], -bounds, bounds, self.iterations).minimise(closure)
        return weights.detach()

    def _levenberg_marquardt(self, start: Tensor, rows: Rows) -> Tensor:
        present = rows.shares.sign()

        def residuals(weights: Tensor, members: Tensor) -> Tensor:
            errors = self.network(weights, rows.inputs[members]) - rows.targets[members]
            return (errors * present[members]).flatten(1)

        def jacobian(weights: Tensor, members: Tensor) -> Tensor:
            return self.network.jacobian(weights, rows.inputs[members], present[members])

        return levenberg_marquardt(residuals, jacobian, start, self.iterations)
