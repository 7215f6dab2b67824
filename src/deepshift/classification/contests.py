"""The study's two comparisons: the ways to train a network, then the best against the rivals."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from deepshift.classification import classifiers
from deepshift.classification.validation import METRICS, Validation
from deepshift.evaluation.profiles import share_of_wins

Published = Mapping[str, Mapping[str, float]]  # metric: model: share of wins


@dataclass(frozen=True)
class Ranking:
    title: str
    wins: pd.DataFrame  # model, then for each metric its share of repeats, of folds, and published

    def percentages(self) -> pd.DataFrame:
        """For people to read."""
        shares = (100 * self.wins.set_index("model")).round().astype("Int64")
        return shares.rename(columns=lambda name: f"{name.replace('_', ' ')} %").reset_index()


def contests(validation: Validation, published: Published) -> list[Ranking]:
    networks = [name for name in validation.leaderboard["model"] if name not in classifiers.RIVALS]
    # `wcnn-auto` repeats one of the fixed bounds in each fold, so it would only blur their shares.
    fixed = [name for name in validation.counts if name in networks and name != classifiers.AUTO]
    rivals = [name for name in validation.counts if name in classifiers.RIVALS]
    fields = [
        ("ways to train the network", fixed, published),
        ("the best network and the other classifiers", networks[:1] + rivals, {}),
    ]
    found = [
        Ranking(title, _wins(validation, names, shares))
        for title, names, shares in fields
        if len(names) > 1
    ]
    everyone = list(validation.counts)
    return found or [Ranking("all classifiers", _wins(validation, everyone, {}))]


def _wins(validation: Validation, models: list[str], published: Published) -> pd.DataFrame:
    columns = {}
    for metric in METRICS:
        columns[metric] = share_of_wins(validation.scores(metric)[models])
        columns[f"{metric}_by_fold"] = share_of_wins(validation.scores(metric, True)[models])
        if metric in published:
            columns[f"{metric}_paper"] = pd.Series(published[metric], models, dtype=float)
    return pd.DataFrame(columns).rename_axis("model").reset_index()
