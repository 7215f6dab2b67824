"""One row for each live offer and week, with what was known when that week began.

A feature whose name starts with `units`, `views` or `price` is in that unit. Comparisons of prices
are differences of logarithms, rounded so that a scaler cannot blow up their rounding errors.
"""

import numpy as np
import pandas as pd

from deepshift.features.calendar import calendar
from deepshift.features.history import first_of, running_count, running_mean
from deepshift.market.grid import Market, before
from deepshift.market.records import having
from deepshift.market.rivals import Ladder, contests, others_mean
from deepshift.market.sales import WEEK
from deepshift.settings import as_list

LEVEL = "units expected"  # the offer's mean, drawn toward that of all offers while it has sold few
SEASON = ["season, sine", "season, cosine"]
USUAL_WEEKS = 26
CUT = 0.1  # how far below the usual log price a cut starts
Columns = dict[str, np.ndarray | pd.Categorical]


def mean_before(values: np.ndarray, count: int | None = None) -> np.ndarray:
    return running_mean(values, count=count)[:, :-1]


class OfferWeeks:
    """The rows of a market in order of time. Those of the week to predict come last."""

    def __init__(self, market: Market) -> None:
        self.market = market
        self.week, self.offer = np.nonzero(market.live.T)
        self.units = self.at(market.units)
        self.contest = contests(market.group[self.offer], self.week)
        self.level = _level(self)
        self.prices = Prices(self)
        columns = self.prices.features(np.arange(len(self.week)), self.prices.own)
        for part in (_past_prices, _past_demand, _swings, _attributes, _popularity, _calendar):
            columns |= part(self)
        self.features = pd.DataFrame(columns)

    @property
    def coming(self) -> np.ndarray:
        """The rows of the week to predict."""
        return np.flatnonzero(self.week == self.market.shape[1] - 1)

    def usable(self, below: float | None = None) -> np.ndarray:
        """The rows to learn from and test on: with known units, and some history in the file."""
        wanted = self.units < (np.inf if below is None else below)
        return np.flatnonzero(wanted & ~np.isnan(self.level))

    def at(self, values: np.ndarray) -> np.ndarray:
        """[offer, week] as [row]."""
        return values[self.offer, self.week]

    def covariate(self, name: str, same_week: bool | np.ndarray) -> np.ndarray | pd.Categorical:
        """One of the user's columns by row: from the row's own week, or else from earlier ones."""
        values = self.market.records[name]
        record = self.at(self.market.record_in_force(name, same_week))
        if values.dtype.kind == "f":
            return np.append(values, np.nan)[record]
        return pd.Categorical(values).take(record, allow_fill=True)

    def rivals_mean(self, values: np.ndarray) -> np.ndarray:
        """The mean of each row's rivals, the best sellers counting most; 0 without rivals."""
        weights = np.nan_to_num(self.level, nan=1.0)
        return np.nan_to_num(others_mean(self.contest, values, weights)).round(9)

    def labels(self, rows: np.ndarray) -> pd.DataFrame:
        """The offer's columns and the date."""
        dates = pd.DataFrame({"date": self.market.weeks[self.week[rows]]})
        return self.market.keys(self.offer[rows]).join(dates, lsuffix="_offer")

    def table(self) -> pd.DataFrame:
        """Every row's offer, date, units and features."""
        labels = self.labels(np.arange(len(self.week)))
        return labels.join(self.features.assign(units=self.units), lsuffix="_offer")

    def repriced(self, rows: np.ndarray, price: np.ndarray) -> pd.DataFrame:
        """These rows' features had each asked another price, with its rivals held still."""
        return self.features.iloc[rows].assign(**self.prices.features(rows, price))


