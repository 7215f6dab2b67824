"""Performance profiles (Dolan and Moré, 2002) of scores for which higher is better."""

import numpy as np
import pandas as pd

TIE = 1e-9  # equal scores can differ by rounding


def performance_ratios(scores: pd.DataFrame) -> pd.DataFrame:
    """The best score on each problem (a row) over each solver's (a column): 1 for the best."""
    best = scores.max(axis="columns")
    return scores.rdiv(best, axis="index").mask(scores.ge(best - TIE, axis="index"), 1.0)


def profile(scores: pd.DataFrame) -> pd.DataFrame:
    """Each solver's share of problems within a factor τ of the best, at each τ where one steps."""
    ratios = performance_ratios(scores)
    factors = np.unique(ratios.to_numpy())
    factors = factors[np.isfinite(factors)]
    counts = {name: np.sort(r).searchsorted(factors, side="right") for name, r in ratios.items()}
    return pd.DataFrame(counts, pd.Index(factors, name="tau")) / len(scores)


def share_of_wins(scores: pd.DataFrame) -> pd.Series:
    """The profile at τ = 1. A tie counts for all who share it."""
    return performance_ratios(scores).eq(1).mean()
