"""scikit-learn estimators as bytes, by skops. Reading them back runs no stranger's code."""

from typing import Any

from deepshift.errors import UserError

# What our own models are made of, beyond the types that skops trusts by itself.
TRUSTED = {
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBRegressor",
}


def dump_estimator(estimator: Any) -> bytes:
    import skops.io  # slow to import, and most runs store no estimator

    return skops.io.dumps(estimator)


def load_estimator(content: bytes, also_trusted: frozenset[str] = frozenset()) -> Any:
    import skops.io

    needed = skops.io.get_untrusted_types(data=content)
    if strange := sorted(set(needed) - TRUSTED - also_trusted):
        raise UserError(f"The saved model holds types that are not trusted: {', '.join(strange)}.")
    return skops.io.loads(content, trusted=needed)
