"""Accuracy of `auto` beside the peers' recorded errors, by the backtest of `deepshift compare`."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.evaluation.backtest import backtest
from deepshift.evaluation.forecaster import LEVELS
from deepshift.evaluation.tables import score
from deepshift.models.registry import build

SETS = {  # country, test start, step, known in advance
    "new-orleans": ("US-LA", "2019-04-22", 1, None),
    "french-bakery": ("FR", "2022-04-02", 7, None),
    "recruit": ("JP", "2017-02-26", 7, None),
    "favorita": ("EC", "2017-04-26", 7, None),
    "rossmann": ("DE", "2015-04-11", 7, "promo"),
}
ABLATIONS = {
    "anchor": {"name": "anchor"},
    "with lightgbm": {"name": "auto", "learners": "lightgbm"},
    "with mlp": {"name": "auto", "learners": "mlp"},
    "auto": {"name": "auto"},
    "no closures": {"name": "auto", "closures": False},
}


def run(folder: Path, name: str, model: dict, horizon: int = 7):
    country, start, step, known = SETS[name]
    panel = load(DataSettings(str(folder / f"{name}.csv"), country=country, known=known)).panel
    return backtest(build(model), panel, np.arange(panel.day(start), panel.days, step), horizon)


def against_peers(folder: Path, names: list[str], model: dict) -> pd.DataFrame:
    peers, table, leads = pd.read_csv(folder / "peers.csv"), {}, {}
    for name in names:
        result, own = run(folder, name, model), peers[peers["set"] == name].set_index("peer")
        ours = score(result.rows, LEVELS).iloc[0]
        if ours["rows"] != own["rows"].iloc[0]:
            raise SystemExit(
                f"{name}: {ours['rows']} rows, unlike the peers' {own['rows'].iloc[0]}"
            )
        traded = result.rows[result.rows["actual"] > 0]
        leads[name] = score(traded, LEVELS, ["lead"]).set_index("lead").sort_index()
        table[name] = {
            "mae": ours["mae"],
            "best_peer": own["mae"].idxmin(),
            "peer_mae": own["mae"].min(),
            "ratio": ours["mae"] / own["mae"].min(),
            "mae_lead_1": score(result.rows.query("lead == 1"), LEVELS)["mae"].item(),
            "peer_lead_1": own["mae_lead_1"].min(),
            "coverage": score(traded, LEVELS)["coverage"].item(),
            "bias": ours["bias"],
            "seconds": result.fit_seconds + result.predict_seconds,
            "autogluon_seconds": own["seconds"]["autogluon"],
        }
        print(name, result.facts.get("weights", ""), flush=True)
    for metric in ("coverage", "width", "pinball"):
        print(f"\n{metric} by lead, on days with sales")
        print(pd.DataFrame({name: lead[metric] for name, lead in leads.items()}).T.round(1))
    results = pd.DataFrame.from_dict(table, orient="index")
    overall = np.exp(np.log(results["ratio"]).mean())
    print(f"\ngeometric mean of MAE over the best peer's: {overall:.3f}")
    return results


def four_weeks(folder: Path, names: list[str], model: dict) -> pd.DataFrame:
    """MAE as a share of weekday-mean's, in each week of a 28-day horizon."""

    def by_week(name: str, settings: dict) -> pd.Series:
        rows = run(folder, name, settings, 28).rows
        return score(rows.assign(week=(rows["lead"] + 6) // 7), LEVELS, ["week"]).set_index("week")[
            "mae"
        ]

    return pd.DataFrame(
        {n: by_week(n, model) / by_week(n, {"name": "weekday-mean"}) for n in names}
    ).T


def ablation(folder: Path, names: list[str], model: dict) -> pd.DataFrame:
    def mae(name: str, settings: dict) -> float:
        return score(run(folder, name, model | settings).rows, LEVELS)["mae"].item()

    return pd.DataFrame(
        {n: {label: mae(n, own) for label, own in ABLATIONS.items()} for n in names}
    ).T


def main() -> None:
    tables = {"peers": against_peers, "four-weeks": four_weeks, "ablation": ablation}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables, default="peers")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/bench")
    parser.add_argument("--sets", default=",".join(SETS), help="names, separated by commas")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--out", type=Path, help="a CSV file for the results")
    args = parser.parse_args()
    table = tables[args.table](
        args.data, args.sets.split(","), {"name": "auto", "effort": args.effort}
    )
    print(table.round(3).to_string())
    if args.out:
        table.to_csv(args.out, index_label="set")


if __name__ == "__main__":
    main()
