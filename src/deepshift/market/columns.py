"""Which column plays which part."""

from dataclasses import replace

import pandas as pd

from deepshift.data import vocabulary
from deepshift.data.headers import store_candidates
from deepshift.data.infer.times import find_time
from deepshift.errors import UserError
from deepshift.market.settings import MarketSettings
from deepshift.settings import as_list
from deepshift.tables import names

ROWS = "rows"
ROLES = ("known", "past", "static")
UNITS = [*vocabulary.QUANTITY_RANKS, r"demand|sold|volume|(sales|weekly) units|unit sales"]
PRICE = [r"((unit|selling|sale|shelf|list) )?price( per \w+)?", vocabulary.PRICE]
PRODUCT = [
    r"(product|item|sku|article|upc|asin)( ?(id|no|number|code|name))?",
    r"brand( id| name)?",
]
SELLER = [r"(seller|vendor|merchant)( ?(id|no|number|code|name))?"]


def settle_columns(settings: MarketSettings, table: pd.DataFrame) -> MarketSettings:
    """`settings` with each column spelled as the table does, and those left out guessed."""
    columns = list(table)
    series, market = _offer_columns(settings, columns)
    covariates = {role: names.find_columns(getattr(settings, role), columns) for role in ROLES}
    free = [name for name in columns if name not in series]
    value = settings.value or _only(free, UNITS, "value", "units sold") or ROWS
    price = settings.price or _only(free, PRICE, "price", "prices")
    if not price:
        raise UserError(f"name the price with --data.price. The columns are: {', '.join(columns)}.")
    time = settings.time or find_time(table.head(1000), settings.date_format, series)[0]
    if settings.cost is not None and settings.margin:
        raise UserError("give --data.cost or --data.margin, not both.")
    cost = settings.cost
    settled = replace(
        settings,
        time=names.find_column(time, columns),
        value=ROWS if value == ROWS else names.find_column(value, columns),
        price=names.find_column(price, columns),
        series=series,
        market=market,
        known=covariates["known"],
        past=covariates["past"],
        static=covariates["static"],
        categorical=names.find_columns(settings.categorical, columns),
        ignore=names.find_columns(settings.ignore, columns),
        cost=names.find_column(cost, columns) if isinstance(cost, str) else cost,
        margin=settings.margin and names.find_column(settings.margin, columns),
    )
    if settled.value in [*covariates["known"], *covariates["static"]]:
        raise UserError(f'"{settled.value}" is what is predicted, so it is not known in advance.')
    if settled.price in covariates["known"]:
        raise UserError(f'"{settled.price}" is the price already. Take it out of --data.known.')
    return settled


def used_columns(settings: MarketSettings) -> list[str]:
    """The columns that settled settings name."""
    single = [settings.time, settings.value, settings.price, settings.cost, settings.margin]
    lists = [name for role in ("series", *ROLES) for name in as_list(getattr(settings, role))]
    return [name for name in single if isinstance(name, str) and name != ROWS] + lists


def _offer_columns(settings: MarketSettings, columns: list[str]) -> tuple[list[str], list[str]]:
    """Unless told otherwise, sellers compete for one product, and products within one store."""
    store = store_candidates(columns)[:1]
    product, seller = (names.best_named(columns, ranks)[:1] for ranks in (PRODUCT, SELLER))
    series = names.find_columns(settings.series, columns) or store + product + seller
    if not series:
        raise UserError(
            "name the columns that tell offers apart with --data.series, and those within which "
            f"they compete with --data.market. The columns are: {', '.join(columns)}."
        )
    if settings.market is not None:
        market = names.find_columns(settings.market, columns)
    else:
        shared = store + product if set(seller) & set(series) else store
        market = [name for name in shared if name in series]
    return list(dict.fromkeys(series + market)), market


def _only(columns: list[str], ranks: list[str], setting: str, what: str) -> str | None:
    found = names.best_named(columns, ranks)
    if len(found) > 1:
        raise UserError(f"{' and '.join(found)} could hold {what}. Name one with --data.{setting}.")
    return found[0] if found else None
