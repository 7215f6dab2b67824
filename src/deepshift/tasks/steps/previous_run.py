"""An earlier `fit` or `forecast`, as the start of today's forecast."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import yaml

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.models.saved import MODEL_FILE, Saved, load_model
from deepshift.planning.forecast.adjustments import IDENTITY
from deepshift.planning.forecast.follow_up import CELL, FollowUp
from deepshift.planning.rows import FIGURES, numbered
from deepshift.planning.window import Window, weekday_of
from deepshift.runs.manifest import MANIFEST, read_manifest
from deepshift.runs.migrations.folders import adjustments_of, migrated_config
from deepshift.settings import read_yaml
from deepshift.tables.cells import labels
from deepshift.tasks.steps.unseen import BACKTEST_FILE, backtest_file


@dataclass(frozen=True)
class Earlier:
    saved: Saved[Any]
    settings: dict[str, Any]  # of `forecast`, which hold today unless they are given anew

    @classmethod
    def open(cls, run: str | Path) -> Self:
        saved = load_model(run)
        folder = saved.path.parent
        settings: dict[str, Any] = {"data": saved.data, "horizon": saved.horizon}
        manifest = read_manifest(folder) if (folder / MANIFEST).exists() else {}
        if manifest.get("command") == "forecast":
            try:
                config = read_yaml((folder / "config.yaml").read_text(encoding="utf-8"))
                settings |= migrated_config(config, manifest["format"])
                settings |= {
                    part: dict(settings.get(part, {})) for part in ("data", "staff", "prep")
                }
            except (yaml.YAMLError, TypeError, ValueError) as error:
                raise UserError(f"{folder / 'config.yaml'} is damaged.") from error
        if weekday_of(settings.get("start")) is None:  # a date was for that plan alone
            settings["start"] = None
        if not (settings["data"].get("series") or "ignore" in settings["data"]):
            settings["data"] = settings["data"] | {"series": None}  # they may name several now
        return cls(saved, settings)

    @property
    def files(self) -> dict[str, Path]:
        """The checkpoints, by their names in a run."""
        files = {MODEL_FILE: self.saved.path, BACKTEST_FILE: backtest_file(self.saved)}
        return {name: path for name, path in files.items() if path}

    def require_reach(self, window: Window) -> None:
        if window.reach > self.saved.horizon:
            raise UserError(
                f"{self.saved.path.parent} forecasts {self.saved.horizon} days past the last sale, "
                f"and this plan needs {window.reach}. Give an earlier --start or a shorter "
                f"--horizon, or train again with --horizon {window.leads}."
            )

    def follow_up(self, panel: Panel) -> FollowUp | None:
        """Its plan and those that it carries on, beside the sales since; None if it has none."""
        own = self._table("forecast", panel)
        if own is None:
            return None
        plans = [self._table("earlier", panel), self._table("pending", panel), own]
        forecasts = pd.concat([plan for plan in plans if plan is not None])
        if "unadjusted" in forecasts:
            forecasts["unadjusted"] = forecasts["unadjusted"].fillna(forecasts["forecast"])
        adjusted = self._table("adjusted", panel, ["percent", "amount", "change"])
        changes = adjustments_of(adjusted, own, CELL).reindex(columns=[*CELL, *IDENTITY, "change"])
        return FollowUp.of(forecasts.drop(columns="reason", errors="ignore"), changes, panel)

    def _table(self, name: str, panel: Panel, figures: list[str] = FIGURES) -> pd.DataFrame | None:
        """One of its CSV files, numbered; None if it is not there, or is by other keys."""
        path = self.saved.path.parent / f"{name}.csv"
        if not path.exists():
            return None
        try:
            rows = pd.read_csv(path, dtype=str, keep_default_na=False)
            if list(rows.columns[: rows.columns.get_loc("date")]) != list(panel.keys):
                return None
            texts = [*panel.keys, *rows.columns.intersection(["reason"])]
            table = pd.DataFrame({key: np.asarray(labels(rows[key])) for key in texts}, rows.index)
            for day in rows.columns.intersection(["date", "since"]):
                table[day] = pd.to_datetime(rows[day], format="%Y-%m-%d")
            figures = [*figures, *rows.columns.intersection(["unadjusted"])]
            table[figures] = rows[figures].replace("", "nan").astype(float)
        except (KeyError, ValueError) as error:
            raise UserError(
                f"{path} has been changed and cannot be scored. Restore it, or move it away."
            ) from error
        return numbered(table, panel.keys)
