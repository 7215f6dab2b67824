"""A fitted stack and the history that its features need, in a run's folder."""

from dataclasses import asdict, replace
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from deepshift.data.days.countries import national_only
from deepshift.errors import UserError
from deepshift.market.inputs import Preparation
from deepshift.market.sales import Sales
from deepshift.market.settings import MarketSettings
from deepshift.market.stack import DemandStack, Members
from deepshift.runs.estimators import dump_estimator
from deepshift.runs.folder import Run
from deepshift.runs.manifest import read_manifest
from deepshift.runs.migrations.demand import load_stack_parts, market_settings

MODEL, HISTORY, VIEWS = "stack.skops", "history.parquet", "views.parquet"
TRUSTED = frozenset(
    {
        "sklearn._loss._loss.CyHalfPoissonLoss",
        "sklearn._loss.link.Interval",
        "sklearn._loss.link.LogLink",
        "sklearn._loss.loss.HalfPoissonLoss",
    }
)


def save_stack(run: Run, stack: DemandStack, sales: Sales) -> None:
    parts = {name: part for name, part in vars(stack).items() if name != "members"}
    parts |= {"inputs": asdict(stack.members.inputs), "learners": stack.members.learners}
    (run / MODEL).write_bytes(dump_estimator(parts))
    sales.weekly.to_parquet(run / HISTORY)
    if sales.views is not None:
        sales.views.to_parquet(run / VIEWS)
    run.facts["data"] = asdict(replace(sales.settings, path=None, views=None, start=None, end=None))
    run.facts["numbered"] = sales.numbered
    run.facts["last_week"] = f"{sales.last_week:%F}"


def load_stack(folder: Path) -> tuple[DemandStack, Sales]:
    manifest = read_manifest(folder)
    if not (folder / MODEL).is_file():
        raise UserError(f"{folder} holds no demand model. Name a run of `deepshift demand`.")
    try:
        stack = _read_stack((folder / MODEL).read_bytes(), manifest["format"])
        sales = Sales(
            MarketSettings(**market_settings(manifest, national_only)),
            pd.read_parquet(folder / HISTORY),
            pd.Timestamp(manifest["last_week"]),
            views=pd.read_parquet(folder / VIEWS) if VIEWS in manifest["files"] else None,
            numbered=list(manifest.get("numbered", [])),
        )
    except (BadZipFile, KeyError, TypeError, ValueError) as error:
        if isinstance(error, UserError):
            raise
        raise UserError(
            f"The demand model in {folder} is damaged ({error}). Fit it again."
        ) from error
    return stack, sales


def _read_stack(content: bytes, version: int) -> DemandStack:
    parts = load_stack_parts(content, version, TRUSTED)
    learners = parts.pop("learners")
    return DemandStack(Members(Preparation(**parts.pop("inputs")), learners), **parts)
