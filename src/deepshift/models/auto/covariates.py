"""Which of the user's covariates tell anything about sales. The others would only add noise."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from deepshift.data.days.panel import Panel
from deepshift.features.layout import Layout

BINS = 5
SIGNIFICANCE = 0.002  # so that one of twenty idle columns seldom slips through


def drop_uninformative_covariates(panel: Panel, layout: Layout, misses: np.ndarray) -> Layout:
    """The layout without its idle past and known covariates.

    One stays if the anchor found it an effect, or if the anchor's day-ahead `misses` [series, day]
    differ between its labels or between fifths of its range, as they do when its effect is curved.
    """
    assert layout.anchor
    features, sizes = layout.features(panel), np.abs(misses[~np.isnan(misses)])
    limit = 3 * np.median(sizes) if sizes.size else 0
    misses = misses.clip(-limit, limit)
    effects = dict(zip(layout.inputs("known")[0], layout.anchor.effects, strict=True))

    def tells(group: str, name: str) -> bool:
        alone = replace(layout, names=layout.names | {group: [name]})
        if group == "known" and any(effects[own] for own in alone.inputs(group)[0]):
            return True
        column, delay = getattr(features, group)[name], int(group == "past")
        values, after = column.values[:, : panel.days - delay], misses[:, delay:]
        seen = ~np.isnan(values + after)
        return _differ(values[seen], after[seen], column.labels is None)

    kept = {g: [name for name in layout.names[g] if tells(g, name)] for g in ("past", "known")}
    fewer = replace(layout, names=layout.names | kept)
    left = [effects[name] for name in fewer.inputs("known")[0]]
    return replace(fewer, anchor=replace(layout.anchor, effects=left))


def _differ(values: np.ndarray, misses: np.ndarray, ordered: bool) -> bool:
    """A chi-squared test of the groups' mean misses."""
    if ordered and len(np.unique(values)) > BINS:
        values = np.searchsorted(np.quantile(values, np.arange(1, BINS) / BINS), values)
    _, group, count = np.unique(values, return_inverse=True, return_counts=True)
    if len(count) < 2 or not misses.var():
        return False
    sums = np.bincount(group, misses - misses.mean())
    return bool(chdtrc(len(count) - 1, (sums**2 / count).sum() / misses.var()) < SIGNIFICANCE)
