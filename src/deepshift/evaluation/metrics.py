"""Every forecast metric, defined once, for all rows together or for many groups at a time."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchmetrics import Metric

INTERVAL = ((0.1, 0), (0.9, -1))  # the 80% interval, or else the outermost levels
SMALLEST_ERROR = 0.01  # in gMAE, where one exact hit would otherwise make the whole product 0
SCALED = ("mase", "rmsse", "scaled_pinball")


class Scores(Metric):
    """MAE, sMAPE, gMAE, RMSE, WAPE, bias, pinball loss, and an interval's coverage and width.

    sMAPE, WAPE, bias and coverage are in percent. Bias is that of the summed means.

    MASE, RMSSE and scaled pinball loss divide each error by its series' past errors when forecast
    as the same weekday before, so that small series count as much as large ones. RMSSE is that of
    the mean. The scaled pinball loss is doubled, which makes it MASE for the median alone.
    """

    sums: Tensor

    def __init__(self, levels: Sequence[float], groups: int = 1) -> None:
        super().__init__()
        self.levels = tuple(levels)
        self.add_state("sums", torch.zeros(groups, 14, dtype=torch.float64), dist_reduce_fx="sum")

    def update(
        self,
        actual: Tensor,
        quantiles: Tensor,
        mean: Tensor,
        group: Tensor | None = None,
        naive: Tensor | None = None,
    ) -> None:
        """actual, mean, group: [row]; quantiles: [row, level].

        naive: [row, 2], the mean absolute and squared errors to scale by. A row for which they are
        0 or unknown is left out of the scaled metrics.
        """
        actual, quantiles = actual.double(), quantiles.double()
        median = quantiles[:, self.levels.index(0.5)]
        error, above = (actual - median).abs(), actual[:, None] - quantiles
        low, high = (self.levels.index(x) if x in self.levels else end for x, end in INTERVAL)
        pinball = (above * (above.new_tensor(self.levels) - (above < 0).double())).mean(dim=1)
        naive = error.new_zeros(len(error), 2) if naive is None else naive.double()
        per_error, per_square = torch.where(naive > 0, 1 / naive, 0).unbind(dim=1)
        terms = [
            torch.ones_like(error),
            error,
            2 * error / (actual.abs() + median.abs()).clamp(min=1e-12),
            error.clamp(min=SMALLEST_ERROR).log(),
            error.square(),
            actual.abs(),
            mean - actual,
            pinball,
            (above[:, low] >= 0) & (above[:, high] <= 0),
            quantiles[:, high] - quantiles[:, low],
            per_error > 0,
            error * per_error,
            (mean - actual).square() * per_square,
            2 * pinball * per_error,
        ]
        group = torch.zeros_like(error, dtype=torch.long) if group is None else group
        self.sums.index_add_(0, group, torch.stack(terms, dim=1))

    def compute(self) -> dict[str, Tensor]:
        rows = self.sums[:, 0]
        means = (self.sums[:, 1:10] / rows[:, None]).unbind(dim=1)
        mase, scaled_square, scaled_pinball = (self.sums[:, 11:] / self.sums[:, 10:11]).unbind(1)
        error, relative, log, square, size, excess, pinball, covered, width = means
        return {
            "mae": error,
            "smape": 100 * relative,
            "gmae": log.exp(),
            "rmse": square.sqrt(),
            "wape": 100 * error / size,
            "bias": 100 * excess / size,
            "pinball": pinball,
            "coverage": 100 * covered,
            "width": width,
            "rows": rows.long(),
            "mase": mase,
            "rmsse": scaled_square.sqrt(),
            "scaled_pinball": scaled_pinball,
        }
