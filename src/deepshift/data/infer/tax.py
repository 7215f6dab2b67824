"""What a column of tax shows of the amount that it was levied on."""

import numpy as np

from deepshift.data.infer.sums import FEWEST_ROWS, rounding, smallest_coin

TRIED_RATES = 40
DRIFT = 0.002  # the share by which a tax at one rate may vary, as sums of rounded taxes do
LOWEST, HIGHEST = 0.02, 0.3  # rates
RATE_STEPS = ((0.005,), (0.0025,), (0.00125, 0.0005))  # of legal rates: 20%, 8.25%, 8.875%, 9.15%
TO_THE_CENT = 0.97  # the share of amounts whose tax a rate must give exactly
NEAR = 1.5e-4  # how far from the legal rate the taxes of whole orders or days may come out
ENOUGH_ROWS = 30  # at one rate, where most rows have others
CLEAR_SHARE, CLEAR_ROWS = 0.25, 8  # of a part's rows, that it must bring to one rate or take off it
HALF = 0.501  # of a coin, with room for the rounding of floats


def at_one_rate(tax: np.ndarray, base: np.ndarray) -> np.ndarray:
    """The largest set of rows in which the tax is one share of `base`."""
    taxed = (tax > 0) & (base > 0)
    if not taxed.any():
        return taxed
    rates = np.quantile(tax[taxed] / base[taxed], np.linspace(0, 1, TRIED_RATES))
    within = rounding(tax, base) / 2 + DRIFT * tax
    return max((taxed & (np.abs(tax - rate * base) <= within) for rate in rates), key=np.sum)


def is_tax_like(part: np.ndarray, base: np.ndarray) -> bool:
    rows = at_one_rate(part, base)
    steady = rows.sum() >= max(FEWEST_ROWS, CLEAR_SHARE * (part > 0).sum())
    return bool(steady and LOWEST < part[rows].sum() / base[rows].sum() < HIGHEST)


def holds_untaxed(amount: np.ndarray, part: np.ndarray, tax: np.ndarray) -> bool | None:
    """Whether the tax is one share of `amount` only once `part` is taken off; None if unclear."""
    without, within = (at_one_rate(tax, base).sum() for base in (amount - part, amount))
    exact = max(without, within) >= TO_THE_CENT * (tax > 0).sum()
    clear = max(FEWEST_ROWS if exact else CLEAR_ROWS, CLEAR_SHARE * (part * tax > 0).sum())
    return bool(without > within) if abs(without - within) >= clear else None


def holds_tax(amount: np.ndarray, tax: np.ndarray) -> bool | None:
    """Whether a legal rate gives the tax from `amount` less tax, and not from all of it.

    None if both fit, as 25% within an amount is 20% of it, or if neither does.
    """
    rows = at_one_rate(tax, amount)
    if rows.sum() < max(FEWEST_ROWS, min(ENOUGH_ROWS, (tax > 0).sum() / 2)):
        return None
    amount, tax = np.unique(np.column_stack([amount, tax])[rows], axis=0).T
    half = HALF * smallest_coin(amount, tax)
    # Where prices include tax, its rounding is in the base as well.
    bases = [(amount - tax, half * amount.sum() / (amount - tax).sum()), (amount, half)]
    for exactly in (True, False):
        inside, on_top = (_oddness(tax, base, within * exactly) for base, within in bases)
        if min(inside, on_top) < len(RATE_STEPS):
            alone = max(inside, on_top) == len(RATE_STEPS) and (exactly or min(inside, on_top) <= 1)
            return inside < on_top if alone or on_top > inside + 1 else None
    return None


def _oddness(tax: np.ndarray, base: np.ndarray, within: float) -> int:
    """The position in `RATE_STEPS` of the plainest rate that fits; its length if none does.

    A rate must give nearly each tax `within` so much. With 0, it need only be near on average.
    """
    rate = base @ tax / (base @ base)
    error = np.std(tax - rate * base) / np.sqrt(base @ base)

    def fits(legal: float) -> bool:
        if within:
            return (np.abs(tax - legal * base) <= within).mean() >= TO_THE_CENT
        return abs(legal - rate) < NEAR + 3 * error

    fitting = [any(fits(round(rate / step) * step) for step in steps) for steps in RATE_STEPS]
    return [*fitting, True].index(True)
