"""Each row's amount, and whether it is a sale or has a reason to be left out."""

import re

import numpy as np
import pandas as pd

from deepshift.data.apply import marks
from deepshift.data.apply.ledger import Reason, set_aside
from deepshift.data.apply.roles import Roles
from deepshift.data.apply.tradingday import NO_DAY, Times, day_number
from deepshift.data.headers import role_of
from deepshift.data.settings import DataSettings, with_rows
from deepshift.errors import Doubt, UserError
from deepshift.settings import some
from deepshift.tables import names
from deepshift.tables.cells import combined, distinct, is_blank, matching, refuse_cells
from deepshift.tables.dates import DATE_LIKE
from deepshift.tables.numbers import parse_numbers
from deepshift.tables.table import Table

REVERSING = 0.9  # the share of negative voids that match a listed sale, if they cancel such sales
UNDOING = 0.5  # likewise of refunds, whose sale may be before the export starts
WHOLE_TIMES = 0.05  # how near rows of totals come to once, twice or more times the other rows
LOST_ROWS, LOST_SHARE = 3, 0.02  # sales without a date that are only noted; more stop the reading
WORDS_APART = 3  # unknown words that are asked about one by one; more would be too many choices


def count_rows(
    table: Table, roles: Roles, settings: DataSettings, keys: list[pd.Categorical], times: Times
) -> tuple[np.ndarray, dict[str, float], np.ndarray]:
    """Each row's amount, the sum that each subtracted column took off, and each row's reason."""
    day, dated, measure = times.day, times.day != NO_DAY, roles.measure
    _refuse_other_table(table, roles, dated)
    reason, said = _by_settings(table, roles, settings, day), dict(marks.marked(table, roles))
    meant = dated & (reason == Reason.USED) & ~_have(said, Reason.VOIDED, Reason.OTHER_KIND)

    def repeats(rows: np.ndarray) -> np.ndarray:
        """Those of the rows that are not their order's first. Numbers restart by day and store."""
        order = table[str(measure.once_per)]
        rows = rows & ~is_blank(order)
        orders = combined(distinct(order)[0], day, *(key.codes for key in keys))
        rows[rows] = pd.Series(orders[rows]).duplicated()
        return rows

    def numbers(name: str) -> np.ndarray:
        hint = table.decimal if table[name].dtype.kind == "O" else None
        flag = name in roles.marks and name in measure.subtract
        values = parse_numbers(table[name], settings.decimal, hint, False if flag else meant)
        return np.where(repeats(meant), 0, values) if name in measure.per_order else values

    amount, parts = (
        measure.amounts(table, numbers) if measure.factors else (np.where(dated, 1.0, np.nan), {})
    )
    _follow_marks(table, roles, said, amount, day, reason)
    _set_aside_non_sales(table, roles, times, amount, reason)
    if measure.once_per and not measure.per_order:
        set_aside(reason, repeats(reason == Reason.USED), Reason.REPEATED)
    for name, own in said.items():
        odd = (own == marks.UNKNOWN) & (reason == Reason.USED) & (amount != 0)
        ask_about_words(settings, name, table.labels(name), amount, odd)
    return amount, {n: float(part[~np.isnan(amount)].sum()) for n, part in parts.items()}, reason


def _by_settings(table: Table, roles: Roles, settings: DataSettings, day: np.ndarray) -> np.ndarray:
    """Each row's reason, as far as the settings name the rows to leave out."""
    reason = np.zeros(len(day), np.int8)
    set_aside(reason, marks.rows_with(table, roles.rows["exclude"]), Reason.EXCLUDED)
    set_aside(reason, marks.rows_with(table, roles.rows["sums"]), Reason.TOTAL)
    if settings.start:
        set_aside(
            reason, (day != NO_DAY) & (day < day_number("start", settings.start)), Reason.OUTSIDE
        )
    if settings.end:
        set_aside(reason, day > day_number("end", settings.end), Reason.OUTSIDE)
    return reason


def _have(said: dict[str, np.ndarray], *wanted: int) -> np.ndarray:
    """The rows that have one of these marks in any column."""
    return np.any([own == mark for own in said.values() for mark in wanted], axis=0)


def _follow_marks(
    table: Table,
    roles: Roles,
    said: dict[str, np.ndarray],
    amount: np.ndarray,
    day: np.ndarray,
    reason: np.ndarray,
) -> None:
    """Set rows aside, and take each refund back once, however many ways the till shows it."""
    if not (said or roles.rows["refunds"]):
        return
    dated = day != NO_DAY
    void, refunded = (dated & _have(said, mark) for mark in (Reason.VOIDED, Reason.REFUNDED))
    refunds = dated & (_have(said, marks.REFUND) | marks.rows_with(table, roles.rows["refunds"]))
    # A void that reverses a listed sale must stay. A cancelled refund reverses nothing.
    set_aside(reason, void & (refunds | ~_reverse(void & ~refunds, amount, day)), Reason.VOIDED)
    for mark in (Reason.OTHER_KIND, Reason.UNPAID):
        set_aside(reason, dated & _have(said, mark), mark)
    # Where only an order's first line has an amount, that is not the price of the line's item.
    own_price = ~np.append(np.isnan(amount[1:]) & dated[1:], False)
    for mark in (Reason.TIP, Reason.FEE, Reason.GIFT_CARD):
        set_aside(reason, dated & own_price & _have(said, mark), mark)
    amount[refunds] = -np.abs(amount[refunds])
    taken_off = any(role_of(name) == "refund" for name in roles.measure.subtract)
    if not (taken_off or refunds.any() or (amount[refunded] < 0).any()):
        set_aside(reason, refunded, Reason.REFUNDED)


