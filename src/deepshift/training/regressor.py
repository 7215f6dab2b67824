"""A small ensemble of perceptrons on plain arrays, with scikit-learn's interface."""

import math
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from deepshift.settings import require_positive, unknown

if TYPE_CHECKING:
    from torch import Tensor

LOSSES = {"mae": "l1_loss", "mse": "mse_loss", "huber": "huber_loss"}  # in torch.nn.functional
FARTHEST = 8.0  # standard deviations; an input beyond it is clipped, so one outlier stays harmless
CHUNK = 8192  # rows predicted at a time


class MemberMLP(RegressorMixin, BaseEstimator):
    """Perceptrons that train side by side, each from its own seed. It predicts their mean.

    Inputs and target are standardised, and a missing input counts as its column's mean. The fitted
    weights are numpy arrays, so predicting needs no torch.

    Args:
        members: networks in the ensemble.
        hidden: units a layer.
        layers: hidden layers.
        dropout: after each hidden layer.
        loss: mae, mse, or huber, which turns linear at one standard deviation of the target.
        lr: the first learning rate, which falls to 0 along a cosine.
        weight_decay: AdamW's.
        epochs: passes over the rows, unless `steps` is given.
        steps: batches to train on, however many rows there are.
        batch_size: rows a member and step.
        seed: the first member's seed.
    """

    def __init__(
        self,
        members: int = 4,
        hidden: int = 64,
        layers: int = 2,
        dropout: float = 0.0,
        loss: Literal["mae", "mse", "huber"] = "mse",
        lr: float = 3e-3,
        weight_decay: float = 0.01,
        epochs: float = 20,
        steps: int | None = None,
        batch_size: int = 256,
        seed: int = 0,
    ) -> None:
        self.members = members
        self.hidden = hidden
        self.layers = layers
        self.dropout = dropout
        self.loss = loss
        self.lr = lr
        self.weight_decay = weight_decay
        self.epochs = epochs
        self.steps = steps
        self.batch_size = batch_size
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        import torch

        from deepshift.training.device import chosen_device

        if self.loss not in LOSSES:
            raise unknown("loss", self.loss, LOSSES)
        require_positive(members=self.members, hidden=self.hidden, batch_size=self.batch_size)
        X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", y_numeric=True)
        self.centre_, self.spread_ = _moments(X)
        self.target_centre_, self.target_spread_ = (float(m[0]) for m in _moments(y[:, None]))
        weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight)
        target = (y - self.target_centre_) / self.target_spread_

        device = chosen_device()
        tensors = [
            torch.tensor(values, dtype=torch.float32, device=device)
            for values in (self._standardised(X), target, weight / weight.mean())
        ]
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
            torch.manual_seed(self.seed)  # for dropout
            parameters = [p.detach().cpu().numpy().copy() for p in self._train(*tensors)]
        self.weights_, self.biases_ = parameters[::2], parameters[1::2]
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, ensure_all_finite="allow-nan", reset=False)
        parts = [self._forward(X[first : first + CHUNK]) for first in range(0, len(X), CHUNK)]
        return np.concatenate(parts, dtype=float) * self.target_spread_ + self.target_centre_

    def _train(self, x: "Tensor", y: "Tensor", weight: "Tensor") -> list["Tensor"]:
        import torch

        from deepshift.nn.layers import Seeds
        from deepshift.nn.mlp import perceptron
        from deepshift.optim.adam import FlatAdamW

        seeds = Seeds(range(self.seed, self.seed + self.members))
        sizes = [x.shape[1], *[self.hidden] * self.layers, 1]
        network = perceptron(seeds, sizes, self.dropout).to(x.device)
        rate, decay = (x.new_full([self.members], v) for v in (self.lr, self.weight_decay))
        optimizer = FlatAdamW(network.parameters(), rate, decay)
        loss = getattr(torch.nn.functional, LOSSES[self.loss])

        size = min(self.batch_size, len(x))
        batches = len(x) // size
        steps = self.steps or math.ceil(self.epochs * batches)
        for step in range(steps):
            if step % batches == 0:
                orders = [torch.randperm(len(x), generator=g) for g in seeds.generators]
                epoch = torch.stack(orders).to(x.device).split(size, dim=1)
            rows = epoch[step % batches]  # [member, batch]
            batch = x.index_select(0, rows.flatten()).unflatten(0, rows.shape)
            errors = loss(network(batch).squeeze(-1), y[rows], reduction="none")
            rate.fill_(self.lr * (1 + math.cos(math.pi * step / steps)) / 2)
            optimizer.descend((errors * weight[rows]).sum() / size, clip=1.0)
        return list(network.parameters())

    def _standardised(self, X: np.ndarray) -> np.ndarray:
        scaled = ((X - self.centre_) / self.spread_).clip(-FARTHEST, FARTHEST)
        return np.nan_to_num(scaled, copy=False).astype(np.float32)

    def _forward(self, X: np.ndarray) -> np.ndarray:
        x = self._standardised(X)
        for layer, (weight, bias) in enumerate(zip(self.weights_, self.biases_, strict=True)):
            x = (x.clip(min=0) if layer else x) @ weight + bias  # [member, row, unit]
        return x.mean(axis=0)[:, 0]


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation. A constant or empty column's deviation is 1."""
    known = ~np.isnan(values)
    count = known.sum(axis=0).clip(min=1)
    mean = values.sum(axis=0, where=known, dtype=float) / count
    spread = np.sqrt(np.square(values - mean).sum(axis=0, where=known) / count)
    return mean, np.where(spread > 1e-9 * np.abs(mean), spread, 1.0)
