"""The sums and products that hold among columns of numbers, or among series."""

import numpy as np

CENT = 0.011  # what rounding may leave over in a sum of amounts
MOST_SEARCHED = 200  # series among which subtotals are looked for
_ROWS = 400


def equal(
    one: np.ndarray, other: np.ndarray, rows: np.ndarray, within: float | np.ndarray = 2 * CENT
) -> bool:
    """Whether the two agree in nearly all of the `rows`, of which there must be some."""
    rows = rows & ~np.isnan(one + other)
    return bool(rows.any() and (np.abs(one - other) < within)[rows].mean() > 0.9)


def rounding(*columns: np.ndarray) -> float:
    """What their sum may be off by: more in a currency without cents, but not among counts."""
    values = np.abs(np.nan_to_num(np.concatenate(columns)))
    whole = not (values % 1).any() and values.max(initial=0) >= 1000
    return 1.01 if whole else 2 * CENT


def is_tax_like(part: np.ndarray, base: np.ndarray) -> bool:
    """Whether `part` is a small share of `base` that hardly varies, or has only a few rates."""
    rows = (np.abs(part) > 0) & (np.abs(base) > 0)
    if rows.sum() < 3:
        return False
    share = np.abs(part[rows] / base[rows])
    rates = np.sort(np.unique(np.round(200 * share), return_counts=True)[1])
    steady = share.std() < 0.04 * share.mean() or (
        len(share) > 30 and rates[-3:].sum() > 0.9 * len(share)
    )
    return bool(0.02 < np.median(share) < 0.3 and steady)


def totals_among(values: np.ndarray) -> dict[int, list[int]]:
    """Each column of `values` [row, column] that is the sum of some of the others, with those.

    A column that is itself a total is never among the parts. An empty cell adds nothing.
    """
    values = np.nan_to_num(values[-_ROWS:])
    order = [int(n) for n in np.argsort(values.sum(axis=0), kind="stable") if values[:, n].any()]
    totals: dict[int, list[int]] = {}
    if 2 < len(order) <= min(MOST_SEARCHED, len(values) - 3):
        # A column that smaller ones make up leaves nothing on the diagonal.
        scaled = values[:, order] / np.linalg.norm(values[:, order], axis=0)
        for place in np.flatnonzero(np.abs(np.diagonal(np.linalg.qr(scaled, "r"))) < 2e-3):
            smaller = [n for n in order[:place] if n not in totals]
            weights = np.linalg.lstsq(values[:, smaller], values[:, order[place]])[0]
            parts = [n for n, weight in zip(smaller, weights, strict=True) if weight > 0.5]
            totals |= _if_total(values, order[place], parts)
    if order and order[-1] not in totals:
        totals |= _if_total(values, order[-1], [n for n in order[:-1] if n not in totals])
    return totals


def are_proportional(values: np.ndarray) -> bool:
    """Whether the columns are one column at different scales, so that their sums prove nothing."""
    sizes = np.linalg.svd(np.nan_to_num(values[-_ROWS:]), compute_uv=False)
    return len(sizes) < 2 or bool(sizes[1] < 2e-3 * sizes[0])


def _if_total(values: np.ndarray, whole: int, parts: list[int]) -> dict[int, list[int]]:
    total, several = values[:, whole], np.count_nonzero(values[:, parts], axis=1) > 1
    within = len(parts) ** 0.5 * rounding(total, values[:, parts].ravel())
    holds = several.sum() > 1 and equal(total, values[:, parts].sum(axis=1), total != 0, within)
    return {whole: sorted(parts)} if holds else {}
