"""`deepshift demand`: next week's units for each offer, and what price to ask."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from rich.progress import Progress

from deepshift.data.given import FRAME, Source
from deepshift.errors import UserError
from deepshift.market import describe, scores
from deepshift.market.elasticity import fit_response
from deepshift.market.features import OfferWeeks
from deepshift.market.grid import Market
from deepshift.market.learners import MEMBERS, STUDY, side_by_side
from deepshift.market.price import OBSERVATIONAL, Pricing, price_offers
from deepshift.market.sales import Sales
from deepshift.market.saved import load_stack, save_stack
from deepshift.market.settings import MarketSettings
from deepshift.market.sources import add_later, add_plan, add_views, load_sales
from deepshift.market.stack import WEIGHTS, DemandStack, split_by_time, try_stack
from deepshift.market.study import Replication, replicate, split_at_random
from deepshift.report.demand import add_accuracy, add_reading, answer, demand_page, study_page
from deepshift.runs.files import write_csv
from deepshift.runs.folder import Run, new_run
from deepshift.settings import as_list, checked, paths_of, unknown
from deepshift.tables.settings import FileSettings
from deepshift.tasks.steps.progress import progress_bars

EXACT = ("price", "cost", "lowest_price", "highest_price", "best_price")
# With --run, only what leaves the stack's features alone can be set anew.
RENAMEABLE = ("time", "value", "price")
RESETTABLE = {
    "cost",
    "margin",
    "start",
    "end",
    "exclude",
    "overlap",
    "date_format",
    *vars(FileSettings()),
}


@dataclass(frozen=True)
class Demand:
    folder: Path
    facts: dict[str, str]
    notes: list[str]
    pricing: Pricing | None = None  # not under the paper's protocol
    leaderboard: pd.DataFrame | None = None  # not from a saved run
    replication: Replication | None = None  # only under the paper's protocol
    headline: Sequence[str] = ()  # the answer, in sentences


@dataclass(frozen=True)
class DemandRecipe:
    """The settings of `demand` that say how to fit."""

    protocol: str
    test_start: str | None
    members: list[str]
    level2: str
    below: float | None
    subsets: int
    folds: int
    seed: int

    def __post_init__(self) -> None:
        if self.protocol not in ("time", "paper"):
            raise unknown("protocol", self.protocol, ["time", "paper"])
        for name in self.members:
            if name not in MEMBERS:
                raise unknown("member", name, MEMBERS)
        combiners = [*STUDY, WEIGHTS] if self.protocol == "time" else list(STUDY)
        if self.level2 not in combiners:
            raise unknown("level-2 model", self.level2, combiners)
        if min(self.subsets, self.folds) < 2 or not 0 <= self.seed < 2**31:
            raise UserError("--subsets and --folds must be at least 2, and --seed at least 0.")


def demand(
    source: Source = None,
    *,
    data: MarketSettings | Mapping[str, Any] | None = None,
    plan: Any = None,
    run: str | Path | None = None,
    protocol: Literal["time", "paper"] = "time",
    test_start: str | None = None,
    members: str | list[str] | None = None,
    level2: str | None = None,
    below: float | None = None,
    subsets: int = 20,
    folds: int = 10,
    seed: int = 0,
    jobs: int | None = None,
    device: str = "auto",
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Demand:
    """Predict next week's units for each offer, and what price to ask.

    Args:
        source: A file or a DataFrame of order lines or weekly rows. With `run`, newer ones.
        data: How to read it.
        plan: A file (or DataFrame) of offers with their planned prices and promotions.
        run: An earlier run whose stack scores the plan, without training again.
        protocol: `time` tests on the last weeks; `paper` repeats the marketplace study.
        test_start: The first day of the test weeks. By default the last fifth of the rows.
        members: Level 1, from elastic-net, tree, forest, boosting, lightgbm, log-log and mlp.
        level2: One of the first four, or `weights`, which is the default except for the paper.
        below: Use only rows with fewer units than this. The paper's cut is 20.
        subsets: Random subsets, in the paper's protocol.
        folds: Folds for tuning, in the paper's protocol.
        seed: For every random choice.
        jobs: Models to fit at a time. By default one a core.
        device: Where torch computes: auto (a GPU if there is one), cpu, cuda or cuda:N.
        out: The folder for the results. By default a new one under runs/.
        overwrite: Replace a finished run in that folder.
        progress: Show a progress bar.
    """
    chosen = _chosen(source, data)
    settings = MarketSettings(**checked(MarketSettings, chosen, "data"))
    given = source if isinstance(source, pd.DataFrame) else settings.path
    level2 = level2 or (WEIGHTS if protocol == "time" else "elastic-net")
    names = list(dict.fromkeys(as_list(members) or MEMBERS))
    recipe = DemandRecipe(protocol, test_start, names, level2, below, subsets, folds, seed)
    if run and (protocol == "paper" or (out and Path(out).resolve() == Path(run).resolve())):
        raise UserError("--run scores a plan: it takes no --protocol, and needs another --out.")

    with (
        new_run("demand", out, overwrite, reads=(settings, plan, run)) as folder,
        progress_bars(progress) as bars,
    ):
        stack, sales = (
            _saved(Path(run), given, {n: vars(settings)[n] for n in chosen})
            if run
            else (None, _read(given, settings))
        )
        sales = add_views(sales, settings.views) if settings.views else sales
        sales = sales if plan is None else add_plan(sales, plan)
        rows = OfferWeeks(Market(sales))
        with side_by_side(jobs):
            if stack:
                result = _score(folder, rows, stack)
            else:
                from deepshift.training.device import on_device  # scoring a plan needs no torch

                with on_device(device):
                    result = (_fit if protocol == "time" else _study)(folder, rows, recipe, bars)
        used = replace(sales.settings, path=_recorded(given), views=_recorded(settings.views))
        config = {"data": asdict(used), "plan": _recorded(plan), "run": _recorded(run)}
        folder.write_config(config if run else config | asdict(recipe))
    return replace(result, pricing=result.pricing and result.pricing.as_given(sales.numbered))


def _chosen(source: Source, data: MarketSettings | Mapping[str, Any] | None) -> dict[str, Any]:
    """The settings that the caller gave. In a mapping, None is a choice too."""
    if isinstance(data, MarketSettings):
        data = {name: value for name, value in asdict(data).items() if value is not None}
    given = dict(data or {}) | ({"path": source} if isinstance(source, str | Path) else {})
    return {name: str(value) if isinstance(value, Path) else value for name, value in given.items()}


def _recorded(source: Any) -> Any:
    """A source as config.yaml holds it."""
    if source is None or isinstance(source, pd.DataFrame):
        return None if source is None else FRAME
    paths = [str(path) for path in paths_of(source)]
    return paths[0] if len(paths) == 1 else paths


def _read(given: Any, settings: MarketSettings) -> Sales:
    if given is None:
        raise UserError("Name a file of order lines or weekly rows: deepshift demand FILE.")
    return load_sales(given, settings)


def _saved(run: Path, given: Any, chosen: dict[str, Any]) -> tuple[DemandStack, Sales]:
    stack, sales = load_stack(run)
    changes = {n: v for n, v in chosen.items() if n in RESETTABLE or (v and n in RENAMEABLE)}
    sales = replace(sales, settings=replace(sales.settings, **changes))
    return stack, sales if given is None else add_later(sales, given)


def _fit(folder: Run, rows: OfferWeeks, recipe: DemandRecipe, bars: Progress) -> Demand:
    spans = split_by_time(rows, rows.usable(recipe.below), recipe.test_start)
    bar = bars.add_task("Fitting the stack", total=len(spans) * len(recipe.members))
    trial = try_stack(
        rows,
        spans,
        recipe.members,
        recipe.level2,
        recipe.seed,
        recipe.below,
        lambda: bars.advance(bar),
    )
    leaderboard, backtest = scores.leaderboard(rows, trial), scores.backtest(rows, trial)
    inputs, facts = trial.tested.members.inputs, describe.facts(rows)
    notes = describe.notes(rows) + describe.preparation(rows, inputs, recipe.below)
    pricing = _price(folder, rows, trial.final)

    write_csv(folder / "leaderboard.csv", leaderboard)
    write_csv(folder / "backtest.csv", backtest)
    write_csv(folder / "missing.csv", inputs.repairs())
    rows.table().to_parquet(folder / "features.parquet")
    save_stack(folder, trial.final, rows.market.sales)
    headline = answer(pricing.demand, leaderboard)
    page = demand_page(pricing, headline, describe.notes(rows))
    add_accuracy(page, leaderboard, backtest)
    add_reading(page, facts, inputs.repairs())
    page.write(folder / "report.html")
    return Demand(
        folder.folder, facts, [*notes, OBSERVATIONAL], pricing, leaderboard, None, headline
    )


def _score(folder: Run, rows: OfferWeeks, stack: DemandStack) -> Demand:
    pricing, notes = _price(folder, rows, stack), describe.notes(rows)
    headline = answer(pricing.demand, None)
    demand_page(pricing, headline, notes).write(folder / "report.html")
    return Demand(
        folder.folder, describe.facts(rows), [*notes, OBSERVATIONAL], pricing, headline=headline
    )


def _study(folder: Run, rows: OfferWeeks, recipe: DemandRecipe, bars: Progress) -> Demand:
    parts = split_at_random(rows.usable(recipe.below), recipe.seed)
    bar = bars.add_task("Tuning, then fitting each subset", total=recipe.subsets)
    found = replicate(
        rows,
        parts,
        recipe.level2,
        recipe.subsets,
        recipe.folds,
        recipe.seed,
        lambda: bars.advance(bar),
    )
    facts = describe.facts(rows)
    notes = rows.market.sales.notes + describe.preparation(rows, found.inputs, recipe.below)
    tables = {"leaderboard": found.leaderboard, "tables": found.tables, "runs": found.runs}
    for name, table in (tables | {"missing": found.inputs.repairs()}).items():
        write_csv(folder / f"{name}.csv", table)
    write_csv(folder / "tests.csv", found.tests, exact=["p"])
    page = study_page(found, found.notes + notes)
    add_reading(page, facts, found.inputs.repairs())
    page.write(folder / "report.html")
    return Demand(folder.folder, facts, notes + found.notes, None, found.leaderboard, found)


def _price(folder: Run, rows: OfferWeeks, stack: DemandStack) -> Pricing:
    if not len(rows.coming):
        raise UserError("No offer is live in the week to predict. Raise --data.live_weeks.")
    pricing = price_offers(rows, stack, fit_response(rows))
    write_csv(folder / "demand.csv", pricing.demand, EXACT)
    write_csv(folder / "prices.csv", pricing.prices, EXACT)
    return pricing
