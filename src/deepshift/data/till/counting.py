"""Each row's amount, and whether it is a sale or has a reason to be left out."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from deepshift.data.settings import DataSettings
from deepshift.data.till import vocabulary, voids
from deepshift.data.till.ledger import Reason, set_aside
from deepshift.data.till.roles import Roles
from deepshift.data.till.tradingday import (
    NO_DAY,
    day_number,
)
from deepshift.errors import UserError
from deepshift.tables import names
from deepshift.tables.cells import (
    distinct,
    is_blank,
    label_key,
    labels,
    matches,
    matching,
    refuse_cells,
    spelled,
)
from deepshift.tables.dates import DATE_LIKE


class Counted(NamedTuple):
    amount: np.ndarray
    taken: dict[str, float]  # by subtracted column
    reason: np.ndarray
    notes: list[str]


def count_rows(
    cells: pd.DataFrame,
    roles: Roles,
    settings: DataSettings,
    hint: str | None,
    keys: pd.DataFrame,
    day: np.ndarray,
) -> Counted:
    """`hint` is the decimal mark that the table suggests, and `keys` its series columns."""
    dated = day != NO_DAY
    _refuse_other_table(cells, roles, dated)
    reason = np.zeros(len(cells), np.int8)
    notes = _exclude(cells, roles, reason)
    set_aside(reason, dated & voids.other_kinds(cells[roles.marks]), Reason.OTHER_KIND)
    _keep_span(day, reason, settings)
    void = dated & voids.voided(cells[roles.marks])
    strict = dated & ~void & (reason == Reason.USED)
    amount, taken = roles.measure.amounts(cells, settings.decimal, hint, strict)
    if not roles.measure.factors:
        amount[~dated] = np.nan
    _set_aside_voids(cells[roles.marks], void, amount, day, reason)
    set_aside(reason, voids.unpaid(cells[roles.marks], amount), Reason.UNPAID)
    _set_aside_goods(cells, roles, reason)
    _set_aside_non_sales(cells, roles, dated, amount, reason)
    _settle_refunds(cells, roles, amount, reason)
    if order := roles.measure.once_per:
        _keep_first_lines(cells[order], keys, day, reason)
    notes += voids.unknown_outcomes(cells[roles.marks], reason == Reason.USED)
    return Counted(amount, taken, reason, notes)


def _exclude(cells: pd.DataFrame, roles: Roles, reason: np.ndarray) -> list[str]:
    notes = []
    for name, values in roles.exclude.items():
        column = labels(cells[name])
        present = np.array([label_key(label) for label in column.categories])
        for value in values:
            rows = (present == label_key(spelled(value)))[column.codes]
            set_aside(reason, rows, Reason.EXCLUDED)
            if not rows.any():
                notes.append(f'No row has "{value}" in "{name}", so none was excluded for it.')
    return notes


def _keep_span(day: np.ndarray, reason: np.ndarray, settings: DataSettings) -> None:
    if settings.start:
        set_aside(
            reason, (day != NO_DAY) & (day < day_number("start", settings.start)), Reason.OUTSIDE
        )
    if settings.end:
        set_aside(reason, day > day_number("end", settings.end), Reason.OUTSIDE)


def _set_aside_voids(
    marks: pd.DataFrame, void: np.ndarray, amount: np.ndarray, day: np.ndarray, reason: np.ndarray
) -> None:
    """A void that reverses a listed sale must stay. A cancelled refund reverses nothing."""
    if void.any():
        refunds = void & voids.refunds(marks)
        reversals = voids.are_reversals(void & ~refunds, amount, day)
        set_aside(reason, refunds if reversals else void, Reason.VOIDED)


def _set_aside_goods(cells: pd.DataFrame, roles: Roles, reason: np.ndarray) -> None:
    """Lines whose item is no sale."""
    kinds = {
        Reason.VOIDED: r".+ \(void(ed)?\)",
        Reason.TIP: vocabulary.TIP_LINE,
        Reason.GIFT_CARD: vocabulary.GIFT_CARD,
    }
    for name in dict.fromkeys(roles.goods + roles.items):
        codes, goods = distinct(cells[name])
        for kind, pattern in kinds.items():
            if (found := matches(goods, pattern)).any():
                set_aside(reason, found[codes], kind)
    set_aside(reason, voids.deferred(cells[roles.marks]), Reason.GIFT_CARD)


def _refuse_other_table(cells: pd.DataFrame, roles: Roles, dated: np.ndarray) -> None:
    """Far down a long file, another header would give the rows below it the wrong columns."""
    columns = [roles.time[0], *roles.measure.factors[-1:]]
    rows = np.flatnonzero(~dated[:-1] & dated[1:])
    rows = rows[rows > np.argmax(dated)]
    if len(columns) < 2 or not rows.size:
        return
    above = cells[columns].iloc[rows]
    worded = np.all(
        [matching(above[name], r"\pL\D*") & ~is_blank(above[name]) for name in above], axis=0
    )
    same = np.all([matching(above[name], re.escape(name)) for name in above], axis=0)
    if (worded & ~same).any():
        raise UserError(
            f"row {above.index[worded & ~same][0]} starts a table with other columns. Save each "
            "table as a file or a sheet of its own."
        )


def _set_aside_non_sales(
    cells: pd.DataFrame, roles: Roles, dated: np.ndarray, amount: np.ndarray, reason: np.ndarray
) -> None:
    """Blank rows, totals and footnotes. A sale whose date is mistyped stops the reading instead."""
    time = cells[roles.time[0]]
    undated = ~dated & (reason == Reason.USED)
    labelled = np.zeros(len(cells), bool)
    for name in roles.totals:
        labelled |= matching(cells[name], names.TOTAL)
    for name in cells if undated.any() else []:
        labelled[undated] |= matching(cells[name][undated], names.TOTAL)
    mistyped = undated & ~labelled & (~np.isnan(amount) | (not roles.measure.factors))
    mistyped[mistyped] = matching(
        time[mistyped],
        rf"\W*\d+[-/. ]\w+[-/. ]\d.*|{DATE_LIKE}"
        if roles.measure.factors
        else r"\d+[-/. ]\w+[-/. ]\d.*",
    )
    refuse_cells(
        time, mistyped, "is not a date like the others. Correct it, or set --data.date_format."
    )
    set_aside(reason, ~dated & np.isnan(amount), Reason.NOT_DATA)
    set_aside(reason, np.isnan(amount), Reason.NO_AMOUNT)

    whole = np.nansum(amount, where=dated & ~labelled)
    set_aside(reason, ~dated & (labelled | np.isclose(amount, whole, rtol=1e-3)), Reason.TOTAL)
    # An item may be called Total. Dated rows are totals only if they add up to the rest.
    times_over = np.nansum(amount, where=dated & labelled) / whole if whole else 0
    if not roles.measure.factors or (
        times_over > 0.5 and abs(times_over - round(times_over)) < 0.05
    ):
        set_aside(reason, labelled, Reason.TOTAL)
    lost = ~dated & (reason == Reason.USED) & (amount != 0)
    if lost.sum() > max(3, 0.02 * len(cells)) or not dated.any():
        refuse_cells(
            time, lost, "is not a date, yet the row has sales. Fill it in, or set --data.time."
        )
    set_aside(reason, ~dated, Reason.NO_DATE)
    if len(roles.time) == 2 and not (untimed := is_blank(cells[roles.time[1]])).all():
        set_aside(reason, untimed, Reason.NO_DATE)


def _settle_refunds(
    cells: pd.DataFrame, roles: Roles, amount: np.ndarray, reason: np.ndarray
) -> None:
    """Make refunds negative, and take each back once, however many ways the till shows it."""
    marks = cells[roles.marks]
    refunds, refunded = voids.refunds(marks), voids.refunded(marks)
    amount[refunds] = -np.abs(amount[refunds])
    columns = [
        name
        for name in names.named(roles.measure.subtract, vocabulary.REFUND)
        if not voids.is_flag(cells[name])
    ]
    if refunded.any() and not (columns or refunds.any() or (amount[refunded] < 0).any()):
        set_aside(reason, refunded, Reason.REFUNDED)


def _keep_first_lines(
    order: pd.Series, keys: pd.DataFrame, day: np.ndarray, reason: np.ndarray
) -> None:
    """Count each order once. Its number may be used again on another day or in another store."""
    orders = pd.concat([keys, pd.DataFrame({0: distinct(order)[0], 1: day})], axis="columns")
    again = (reason == Reason.USED) & ~is_blank(order)
    again[again] = orders[again].duplicated()
    set_aside(reason, again, Reason.REPEATED)