def _reverse(void: np.ndarray, amount: np.ndarray, day: np.ndarray) -> np.bool:
    """Whether the voids are negative rows that cancel sales which are still listed."""
    if (amount[void] > 0).any() or not (amount[void] < 0).any():
        return np.False_
    cents = day * 1e10 + np.round(100 * np.abs(amount))
    return pd.Series(cents[void & (amount < 0)]).isin(cents[amount > 0]).mean() > REVERSING


def ask_about_words(
    settings: DataSettings, name: str, column: pd.Categorical, amount: np.ndarray, odd: np.ndarray
) -> None:
    """Ask what the words in the `odd` rows mean. Rows that take back other rows' amounts count."""
    if not odd.any():
        return
    undoing = pd.Series(amount[odd] < 0) & np.isin(-amount[odd], amount[~odd])
    share = undoing.groupby(column[odd], observed=True).mean()
    negative = pd.Series(amount[odd] < 0).groupby(column[odd], observed=True).all()
    if words := list(share.index[~negative | (share < UNDOING)]):
        words = words[:1] if len(words) <= WORDS_APART else words
        answers = ["keep", "exclude"] + ["refunds"] * (not negative[words].any())
        raise Doubt(
            f'column "{name}": rows marked "{some(words)}" may or may not be sales.',
            *(with_rows(settings, answer, name, words) for answer in answers),
        )


def _refuse_other_table(table: Table, roles: Roles, dated: np.ndarray) -> None:
    """Far down a long file, another header would give the rows below it the wrong columns."""
    rows = np.flatnonzero(~dated[:-1] & dated[1:])
    rows = rows[rows > np.argmax(dated)]
    if not (roles.measure.factors and rows.size):
        return
    above = [table[name].iloc[rows] for name in (roles.time[0], roles.measure.factors[-1])]
    worded = np.all([matching(cells, r"\pL\D*") & ~is_blank(cells) for cells in above], axis=0)
    same = np.all([matching(cells, re.escape(cells.name)) for cells in above], axis=0)
    if (worded & ~same).any():  # or it is a sale with two bad cells, and has numbers elsewhere
        worded &= ~np.any([matching(table[n].iloc[rows], r"[-\d.,]+") for n in table.names], axis=0)
    if (worded & ~same).any():
        raise UserError(
            f"row {above[0].index[worded & ~same][0]} starts a table with other columns. Save each "
            "table as a file or a sheet of its own."
        )


def total_labels(table: Table) -> list[str]:
    """The columns in which rows are called totals."""
    texts = (cells for _, cells in table.head.items() if cells.dtype.kind == "O")
    found = (str(cells.name) for cells in texts if matching(cells, names.TOTAL).any())
    return table.once("totals", lambda: list(found))


def _set_aside_non_sales(
    table: Table, roles: Roles, times: Times, amount: np.ndarray, reason: np.ndarray
) -> None:
    """Blank rows, totals and footnotes. A sale whose date is mistyped stops the reading instead."""
    time, dated, counted = table[roles.time[0]], times.day != NO_DAY, not roles.measure.factors
    labelled, undated = np.zeros(len(dated), bool), ~dated & (reason == Reason.USED)
    for name in total_labels(table):
        labelled |= matching(table[name], names.TOTAL)
    if undated.any():
        for name in set(roles.columns + roles.goods) & set(table.names):
            labelled[undated] |= matching(table[name][undated], names.TOTAL)
        mistyped = undated & ~labelled & (~np.isnan(amount) | counted)
        like = r"\d+[-/. ]\w+[-/. ]\d.*"
        mistyped[mistyped] = matching(
            time[mistyped], like if counted else rf"\W*{like}|{DATE_LIKE}"
        )
        complaint = "is not a date like the others. Correct it, or set --data.date_format."
        refuse_cells(time, mistyped, complaint)
    set_aside(reason, ~dated & np.isnan(amount), Reason.NOT_DATA)
    set_aside(reason, np.isnan(amount), Reason.NO_AMOUNT)

    whole = np.nansum(amount, where=dated & ~labelled)
    labelled[undated] |= np.isclose(amount[undated], whole, rtol=1e-3)
    set_aside(reason, labelled & (~dated | counted), Reason.TOTAL)
    # An item may be called Total, and a sale may lack its time. Totals add up to the rest.
    for rows in (dated & labelled, dated & times.untimed):
        rest = np.nansum(amount, where=dated & ~labelled & ~rows) if rows.any() else 0
        times_over = np.nansum(amount, where=rows & (reason == Reason.USED)) / rest if rest else 0
        if round(times_over) > 0 and abs(times_over - round(times_over)) < WHOLE_TIMES:
            set_aside(reason, rows, Reason.TOTAL)
    lost = ~dated & (reason == Reason.USED) & (amount != 0)
    if lost.sum() > max(LOST_ROWS, LOST_SHARE * len(lost)) or not dated.any():
        complaint = "is not a date, yet the row has sales. Fill it in, or set --data.time."
        refuse_cells(time, lost, complaint)
    set_aside(reason, ~dated, Reason.NO_DATE)