class Prices:
    """What an offer's price is compared with: its own past, and its rivals."""

    def __init__(self, rows: OfferWeeks) -> None:
        market = rows.market
        price = market.records["price"]
        shown = np.log(market.spread(price))
        self.own = rows.at(market.known(price))
        self.usual = rows.at(mean_before(shown, USUAL_WEEKS))
        self.previous = rows.at(before(np.log(market.known(price))))
        self.ladder = Ladder(rows.contest, self.own)
        self.lowest = self.ladder.lowest_rival()
        self.mean = others_mean(rows.contest, self.own)
        change = (np.log(self.own) - self.usual).round(9)
        self.rivals_change = rows.rivals_mean(change)
        self.rivals_deepest = np.nan_to_num(Ladder(rows.contest, change).lowest_rival())
        self.line = _demand_line(rows, shown)

    def features(self, rows: np.ndarray, own: np.ndarray) -> Columns:
        """An offer without rivals is its own benchmark, so their prices are never missing."""
        lowest, mean = first_of(self.lowest[rows], own), first_of(self.mean[rows], own)
        log = np.log(own)
        intercept, slope = self.line
        return {
            "price": own,
            "price of lowest rival": lowest,
            "price of rivals, mean": mean,
            "rank": self.ladder.rank(rows, own),
            "rivals": self.ladder.rivals[rows].astype(float),
            "against usual price": (log - self.usual[rows]).round(9),
            "against previous price": log - self.previous[rows],
            "against lowest rival": log - np.log(lowest),
            "against mean rival": (log - np.log(mean)).round(9),
            "rivals against usual, mean": self.rivals_change[rows],
            "rivals against usual, lowest": self.rivals_deepest[rows],
            "units at this price": np.expm1(intercept[rows] + slope[rows] * log).clip(min=0),
        }


def _demand_line(rows: OfferWeeks, log_price: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The line through each offer's earlier log prices and log units, never a rising one."""
    y = np.log1p(rows.market.units) + 0 * log_price
    x = log_price + 0 * y
    mean_x, mean_y, xy, xx = (rows.at(mean_before(v, 52)) for v in (x, y, x * y, x * x))
    flattening = 0.02 / rows.at(running_count(y)).clip(1, 52)  # a few weeks tell little
    slope = ((xy - mean_x * mean_y) / (xx - mean_x**2 + flattening)).clip(-6, 0)
    return mean_y - slope * mean_x, slope


def _past_prices(rows: OfferWeeks) -> Columns:
    """After a cut, buyers have stocked up."""
    market, prices = rows.market, rows.prices
    shown = np.log(market.spread(market.records["price"]))
    cut = shown - mean_before(shown, USUAL_WEEKS) < -CUT
    return {
        "previous against usual": (prices.previous - prices.usual).round(9),
        "last 4 against usual": (rows.at(mean_before(shown, 4)) - prices.usual).round(9),
        "weeks since a price cut": np.fmin(rows.at(market.weeks_since(cut)), 13),
    }


def _level(rows: OfferWeeks) -> np.ndarray:
    while_live = np.where(rows.market.live, rows.market.units, np.nan)
    weeks = rows.at(running_count(while_live)).clip(max=52)
    sold = np.nan_to_num(rows.at(mean_before(while_live, 52))) * weeks
    everyone = _group_mean(rows, rows.units, np.zeros(len(rows.week), int), USUAL_WEEKS, start=1.0)
    return (sold + 1) / (weeks + 1 / everyone)


def _past_demand(rows: OfferWeeks) -> Columns:
    market, units = rows.market, rows.market.units
    latest = before(units)
    columns: Columns = {
        LEVEL: rows.level,
        "units last week": rows.at(latest),
        "units the week before": rows.at(before(latest)),
        "units, 4-week mean": rows.at(mean_before(units, 4)),
        "units, 13-week mean": rows.at(mean_before(units, 13)),
        "units, 8-week typical": np.expm1(rows.at(mean_before(np.log1p(units), 8))),
        "units, 52-week typical": np.expm1(rows.at(mean_before(np.log1p(units), 52))),
        "share of weeks with a sale": rows.at(mean_before(np.sign(units), USUAL_WEEKS)),
    }
    if not market.listed:
        columns["weeks since a sale"] = rows.at(market.weeks_since(units > 0))
        columns["weeks on offer"] = rows.at(running_count(units)).clip(max=52).astype(float)
    return columns


def _swings(rows: OfferWeeks) -> Columns:
    """How much more than its peers, the same product in all stores, an offer's sales swing.

    It is the log of the offer's share of their units in their big weeks, over its share overall.
    """
    market = rows.market
    rivalry = [f"offer:{name}" for name in as_list(market.settings.market)]
    if not (market.listed and rivalry):
        return {}
    peers = market.codes([key for key in market.offers if key not in rivalry])[rows.offer]
    common = pd.Series(rows.units).groupby([peers, rows.week]).transform("mean").to_numpy()
    columns: Columns = {}
    for name, group in {"offer": rows.offer, "market": market.group[rows.offer]}.items():
        own, theirs, own_big, theirs_big = (
            _group_mean(rows, values, group, 52)
            for values in (rows.units, common, rows.units * common, common**2)
        )
        swing = np.log1p(own_big * theirs) - np.log1p(theirs_big * own)
        columns[f"swing of the {name}"] = swing.clip(-1, 1).round(9)
    return columns


def _group_mean(
    rows: OfferWeeks, values: np.ndarray, group: np.ndarray, weeks: int, start: float = 0.0
) -> np.ndarray:
    """The mean of a group's rows over its latest earlier weeks, with `start` added to their sum."""
    counted = ~np.isnan(values) & (group >= 0)
    shape = group.max() + 2, rows.market.shape[1]  # group -1 reads the last row, which is empty
    cell = np.ravel_multi_index((group[counted], rows.week[counted]), shape)
    number, total = (
        np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape)
        for weights in (None, values[counted])
    )
    total, number = (
        mean_before(np.where(number > 0, sums, np.nan), weeks)[group, rows.week]
        for sums in (total, number)
    )
    return (total + start / weeks) / number


