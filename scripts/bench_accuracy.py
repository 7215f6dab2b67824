"""Accuracy of `auto` on public data sets, by the backtest of `deepshift compare`."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Covariate, Panel, take_days
from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.evaluation.backtest import backtest
from deepshift.evaluation.finishing import Published, finish
from deepshift.evaluation.forecaster import LEVELS, Forecast
from deepshift.evaluation.tables import score
from deepshift.features.calendar import calendar
from deepshift.features.sampling import spaced
from deepshift.models.registry import build

SETS = {  # country, test start, step, known in advance
    "new-orleans": ("US-LA", "2019-04-22", 1, None),
    "french-bakery": ("FR", "2022-04-02", 7, None),
    "recruit": ("JP", "2017-02-26", 7, None),
    "favorita": ("EC", "2017-04-26", 7, None),
    "rossmann": ("DE", "2015-04-11", 7, "promo"),
    "italy": ("IT", "2023-05-03", 7, None),
    "patio": ("US-NY", "2018-08-20", 3, None),
    "brooklyn": ("US-NY", "2019-01-02", 3, None),
    "campus": ("KR", "2025-01-02", 3, None),
    "nantes": ("FR", "2018-01-08", 7, None),
    "unifesp": ("BR-SP", "2019-02-04", 3, None),
}
ABLATIONS = {
    "anchor": {"name": "anchor"},
    "with learners": {"networks": "none"},
    "with networks": {"learners": "none"},
    "auto": {},
}
DECILES = tuple(level / 10 for level in range(1, 10))


def panel_of(args: argparse.Namespace, name: str) -> Panel:
    country, _, _, known = SETS[name]
    return load(DataSettings(str(args.data / f"{name}.csv"), country=country, known=known)).panel


def run(panel: Panel, name: str, model: dict, horizon: int = 7, step: int | None = None):
    _, start, own_step, _ = SETS[name]
    origins = np.arange(panel.day(start), panel.days, step or own_step)
    return backtest(build(model), panel, origins, horizon)


def against_peers(args: argparse.Namespace, model: dict) -> pd.DataFrame:
    """Beside the peers' recorded errors on the same rows."""
    peers, table = pd.read_csv(args.data / "peers.csv"), {}
    for name in args.sets:
        result = run(panel_of(args, name), name, model)
        own, ours = (
            peers[peers["set"] == name].set_index("peer"),
            score(result.rows, LEVELS).iloc[0],
        )
        if ours["rows"] != own["rows"].iloc[0]:
            raise SystemExit(f"{name}: {ours['rows']} rows, not the peers' {own['rows'].iloc[0]}")
        table[name] = {
            "mae": ours["mae"],
            "best_peer": own["mae"].idxmin(),
            "peer_mae": own["mae"].min(),
            "ratio": ours["mae"] / own["mae"].min(),
            "ratio_lead_1": mae(result.rows.query("lead == 1")) / own["mae_lead_1"].min(),
            "coverage": score(result.rows.query("actual > 0"), LEVELS)["coverage"].item(),
            "bias": ours["bias"],
            "seconds": result.fit_seconds + result.predict_seconds,
            "autogluon_seconds": own["seconds"]["autogluon"],
        }
        print(name, round(table[name]["ratio"], 3), result.facts.get("weights", ""), flush=True)
    results = pd.DataFrame.from_dict(table, orient="index")
    overall = np.exp(np.log(results["ratio"]).mean())
    print(f"\ngeometric mean of MAE over the best peer's: {overall:.3f}")
    return results


def mae(rows: pd.DataFrame) -> float:
    return (rows["actual"] - rows["forecast"]).abs().mean()


