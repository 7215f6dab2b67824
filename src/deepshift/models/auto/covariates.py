"""Drop the user's covariates that tell nothing about sales, as they would only add noise."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from deepshift.data.days.panel import Panel
from deepshift.features.layout import Layout

BINS = 5  # groups of equal size into which a numeric column is cut
SIGNIFICANCE = 0.002  # so that one of twenty useless columns seldom slips through
LARGEST_MISS = 3  # times the median miss: larger ones are clipped, so that outliers decide nothing


def drop_uninformative_covariates(panel: Panel, layout: Layout, misses: np.ndarray) -> Layout:
    """Return the layout without the past and known covariates that tell nothing about sales.

    One stays if the anchor found it an effect, or if the anchor's day-ahead `misses` [series, day]
    differ between its labels or between fifths of its range, as they do when its effect is curved.
    """
    assert layout.anchor
    features, sizes = layout.features(panel), np.abs(misses[~np.isnan(misses)])
    limit = LARGEST_MISS * np.median(sizes) if sizes.size else 0
    misses = misses.clip(-limit, limit)
    effects = dict(zip(layout.inputs("known")[0], layout.anchor.effects, strict=True))

    def is_informative(group: str, name: str) -> bool:
        alone = replace(layout, names=layout.names | {group: [name]})
        if group == "known" and any(effects[own] for own in alone.inputs(group)[0]):
            return True
        column = getattr(features, group)[name]
        delay = int(group == "past")  # a past covariate is known only on the next day
        values, after = column.values[:, : panel.days - delay], misses[:, delay:]
        seen = ~np.isnan(values + after)
        return _misses_depend_on(values[seen], after[seen], column.labels is None)

    kept = {
        group: [name for name in layout.names[group] if is_informative(group, name)]
        for group in ("past", "known")
    }
    fewer = replace(layout, names=layout.names | kept)
    kept_effects = [effects[name] for name in fewer.inputs("known")[0]]
    return replace(fewer, anchor=replace(layout.anchor, effects=kept_effects))


def _misses_depend_on(values: np.ndarray, misses: np.ndarray, ordered: bool) -> bool:
    """Return whether the mean miss differs between groups of `values`, by a chi-squared test."""
    if ordered and len(np.unique(values)) > BINS:
        values = np.searchsorted(np.quantile(values, np.arange(1, BINS) / BINS), values)
    _, group, count = np.unique(values, return_inverse=True, return_counts=True)
    if len(count) < 2 or not misses.var():
        return False
    sums = np.bincount(group, misses - misses.mean())
    return bool(chdtrc(len(count) - 1, (sums**2 / count).sum() / misses.var()) < SIGNIFICANCE)
