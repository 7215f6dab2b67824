"""Stratified folds that keep a group's rows together."""

import numpy as np


def deal_folds(
    strata: np.ndarray, groups: np.ndarray | None, folds: int, random: np.random.Generator
) -> np.ndarray:
    """Each row's fold. Groups are shuffled, sorted by their commonest stratum and dealt in turn.

    A stratum with fewer groups than there are folds thus has each in a different fold.
    scikit-learn's StratifiedGroupKFold loops in Python over every group and fold.
    """
    if groups is None:
        groups = np.arange(len(strata))
    groups = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, strata.max() + 1), np.int32)
    np.add.at(counts, (groups, strata), 1)
    order = np.lexsort([random.random(len(counts)), counts.argmax(axis=1)])
    return (np.argsort(order) % folds)[groups]