def hard_weeks(args: argparse.Namespace, model: dict) -> pd.DataFrame:
    """MAE over Chronos's, four weeks ahead from weekly origins, on some of each set's series.

    A holiday week is the first week of a forecast, if it holds a public holiday.
    """

    def chronos(name: str, panel: Panel) -> pd.DataFrame:
        weights = args.weights.replace("/", "-")
        kept = args.cache and args.cache / f"{name}-{panel.series}-{weights}.parquet"
        if kept and kept.exists():
            return pd.read_parquet(kept)
        rows = run(panel, name, {"name": "chronos", "weights": args.weights}, 28, 7).rows
        if kept:
            rows.to_parquet(kept)
        return rows

    def errors(rows: pd.DataFrame, country: str) -> pd.Series:
        days = calendar(pd.date_range(rows["origin"].min(), rows["date"].max()), country)
        first = rows[rows["lead"] <= 7]
        holiday = first["origin"].map(days["public"][::-1].rolling(7, 1).max()) > 0
        parts = {
            "holiday_weeks": first[holiday],
            "other_weeks": first[~holiday],
            "all_28_days": rows,
            "fourth_week": rows[rows["lead"] > 21],
        }
        return pd.Series({label: mae(part) for label, part in parts.items()})

    table = {}
    for name in args.sets:
        panel = panel_of(args, name)
        panel = panel.select(spaced(panel.series, args.series or panel.series))
        theirs, ours = chronos(name, panel), run(panel, name, model, 28, 7).rows
        table[name] = errors(ours, SETS[name][0]) / errors(theirs, SETS[name][0])
        print(name, table[name].round(3).tolist(), flush=True)
    results = pd.DataFrame(table).T
    results.loc["geometric mean"] = np.exp(np.log(results).mean())
    return results


def closures(args: argparse.Namespace, model: dict) -> pd.DataFrame:
    """In percent: how the status and the flag did on the test spans. They need no model.

    A day without sales counts as shut, from a series' first sale on.
    """
    table = {}
    for name in args.sets:
        panel, (_, start, step, _) = panel_of(args, name), SETS[name]
        origins = np.arange(panel.day(start), panel.days, step)
        ones = np.ones((panel.series, len(origins), 7))
        forecast = Forecast(origins, (0.5,), ones[..., None], ones)
        finished, sold = finish(forecast, panel), np.abs(panel.sales) > 0
        traded = take_days(sold, forecast.days, False)
        shut = take_days(np.logical_or.accumulate(sold, axis=1) & ~sold, forecast.days, False)
        closed = finished.status != Published.OPEN
        table[name] = {
            "trading_days": traded.sum(),
            "wrongly_closed": 100 * closed[traded].mean(),
            "asked_needlessly": 100 * finished.doubtful[traded].mean(),
            "shut_days": shut.sum(),
            "missed": 100 * (~closed)[shut].sum() / max(shut.sum(), 1),
            "missed_unasked": 100 * (~closed & ~finished.doubtful)[shut].sum() / max(shut.sum(), 1),
        }
    return pd.DataFrame.from_dict(table, orient="index")


def ablation(args: argparse.Namespace, model: dict) -> pd.DataFrame:
    """MAE with parts left out."""
    table = {}
    for name in args.sets:
        panel = panel_of(args, name)
        table[name] = {n: mae(run(panel, name, model | own).rows) for n, own in ABLATIONS.items()}
    return pd.DataFrame(table).T


def fev_bench(args: argparse.Namespace, model: dict) -> pd.DataFrame:
    """Two tasks of fev-bench, rebuilt: the last windows, back to back, with a fit before each."""
    tasks = {"restaurant": (_recruit, 28, 8), "rossmann_1D": (_rossmann, 48, 10)}
    table = {}
    for task in args.tasks:
        read, horizon, count = tasks[task]
        (panel, actual), scores = read(args.data.parent / "data"), []
        for origin in (panel.days - horizon * np.arange(1, count + 1))[:: args.every]:
            before = panel.until(origin)
            forecast = build(model).fit(before, horizon).predict(before, origin[None], DECILES)
            quantiles = finish(forecast, before).forecast.quantiles[:, 0]
            ahead = actual[:, origin : origin + horizon]
            if task == "rossmann_1D":  # every model is told which days are open
                quantiles = np.where(ahead[..., None] == 0, 0, forecast.quantiles[:, 0])
            scores.append(_fev_scores(actual[:, :origin], ahead, quantiles))
            print(task, f"{panel.date(origin):%F}", scores[-1], flush=True)
        table[task] = pd.DataFrame(scores).mean().to_dict() | {"windows": len(scores)}
    return pd.DataFrame(table).T