def _attributes(rows: OfferWeeks) -> Columns:
    """The user's own columns. A name also brings the earlier demand of all offers that share it."""
    market = rows.market
    columns: Columns = {}
    for key in market.offers if market.offers.shape[1] > 1 else []:
        columns[key] = pd.Categorical(market.offers[key])[rows.offer]
    for name in having(market.records, "known", "static", "past"):
        columns[name] = rows.covariate(name, market.listed and not name.startswith("past:"))
    for name, values in list(columns.items()):
        if isinstance(values, pd.Categorical):
            group = values.codes.astype(int)
            columns[f"units by {name}"] = _group_mean(rows, rows.units, group, USUAL_WEEKS)
            columns[f"units last week by {name}"] = _group_mean(rows, rows.units, group, 1)
        elif name.startswith("known:"):
            if market.listed:
                columns[f"previous {name}"] = rows.covariate(name, same_week=False)
            if as_list(market.settings.market):
                columns[f"rivals' {name}"] = rows.rivals_mean(values)
    return columns


def _popularity(rows: OfferWeeks) -> Columns:
    """Views in earlier weeks. They count as 0 from the week in which the file of views starts."""
    market, views = rows.market, rows.market.sales.views
    if views is None:
        return {}
    matched = views.merge(market.offers[having(views, "offer")].reset_index())
    weeks = pd.date_range(market.weeks[0] - 4 * WEEK, market.weeks[-1], freq=WEEK)
    matched = matched[matched["date"].isin(weeks)]
    dense = np.zeros((market.shape[0], len(weeks)))
    dense[matched["index"], weeks.get_indexer(matched["date"])] = matched["views"]
    dense[:, weeks < views["date"].min()] = np.nan
    return {
        "views last week": rows.at(before(dense)[:, 4:]),
        "views, 4-week mean": rows.at(mean_before(dense, 4)[:, 4:]),
    }


def _calendar(rows: OfferWeeks) -> Columns:
    return {
        name: values.to_numpy(float)[rows.week]
        for name, values in week_calendar(rows.market).items()
    }


def week_calendar(market: Market) -> pd.DataFrame:
    """A row a week: its place in the year, and its holidays."""
    days = pd.date_range(market.weeks[0], periods=7 * len(market.weeks))
    daily = calendar(days, market.settings.country)[["public", "christmas"]]
    public, christmas = daily.to_numpy(float).reshape(-1, 7, 2).sum(axis=1).T
    angle = 2 * np.pi * market.weeks.dayofyear.to_numpy() / 365.25
    return pd.DataFrame(
        {
            SEASON[0]: np.sin(angle),
            SEASON[1]: np.cos(angle),
            "public holidays": public,
            "days of Advent": christmas,
        }
    )
