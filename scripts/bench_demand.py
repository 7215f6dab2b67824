"""Time `deepshift demand` on a config, and score plain regressors on the same test rows.

python scripts/bench_demand.py configs/demand/orange-juice.yaml
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import root_mean_squared_error

PEERS = {
    "plain LightGBM": LGBMRegressor(verbose=-1),
    "plain 20-tree forest": RandomForestRegressor(20, n_jobs=-1, random_state=0),
}
SIMPLE = (
    r"^(price|price of .*|rank|rivals|known:.*|units last week|units, 4-week mean|units expected)$"
)


def timed(*args: str | Path) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "deepshift", "demand", *map(str, args)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def score_peers(run: Path) -> None:
    """Each peer has its default settings and the few features that an analyst would start with."""
    rows = pd.read_parquet(run / "features.parquet").dropna(subset="units")
    test = rows["date"] >= pd.read_csv(run / "backtest.csv")["date"].min()
    X = rows.filter(regex=SIMPLE)
    X = X.fillna(X[~test].median()).set_axis(range(X.shape[1]), axis="columns")
    for name, peer in PEERS.items():
        predicted = peer.fit(X[~test], rows.loc[~test, "units"]).predict(X[test])
        error = root_mean_squared_error(rows.loc[test, "units"], predicted)
        print(f"{name}, {X.shape[1]} features: RMSE {error:,.5g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    config = parser.parse_args().config
    with tempfile.TemporaryDirectory() as folder:
        run, scored = Path(folder, "run"), Path(folder, "scored")
        print(f"fit, test and price: {timed('--config', config, '--out', run):.1f} s")
        print(f"price from the saved run: {timed('--run', run, '--out', scored):.1f} s")
        print(pd.read_csv(run / "leaderboard.csv").to_string(index=False))
        score_peers(run)


if __name__ == "__main__":
    main()