def _fev_scores(past: np.ndarray, actual: np.ndarray, quantiles: np.ndarray) -> dict[str, float]:
    """Of the series that have a past. actual: [series, lead]; quantiles: [series, lead, decile]."""
    scale = pd.DataFrame(np.abs(past[:, 7:] - past[:, :-7])).mean(axis=1).to_numpy()
    started = ~np.isnan(past).all(axis=1)
    error = (actual[..., None] - quantiles)[started]
    pinball = 2 * (error * (np.array(DECILES) - (error < 0))).mean(axis=-1)
    scaled = pinball / np.where(scale > 0, scale, np.nan)[started, None]
    wape = np.nansum(np.abs(error[..., DECILES.index(0.5)])) / np.nansum(actual[started])
    return {"wape": float(wape), "sql": float(np.nanmean(scaled))}


def _recruit(folder: Path) -> tuple[Panel, np.ndarray]:
    visits = pd.read_csv(folder / "recruit/air_visit_data.csv.zip", parse_dates=["visit_date"])
    panel = _as_panel(visits.pivot(index="air_store_id", columns="visit_date")["visitors"], "JP")
    return panel, panel.sales


def _rossmann(folder: Path) -> tuple[Panel, np.ndarray]:
    """Closed days are zeros, but for the half year that some stores lack."""
    table = pd.read_parquet(folder / "rossmann/rossmann.parquet")
    table["StateHoliday"] = table["StateHoliday"] != "0"
    planned = ["Promo", "SchoolHoliday", "StateHoliday"]
    wide = table.set_index(["Store", "Date"])[["Sales", *planned]].astype(float).unstack()
    known = {name: Covariate(wide[name].fillna(0).to_numpy(np.float32)) for name in planned}
    panel = _as_panel(wide["Sales"], "DE", known)
    half = (panel.dates() >= "2014-07-01") & (panel.dates() <= "2014-12-31")
    gap = np.outer(np.isnan(panel.sales[:, half]).all(axis=1), half)
    return panel, np.where(gap, np.nan, np.nan_to_num(panel.sales))


def _as_panel(sales: pd.DataFrame, country: str, known: dict | None = None) -> Panel:
    """sales: a row a store, and a column for every day."""
    assert len(sales.columns) == (sales.columns[-1] - sales.columns[0]).days + 1
    keys, values = pd.DataFrame({"store": sales.index.astype(str)}), sales.to_numpy(float)
    status = (~np.isnan(values)).astype(np.int8)
    return Panel(keys, sales.columns[0], values, status, (country,) * len(keys), known or {})


def main() -> None:
    tables = {"peers": against_peers, "closures": closures, "weeks": hard_weeks}
    tables |= {"ablation": ablation, "fev": fev_bench}

    def names(text: str) -> list[str]:
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables, default="peers")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/bench")
    parser.add_argument("--sets", type=names, default=list(SETS), help="separated by commas")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--effort", type=float, help="of auto")
    parser.add_argument("--weights", default="amazon/chronos-2", help="for chronos, and weeks")
    parser.add_argument("--series", type=int, help="weeks: at most so many of each set")
    parser.add_argument("--cache", type=Path, help="weeks: a folder to keep Chronos's forecasts in")
    parser.add_argument("--tasks", type=names, default=["restaurant", "rossmann_1D"], help="fev")
    parser.add_argument("--every", type=int, default=1, help="fev: score one window in so many")
    parser.add_argument("--out", type=Path, help="a CSV file for the results")
    args = parser.parse_args()
    model = {"name": args.model} | ({"effort": args.effort} if args.effort else {})
    if args.model == "chronos":
        model["weights"] = args.weights
    table = tables[args.table](args, model)
    print(table.round(3).to_string())
    if args.out:
        table.to_csv(args.out, index_label="set")


if __name__ == "__main__":
    main()
