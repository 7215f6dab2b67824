"""The account of every row and every cent: in a shift, or left out for a reason."""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np
import pandas as pd


class Reason(IntEnum):
    USED = 0
    NOT_DATA = 1
    TOTAL = 2
    NO_DATE = 3
    EXCLUDED = 4
    VOIDED = 5
    REFUNDED = 6
    REPEATED = 7
    REPLACED = 8
    OTHER_KIND = 9
    UNPAID = 10
    TIP = 11
    GIFT_CARD = 12
    FEE = 13
    PERIOD = 14
    STRAY = 15
    NO_AMOUNT = 16
    OUTSIDE = 17
    NO_SALE = 18
    CUT_SHORT = 19
    CLOSED = 20


# Rows for these reasons still tell a covariate's value on their day.
DESCRIPTIVE = [Reason.USED, *(reason for reason in Reason if reason >= Reason.NO_AMOUNT)]
WORDING = {
    Reason.USED: "counted as sales",
    Reason.NOT_DATA: "empty, or not data",
    Reason.TOTAL: "a total of other rows",
    Reason.NO_DATE: "no date or time",
    Reason.EXCLUDED: "excluded by the settings",
    Reason.VOIDED: "voided or cancelled",
    Reason.REFUNDED: "refunded in full",
    Reason.REPEATED: "a repeat of another row",
    Reason.REPLACED: "replaced by a later file",
    Reason.OTHER_KIND: "a payout, a payment or a detail of an order",
    Reason.UNPAID: "an order that is still open",
    Reason.TIP: "a tip",
    Reason.GIFT_CARD: "a gift card, which is a sale when it is spent",
    Reason.FEE: "a charge for service or delivery",
    Reason.PERIOD: "the total of a week or month",
    Reason.STRAY: "dated well after the other sales",
    Reason.NO_AMOUNT: "no amount",
    Reason.OUTSIDE: "outside the start and end dates",
    Reason.NO_SALE: "no sale, on a day or in a shift that has none",
    Reason.CUT_SHORT: "in a shift that the export cuts short",
    Reason.CLOSED: "on a day declared closed",
}


def set_aside(reasons: np.ndarray, rows: np.ndarray, reason: Reason) -> None:
    """Give `reason` to those of `rows` that are still in use. A row keeps its first reason."""
    reasons[rows & (reasons == Reason.USED)] = reason


def reconcile(reasons: np.ndarray, amounts: np.ndarray, taken: Mapping[str, float]) -> pd.DataFrame:
    """`what, rows, amount`: the sales first. Together the lines add up to the file."""
    rows = np.bincount(reasons, minlength=len(Reason))
    sums = np.bincount(reasons, np.nan_to_num(amounts), len(Reason))
    lines = [(WORDING[reason], rows[reason], sums[reason]) for reason in Reason if rows[reason]]
    lines += [(f"taken off: {name}", 0, amount) for name, amount in taken.items() if amount]
    return pd.DataFrame(lines, columns=["what", "rows", "amount"]).round(4)
