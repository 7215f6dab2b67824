"""Promotions among the columns that the user did not name.

A promotion that comes with price cuts and is left out makes demand look more elastic than it is.
"""

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.market.records import MOST_LEVELS, as_numbers, by_week, having, user_name
from deepshift.market.settings import MarketSettings
from deepshift.tables.names import named

PROMOTION = (
    r"(.* )?(promo\w*|deal|feat(ured?)?|display|campaign|coupon|flyer|advert\w*|on (sale|offer))"
    r"( .*)?"
)
OUTCOME = r".*(stock|sold|oos|return|refund|redeem|rank|best ?sell).*"
OF_THE_PRICE = r"(.* )?(margin|markup|profit)( .*)?"  # worked out from it, and so no cause of sales
EVIDENT = 3.0  # standard errors
MATERIAL = 0.1  # a change of the elasticity
DERIVED = 0.98  # the share of a column's variance that units and revenue explain


def find_promotions(records: pd.DataFrame, settings: MarketSettings) -> dict[str, str]:
    """Those `spare:` columns of the records that must count as known in advance, and why.

    A column of marks or a few levels is somebody's decision, and so was known. A measurement that
    matters to the elasticity may be a cause or an effect of the sales, so the user is asked.
    """
    offers, spare = having(records, "offer"), having(records, "spare")
    if not spare:
        return {}
    varying = records.groupby(offers)[spare].nunique().max() > 1
    spare = [name for name in spare if varying[name] and not named([user_name(name)], OF_THE_PRICE)]
    decided = [name for name in spare if _is_decision(records, name)]
    found = {n: "is named like a promotion" for n in decided if named([user_name(n)], PROMOTION)}
    measured = [name for name in spare if name not in decided and _is_measure(records, name)]

    weekly = by_week(records.drop(columns=list({*spare} - {*decided, *measured})), settings)
    weekly = weekly[weekly["price"].notna() & (weekly["units"] > 0)]
    for name in [name for name in decided + measured if name not in found]:
        slopes = _elasticities(weekly, [*having(weekly, "known"), *found], name)
        if slopes and name in measured:
            column = user_name(name)
            raise UserError(
                f'column "{column}" moves with the price and explains sales: the elasticity is '
                f"{slopes[0]:.1f} without it and {slopes[1]:.1f} with it. If it is known before "
                f'the week, add "{column}" to --data.known. If it is known only afterwards, add '
                "it to --data.past, or leave it out with --data.ignore."
            )
        if slopes:
            found[name] = "moves with the price and explains sales"
    return found


def _is_decision(records: pd.DataFrame, name: str) -> bool:
    column = records[name]
    if named([user_name(name)], OUTCOME):
        return False
    promotion = bool(named([user_name(name)], PROMOTION))
    if column.dtype.kind != "f":
        return promotion or column.nunique() <= MOST_LEVELS or (column == "none").mean() > 0.5
    if column.nunique() > MOST_LEVELS:
        return promotion and bool(column.dropna().between(0, 1).all())  # a share of days or stores
    # Marks that cut the units cleanly into bands were given once the units were known.
    spans = records["units"].groupby(column).agg(["min", "max"]).sort_values("min").to_numpy()
    gaps = spans[1:, 0] - spans[:-1, 1]
    return promotion or not ((gaps > 0) & (gaps <= 1 + 0.02 * np.ptp(spans))).all()


def _is_measure(records: pd.DataFrame, name: str) -> bool:
    """Not an id, nor the sales in other units, as revenue, profit and tax are."""
    if records[name].dtype.kind != "f":
        return records[name].nunique() <= MOST_LEVELS
    takings = [records["units"], records["units"] * records["price"]]
    values = _within_offers(records, [records[name], *takings])
    return _rest(values[:, :1], values[:, 1:]).var() > (1 - DERIVED) * values[:, 0].var()


def _elasticities(weekly: pd.DataFrame, held: list[str], name: str) -> tuple[float, float] | None:
    """The elasticity without the column and with it, if it evidently makes a difference."""
    trend = (weekly["date"] - weekly["date"].min()).dt.days / 365
    controls = _within_offers(weekly, [trend, *(v for n in held for v in as_numbers(weekly[n]))])
    wanted = [np.log(weekly["units"]), np.log(weekly["price"]), *as_numbers(weekly[name])]
    units, price, column = np.hsplit(_rest(_within_offers(weekly, wanted), controls), [1, 2])
    freedom = len(weekly) - weekly.groupby(having(weekly, "offer")).ngroups - controls.shape[1]

    def explains(target: np.ndarray) -> bool:
        rest = np.square(_rest(target, column)).sum()
        gained = np.square(target).sum() - rest
        return gained * freedom > EVIDENT**2 * column.shape[1] * rest + 1e-9

    own_price = _rest(price, column)
    if not (column.size and explains(price)) or own_price.var() < 1e-12:
        return None  # a column that is the price in other terms tells nothing more
    without, with_it = (float((x * units).sum() / np.square(x).sum()) for x in (price, own_price))
    units, column = _rest(units, price), _rest(column, price)
    return (without, with_it) if explains(units) and abs(with_it - without) > MATERIAL else None


def _within_offers(records: pd.DataFrame, columns: list[pd.Series | np.ndarray]) -> np.ndarray:
    """[row, column]: how far each value is from its offer's mean."""
    table = pd.DataFrame(np.column_stack(columns), records.index)
    means = table.groupby([records[key] for key in having(records, "offer")]).transform("mean")
    return (table - means).fillna(0).to_numpy()


def _rest(values: np.ndarray, causes: np.ndarray) -> np.ndarray:
    """What a least-squares fit on `causes` leaves of each column of `values`."""
    return values - causes @ np.linalg.lstsq(causes, values)[0]
