"""The study's features, and a LightGBM backtest beside mlforecast's, on one large panel.

Both libraries get the same lags, trees and origins, and one model fed its own forecasts.
Needs the `bench` extra.
"""

import argparse
import time
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import lightgbm
import numpy as np
import pandas as pd
from mlforecast import MLForecast

from deepshift.comparator.regressors import make_regressor
from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.evaluation.backtest import backtest
from deepshift.features.design import Design
from deepshift.features.layout import Layout, lag_names
from deepshift.models.registry import build

LAGS, HORIZON, ORIGINS = 14, 7, 8


@contextmanager
def timed(label: str):
    """Prints the seconds taken, and the share of them spent outside LightGBM."""
    inside = []

    def watched(method):
        def call(*args, **kwargs):
            started = time.perf_counter()
            result = method(*args, **kwargs)
            inside.append(time.perf_counter() - started)
            return result

        return call

    model, started = lightgbm.LGBMRegressor, time.perf_counter()
    with patch.multiple(model, fit=watched(model.fit), predict=watched(model.predict)):
        yield
    seconds = time.perf_counter() - started
    share = f", {1 - sum(inside) / seconds:.0%} of it outside LightGBM" if inside else ""
    print(f"{label}: {seconds:.2f} s{share}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    rossmann = Path(__file__).parents[2] / "shared/data/rossmann/rossmann.parquet"
    parser.add_argument("path", nargs="?", type=Path, default=rossmann)
    parser.add_argument("--country", default="DE")
    parser.add_argument("--trees", type=int, default=100)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    panel = load(DataSettings(str(args.path), country=args.country)).panel

    with timed(f"the study's features for {panel.series:,} series"):
        design = Design(panel, Layout(1, "study", "actual", flags=True), LAGS, relative=False)
        design.matrix(design.cells(0, panel.days), 0)

    origins = panel.days - HORIZON * np.arange(ORIGINS, 0, -1)
    settings = {"name": "lightgbm", "n_estimators": args.trees, "strategy": "recursive"}
    settings |= {"features": "none", "select": lag_names(LAGS), "validation_days": 0}
    with timed("deepshift"):
        backtest(build(settings), panel, origins, HORIZON)

    series, day = np.indices(panel.sales.shape).reshape(2, -1)
    sales = np.nan_to_num(panel.sales).ravel()  # it takes no gaps
    table = pd.DataFrame({"unique_id": series, "ds": day, "y": sales})
    regressor = make_regressor("lightgbm", {"n_estimators": args.trees}, seed=0)
    with timed("mlforecast"):
        peer = MLForecast([regressor], freq=1, lags=range(1, LAGS + 1), num_threads=2)
        peer.cross_validation(table, n_windows=ORIGINS, h=HORIZON, refit=False)


if __name__ == "__main__":
    main()
