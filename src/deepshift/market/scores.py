"""The stack, its members and simple rules, scored on the test weeks."""

import numpy as np
import pandas as pd

from deepshift.features.history import first_of
from deepshift.market.features import OfferWeeks, mean_before
from deepshift.market.stack import Trial

METRICS = ["rmse", "mae", "wape", "bias", "rows"]


def backtest(rows: OfferWeeks, trial: Trial) -> pd.DataFrame:
    """The test rows: their offer and date, `actual`, and a column for each model."""
    table = pd.DataFrame({"actual": rows.units[trial.test]} | _predictions(rows, trial))
    return rows.labels(trial.test).join(table, lsuffix="_offer")


def leaderboard(rows: OfferWeeks, trial: Trial) -> pd.DataFrame:
    import torch  # slow to import, and scoring a plan does not need it

    from deepshift.evaluation.metrics import Scores

    actual, board = torch.tensor(rows.units[trial.test]), []
    for name, values in _predictions(rows, trial).items():
        scores, predicted = Scores([0.5]), torch.tensor(values)
        scores.update(actual, predicted[:, None], predicted)
        found = scores.compute()
        board.append({"model": name} | {metric: found[metric].item() for metric in METRICS})
    table = pd.DataFrame(board).sort_values("rmse", kind="stable", ignore_index=True)
    return table.assign(weight=table["model"].map(trial.tested.weights).astype(float).round(3))


def _predictions(rows: OfferWeeks, trial: Trial) -> dict[str, np.ndarray]:
    """A rule that has no history to go by gives the mean of the training rows."""
    market = rows.market
    overall = np.nanmean(rows.units[rows.week < rows.week[trial.test[0]]])
    rules = {
        "past-mean": rows.at(mean_before(np.where(market.live, market.units, np.nan))),
        "last-week": rows.features["units last week"].to_numpy(),
        "overall-mean": np.full(len(rows.units), overall),
    }
    return trial.predictions | {
        name: first_of(values[trial.test], overall) for name, values in rules.items()
    }
