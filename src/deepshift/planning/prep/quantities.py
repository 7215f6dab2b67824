"""The prep list: how many of each item to make, and how such a list did in recent weeks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.evaluation.tables import level_column
from deepshift.models.registry import YARDSTICK
from deepshift.planning.forecast.record import Record

CHANCES = (*(percent / 100 for percent in range(1, 100)), 0.995, 0.999)


@dataclass(frozen=True)
class PrepSettings:
    service_level: float = 0.8  # the chance that what is made is enough

    def __post_init__(self) -> None:
        if not 0 < self.service_level < 1:
            raise UserError(
                f"--prep.service_level is between 0 and 1, like 0.8, not {self.service_level}."
            )

    def levels(self, reading: Reading) -> list[float]:
        """The quantiles that a list needs, its own first; none but for items' units."""
        if reading.panel.items and reading.unit != "sales":
            return [self.service_level, *(x for x in CHANCES if x > self.service_level + 1e-6)]
        if self != PrepSettings():
            raise UserError("A prep list needs units of menu items. Name them with --data.item.")
        return []


@dataclass(frozen=True)
class Prep:
    level: float
    rows: pd.DataFrame  # series, date, make, mean, sell_out
    record: pd.DataFrame  # by model, series and date: sold, made, over, short, ran_out

    @classmethod
    def of(cls, rows: pd.DataFrame, levels: Sequence[float], record: Record, panel: Panel) -> Self:
        """rows: the plan's forecasts, with the quantiles of `PrepSettings.levels`."""
        # A continuous forecast of whole units puts the chance of 3 between 2.5 and 3.5.
        slack = 1e-6 if (panel.sales % 1 > 0).sum() > 0.1 * (panel.sales > 0).sum() else 0.5
        quantiles = rows[[level_column(level) for level in levels]].to_numpy() - slack
        make = np.ceil(quantiles[:, 0]).astype(int)
        covered = np.array(levels)[(quantiles <= make[:, None]).sum(axis=1) - 1]
        sell_out = np.where(rows["mean"] > 0, 1 - covered, 0).round(6)
        table = rows[["series", "date"]].assign(make=make, mean=rows["mean"], sell_out=sell_out)
        return cls(levels[0], table, _tried(record, level_column(levels[0]), slack))


def _tried(record: Record, quantile: str, slack: float) -> pd.DataFrame:
    """The model's list beside the yardstick's mean. A day with several forecasts counts once."""
    rows = record.rows
    if rows.empty:
        return pd.DataFrame()
    tables = {}
    for name, made in (
        ("model", np.ceil(record.own[quantile] - slack)),
        ("average", np.floor(rows.loc[rows["model"] == YARDSTICK, "forecast"] + 0.5)),
    ):
        tried = rows.loc[made.index]
        spare = made - (sold := tried["actual"].clip(lower=0))
        figures = {"sold": sold, "made": made, "over": spare.clip(lower=0)}
        figures |= {"short": -spare.clip(upper=0), "ran_out": spare < 0}
        tables[name] = pd.DataFrame(figures).groupby([tried["series"], tried["date"]]).mean()
    return pd.concat(tables, names=["model"])
