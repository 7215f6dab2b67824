"""The classifiers by name."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from sklearn.tree import DecisionTreeClassifier

from deepshift.classification.estimators import WCNNClassifier
from deepshift.classification.rivals import BoostedTrees, NaiveBayes, Neighbours, PearsonSVM
from deepshift.errors import UserError
from deepshift.nn.wcnn import Perceptron
from deepshift.settings import as_list, unknown

AUTO = "wcnn-auto"
BOUNDED = r"wcnn-(\d+(?:\.\d+)?)"
UNBOUNDED = ("rprop", "lm")
MOST_SVM_ROWS = 5000  # its kernel holds every pair of rows
MOST_LM_PRODUCTS = 10**9  # multiplications in one iteration


RIVALS: dict[str, Callable[[], Any]] = {
    "naive-bayes": NaiveBayes,
    "k-neighbours": Neighbours,
    "svm": PearsonSVM,
    "decision-tree": lambda: DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2),
    "lightgbm": BoostedTrees,
}
USUAL = ("wcnn-1", "wcnn-2", "wcnn-5", AUTO, *UNBOUNDED, *RIVALS)


def batched(names: list[str]) -> list[list[str]]:
    """In the order in which threads should take them. Networks of fixed bounds train together.

    The rivals but LightGBM spend their time in Python, so two at once gain nothing. They run
    beside Levenberg-Marquardt, the slowest, whose long operations leave Python free.
    """
    fixed = [name for name in names if re.fullmatch(BOUNDED, name)]
    order = ["lm", *RIVALS, AUTO, "rprop"]
    batches = [[name] for name in order if name in names]
    return batches[:-1] + [fixed] * bool(fixed) + batches[-1:]


def model_name(given: str) -> str:
    name = str(given).lower()
    name = AUTO if name == "wcnn" else name
    bounded = re.fullmatch(BOUNDED, name)
    if name not in USUAL and not (bounded and float(bounded[1]) > 0):
        raise unknown("classifier", given, USUAL)
    return name


def build(name: str, seed: int, network: Mapping[str, Any]) -> Any:
    """An unfitted classifier. `network` holds what the networks share."""
    if name in RIVALS:
        rival = RIVALS[name]()
        return rival.set_params(random_state=seed) if hasattr(rival, "random_state") else rival
    if name in UNBOUNDED:
        return WCNNClassifier(**network, optimiser=name, bound=None, random_state=seed)  # type: ignore[arg-type]
    bound: Any = "auto" if name == AUTO else float(name.removeprefix("wcnn-"))
    return WCNNClassifier(**network, bound=bound, random_state=seed)


def choose(given: Any, rows: int, network: Perceptron) -> tuple[list[str], list[str]]:
    """The classifiers to run, and a note for each usual one that the table is too large for."""
    names = list(dict.fromkeys(map(model_name, as_list(given) or USUAL)))
    weights = network.weight_count
    excess = {
        "svm": rows > MOST_SVM_ROWS and f"takes at most {MOST_SVM_ROWS:,} rows",
        "lm": weights**2 * max(rows * network.sizes[-1], weights) > MOST_LM_PRODUCTS
        and f"would be too slow with {rows:,} rows and {weights:,} weights",
    }
    notes = []
    for name in [name for name in names if excess.get(name)]:
        if as_list(given):
            raise UserError(f"{name} {excess[name]}. Take it out of --models.")
        notes.append(f"Left out {name}, which {excess[name]}.")
        names.remove(name)
    return names, notes
