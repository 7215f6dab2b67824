"""The restaurant study's protocol on top of a comparison, with each choice made on validation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from deepshift.comparison.contest import Contest, Entrant
from deepshift.comparison.model_specs import label_of
from deepshift.features.layout import lag_names
from deepshift.models.registry import NETWORKS, REGRESSORS, build
from deepshift.report.page import Page
from deepshift.report.study import add_study
from deepshift.settings import checked

BASELINE = "last-week-enhanced"
REDUCED = "tft-reduced"
FAMILIES = {"classical": REGRESSORS, "network": NETWORKS, "tft": ("tft",)}
RECURRENT = ("rnn", "lstm", "gru", "gru-plus", "tft")


@dataclass
class Study:
    shortlist: int = 8  # of the models that are not recurrent, on each dataset
    seeds: int = 5
    repeated: tuple[str, ...] = ("classical", "network")  # the families whose best is run with each
    columns: tuple[str, ...] = ("model", "dataset", "mae")
    published: tuple[list[str | float], ...] = ()

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        return cls(**checked(cls, settings, "study"))

    def extend(self, contest: Contest, entrants: Mapping[str, Entrant]) -> None:
        """Add the TFT on the LSTM's features, then run each family's best with more seeds."""
        reduced = {}
        for label, entrant in entrants.items():
            settings = entrant.forecaster.settings
            lstm = contest.backtests.get(label_of("lstm", settings.get("target")))
            if (
                (settings["name"], settings.get("features")) == ("tft", "study")
                and lstm
                and "selected" in lstm.facts
            ):
                select = list(
                    dict.fromkeys(lstm.facts["selected"] + lag_names(settings["context"]))
                )
                reduced[label.replace("tft", REDUCED, 1)] = Entrant(
                    build(settings | {"select": select})
                )
        contest.run(reduced)

        self.table = _validation_table(contest)
        self.repeats: dict[str, list[str]] = {}
        again: dict[str, Entrant] = {}
        for family in self.repeated:
            members = self.table[self.table["name"].isin(FAMILIES[family])]
            for label in members.nsmallest(1, "validation_mae").index:
                settings = (dict(entrants) | reduced)[label].forecaster.settings
                selected = contest.backtests[label].facts.get("selected", settings.get("select"))
                seeded = {
                    f"{label}, seed {seed}": Entrant(
                        build(settings | {"select": selected, "seed": seed})
                    )
                    for seed in range(1, self.seeds)
                }
                self.repeats[family], again = [label, *seeded], again | seeded
        contest.run(again)

    def report(self, contest: Contest, board: pd.DataFrame, page: Page) -> dict[str, pd.DataFrame]:
        """Ours beside the published rows, and the chosen models' errors over their seeds."""
        scores = board.set_index("model")
        mae = "mae_weekday_mean" if "mae_weekday_mean" in self.columns else "mae"
        rank = (
            self.table[~self.table["name"].isin(RECURRENT)]
            .groupby("dataset")["validation_mae"]
            .rank()
        )
        listed = self.table["name"].isin(RECURRENT) | rank.le(self.shortlist).reindex(
            self.table.index, fill_value=False
        )
        paper = pd.DataFrame(self.published, columns=self.columns)
        paper.index = list(map(label_of, paper["model"], paper["dataset"]))
        measures = list(self.columns[2:])
        ours = self.table.assign(shortlisted=listed).join(scores[measures])
        table = ours.join(paper[measures].add_prefix("paper_"))
        table = table[table["shortlisted"] | table.index.isin(paper.index)]
        order = ["dataset", "features", "validation_mae", "shortlisted"]
        order += [name for measure in measures for name in (measure, f"paper_{measure}")]
        table = table.sort_values(["dataset", mae])[order].rename_axis("model").reset_index()

        rows = []
        for family, labels in self.repeats.items():
            errors = scores[mae].reindex(labels).dropna()
            share = errors.mean() / scores[mae].get(BASELINE, float("nan"))
            rows.append((family, labels[0], len(errors), errors.mean(), errors.std(), share))
        columns = ["family", "chosen", "seeds", "mae", "spread", "share_of_baseline"]
        chosen = pd.DataFrame(rows, columns=columns)
        add_study(
            page, contest.course.panel, contest.course.origins[0], contest.backtests, table, chosen
        )
        return {"study": table, "chosen": chosen}


def _validation_table(contest: Contest) -> pd.DataFrame:
    rows = {
        label: {
            "name": result.facts["settings"]["name"],
            "dataset": result.facts["settings"].get("target", "actual"),
            "features": len(
                result.facts.get("selected") or result.facts["settings"].get("select") or []
            )
            or None,
            "validation_mae": result.facts.get("validation_mae"),
        }
        for label, result in contest.backtests.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").astype(
        {"features": "Int64", "validation_mae": float}
    )
