"""The sums that hold among columns of numbers, or among series."""

from itertools import product

import numpy as np

CENT = 0.01
HOLDS = 0.9  # the share of rows in which a sum must hold; refunds and corrections may break it
FEWEST_ROWS = 3  # that can show a sum
MOST_PARTS, TRIED_ROWS = 7, 20  # with which every sum is tried, on so many rows of each
MOST_SEARCHED, SEARCHED_ROWS = 200, 400  # series among which subtotals are looked for, and days
DEPENDENT = 2e-3  # of a column's size: what rounding leaves once other columns explain it
WHOLE_UNITS = 1000  # whole numbers that reach this may be a currency without cents


def equal(one: np.ndarray, other: np.ndarray, rows: np.ndarray, within: float | np.ndarray) -> bool:
    """Whether the two agree in nearly all of the `rows`, of which there must be some."""
    rows = rows & ~np.isnan(one + other)
    return bool(rows.any() and (np.abs(one - other) <= within)[rows].mean() > HOLDS)


def smallest_coin(*columns: np.ndarray) -> float:
    values = np.abs(np.nan_to_num(np.concatenate(columns)))
    return 1 if not (values % 1).any() and values.max(initial=0) >= WHOLE_UNITS else CENT


def rounding(*columns: np.ndarray) -> float:
    """What a sum of such amounts may be off by."""
    return 2.2 * smallest_coin(*columns)


def signs_of_sum(gap: np.ndarray, parts: list[np.ndarray], within: float) -> list[int] | None:
    """For each part 1, 0 or -1, such that they make up `gap`; None if no such sum holds.

    The sum must hold on the rows of each part too, so a rare one is never passed over.
    """
    rows = ~np.isnan(gap)
    gap, table = gap[rows], np.column_stack([np.zeros(len(rows)), *parts])[rows]
    if len(gap) < FEWEST_ROWS:
        return None
    tested = [np.ones(len(gap), bool), *(part != 0 for part in table.T if part.any())]
    if len(parts) > MOST_PARTS:
        signs = np.round(np.linalg.lstsq(table, gap)[0]).clip(-1, 1)
    else:  # a tax and a commission may be in proportion, which least squares cannot untangle
        every = np.array(list(product([0], *[(0, 1, -1)] * len(parts))))
        few = np.concatenate(
            [np.flatnonzero(own)[:: 1 + own.sum() // TRIED_ROWS] for own in tested]
        )
        signs = every[(np.abs(every @ table[few].T - gap[few]) <= within).sum(axis=1).argmax()]
    holds = all(equal(gap, table @ signs, own, within) for own in tested)
    return signs[1:].astype(int).tolist() if holds else None


def totals_among(values: np.ndarray) -> dict[int, list[int]]:
    """Each column of `values` [row, column] that is the sum of some of the others, with those.

    A column that is itself a total is never among the parts. An empty cell adds nothing.
    """
    values = np.nan_to_num(values[:: 1 + len(values) // SEARCHED_ROWS])
    order = [int(n) for n in np.argsort(values.sum(axis=0), kind="stable") if values[:, n].any()]
    totals: dict[int, list[int]] = {}
    if order[2:] and len(order) <= min(MOST_SEARCHED, len(values) - FEWEST_ROWS):
        # A column that smaller ones make up leaves nothing on the diagonal.
        scaled = values[:, order] / np.linalg.norm(values[:, order], axis=0)
        for place in np.flatnonzero(np.abs(np.diagonal(np.linalg.qr(scaled, "r"))) < DEPENDENT):
            smaller = [n for n in order[:place] if n not in totals]
            weights = np.linalg.lstsq(values[:, smaller], values[:, order[place]])[0]
            parts = [n for n, weight in zip(smaller, weights, strict=True) if round(weight) > 0]
            totals |= _if_total(values, order[place], parts)
    if order and order[-1] not in totals:
        totals |= _if_total(values, order[-1], [n for n in order[:-1] if n not in totals])
    return totals


def are_proportional(values: np.ndarray) -> bool:
    """Whether the columns are one column at different scales, so that their sums prove nothing."""
    sizes = np.linalg.svd(np.nan_to_num(values[-SEARCHED_ROWS:]), compute_uv=False)
    return bool(sizes[1:].max(initial=0) < DEPENDENT * sizes[0])


def _if_total(values: np.ndarray, whole: int, parts: list[int]) -> dict[int, list[int]]:
    total, several = values[:, whole], np.count_nonzero(values[:, parts], axis=1) > 1
    within = np.sqrt(len(parts)) * rounding(total, values[:, parts].ravel())
    holds = several.sum() > 1 and equal(total, values[:, parts].sum(axis=1), total != 0, within)
    return {whole: sorted(parts)} if holds else {}
