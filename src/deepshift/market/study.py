"""The protocol of "Demand Prediction Using Machine Learning Methods and Stacked Generalization"."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats
from sklearn.base import clone
from sklearn.metrics import root_mean_squared_error

from deepshift.errors import UserError
from deepshift.market.features import OfferWeeks
from deepshift.market.inputs import Preparation
from deepshift.market.learners import DEPTHS, LEVEL_2, STUDY, tuned

SUBSET_SHARE = 0.8  # the paper says only that no subset is the whole training set
FEWEST_ROWS = 100
ALL = "LR+DT+RF+GBT"
TITLES = {
    1: "Table 1. Each learner at level 2, over all four at level 1 (the paper gives the mean)",
    2: "Table 2. Single models and the best stack (the paper gives the best)",
    3: "Table 3. Pairs at level 1 (the paper gives the best)",
    4: "Table 4. Triples at level 1, and all four (the paper gives the best)",
}
PAPER = {  # its RMSE, by table
    1: {"DT": 2.200, "GBT": 2.299, "RF": 2.120, "LR": 1.910},
    2: {"DT": 1.928, "GBT": 1.918, "RF": 1.865, "LR": 2.708, "SG": 1.864},
    3: {"DT+GBT": 1.955, "LR+GBT": 1.957, "LR+DT": 1.962,
        "DT+RF": 1.963, "RF+GBT": 1.870, "LR+RF": 1.927},
    4: {"DT+RF+GBT": 1.894, "LR+DT+RF": 1.909, "LR+DT+GBT": 2.011, "LR+RF+GBT": 1.864, ALL: np.nan},
}  # fmt: skip
CAVEAT = (
    "The data differ: the paper used 1,925 private rows of a Turkish marketplace, with demand "
    "below 20. Compare the order of the models, not the size of their errors."
)


@dataclass(frozen=True)
class Replication:
    runs: pd.DataFrame  # subset, level1, level2 ("" for a single model), rmse
    tables: pd.DataFrame  # table, model, paper, mean_rmse, best_rmse
    tests: pd.DataFrame  # test, between, statistic, p, significant, paper
    inputs: Preparation
    notes: list[str]

    @property
    def leaderboard(self) -> pd.DataFrame:
        stacked = "SG(" + self.runs["level2"] + "): " + self.runs["level1"]
        model = stacked.where(self.runs["level2"] != "", self.runs["level1"]).rename("model")
        scores = self.runs.groupby(model)["rmse"].agg(rmse="mean", best_rmse="min")
        return scores.sort_values("rmse").reset_index()


@dataclass(frozen=True)
class Portion:
    X: np.ndarray
    y: np.ndarray

    def subset(self, seed: list[int]) -> tuple[np.ndarray, np.ndarray]:
        count = len(self.y)
        chosen = np.random.default_rng(seed).permutation(count)[: int(SUBSET_SHARE * count)]
        return self.X[chosen], self.y[chosen]


def split_at_random(usable: np.ndarray, seed: int) -> list[np.ndarray]:
    """Training, validation and test rows, as 50, 20 and 30 in a hundred."""
    if len(usable) < FEWEST_ROWS:
        raise UserError(
            f"The protocol needs {FEWEST_ROWS} weekly rows and there are {len(usable)}. "
            "Give a longer history, or a higher --below if that is set."
        )
    shuffled = np.random.default_rng(seed).permutation(usable)
    return np.split(shuffled, [len(usable) // 2, len(usable) * 7 // 10])


def replicate(
    rows: OfferWeeks,
    parts: list[np.ndarray],
    level2: str,
    subsets: int,
    folds: int,
    seed: int,
    done: Callable[[], None] = lambda: None,
) -> Replication:
    """Run the protocol with `level2` over each combination. `done` is called after each subset."""
    inputs = Preparation.fit(rows.features.iloc[parts[0]])
    X = inputs.design(rows.features).values.astype(float)
    train, validation, test, both = (
        Portion(X[part], rows.units[part]) for part in [*parts, np.concatenate(parts[:2])]
    )
    first = {STUDY[name]: tuned(name, train.X, train.y, DEPTHS, folds, seed) for name in STUDY}

    def predict(subset: int) -> list[pd.DataFrame]:
        """Each level-1 model is fitted once a subset, and serves every combination."""
        stacked = _predictions(first, *train.subset([seed, subset, 0]), [validation, test])
        single = _predictions(first, *both.subset([seed, subset, 1]), [test])
        done()
        return stacked + single

    predictions = Parallel()(map(delayed(predict), range(subsets)))
    sample = predictions[0][0].to_numpy()
    second = {STUDY[n]: tuned(n, sample, validation.y, LEVEL_2, folds, seed) for n in STUDY}
    scores = Parallel()(
        delayed(_score)(*found, validation.y, test.y, second, STUDY[level2])
        for found in predictions
    )
    runs = pd.DataFrame(
        [(subset, *score) for subset, found in enumerate(scores, 1) for score in found],
        columns=["subset", "level1", "level2", "rmse"],
    )
    tables, best = _tables(runs, STUDY[level2])
    notes = [
        CAVEAT,
        "LR is the elastic net, DT the tree, RF the forest and GBT the boosted trees. All subsets "
        "share one test set, so the p-values speak of that set alone.",
        f"Rows were split at random: {len(train.y):,} to train, {len(validation.y):,} for level 2 "
        f"and {len(test.y):,} to test. Later weeks then inform earlier ones, so these are no "
        "forecasts; the default protocol splits by time.",
        f"Tables 2 to 4 have {STUDY[level2]} at level 2. The best stack, SG, is of {best}; the "
        "paper's was of LR+RF+GBT.",
    ]
    if all(single["LR"].nunique() == 1 for _, _, single in predictions):
        notes.append("On demand this small, the penalty of 0.3 leaves LR at level 1 a constant.")
    return Replication(runs, tables, significance(runs), inputs, notes)


def significance(runs: pd.DataFrame) -> pd.DataFrame:
    """ANOVA of the subsets' errors at each level, then a t-test between the levels' best."""
    singles = runs[runs["level2"] == ""].pivot(index="subset", columns="level1", values="rmse")
    stacks = runs[runs["level1"] == ALL].pivot(index="subset", columns="level2", values="rmse")
    single, stack = singles.mean().idxmin(), stacks.mean().idxmin()
    with warnings.catch_warnings(action="ignore"):  # scipy warns of errors that hardly vary
        results = [
            ("ANOVA, level 1", f"best is {single}", stats.f_oneway(*singles.T.to_numpy())),
            ("ANOVA, level 2", f"best is {stack}", stats.f_oneway(*stacks.T.to_numpy())),
            (
                "t-test",
                f"{single} alone against {stack} at level 2",
                stats.ttest_ind(singles[single], stacks[stack], equal_var=False),
            ),
        ]
    table = pd.DataFrame(
        [(test, models, result.statistic, result.pvalue) for test, models, result in results],
        columns=["test", "models", "statistic", "p"],
    )
    paper = ["significant; best is RF", "significant; best is LR", "RF and LR do not differ"]
    return table.assign(significant=table["p"] < 0.05, paper=paper)


def _predictions(
    learners: dict[str, Any], X: np.ndarray, y: np.ndarray, parts: list[Portion]
) -> list[pd.DataFrame]:
    fitted = {name: clone(learner).fit(X, y) for name, learner in learners.items()}
    return [
        pd.DataFrame({name: model.predict(part.X) for name, model in fitted.items()}, dtype=float)
        for part in parts
    ]


def _score(
    on_validation: pd.DataFrame,
    on_test: pd.DataFrame,
    single: pd.DataFrame,
    validation: np.ndarray,
    test: np.ndarray,
    second: dict[str, Any],
    level2: str,
) -> list[tuple[str, str, float]]:
    names = list(single)
    stacks = [(list(chosen), level2) for size in (2, 3) for chosen in combinations(names, size)]
    scores = [(name, "", root_mean_squared_error(test, single[name])) for name in names]
    for chosen, top in stacks + [(names, top) for top in second]:
        model = clone(second[top]).fit(on_validation[chosen].to_numpy(), validation)
        error = root_mean_squared_error(test, model.predict(on_test[chosen].to_numpy()))
        scores.append(("+".join(chosen), top, error))
    return scores


def _tables(runs: pd.DataFrame, level2: str) -> tuple[pd.DataFrame, str]:
    """The paper's four tables with our errors, and the combination with the best single run."""
    errors = runs.groupby(["level1", "level2"])["rmse"].agg(["mean", "min"])
    best = errors.xs(level2, level="level2")["min"].idxmin()

    def run_of(table: int, model: str) -> tuple[str, str]:
        if table == 1:
            return ALL, model
        return (
            (model, "") if model in STUDY.values() else (best if model == "SG" else model, level2)
        )

    rows = [
        (table, model, paper, *errors.loc[run_of(table, model)])
        for table, figures in PAPER.items()
        for model, paper in figures.items()
    ]
    return pd.DataFrame(rows, columns=["table", "model", "paper", "mean_rmse", "best_rmse"]), best
