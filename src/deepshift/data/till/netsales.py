"""Finding net sales among a table's numbers, from their names and the sums that hold among them."""

import shlex
from itertools import chain, combinations

import numpy as np
import pandas as pd

from deepshift.data.till import vocabulary
from deepshift.data.till.deductions import find_deductions
from deepshift.data.till.measure import Measure
from deepshift.data.till.sample import FirstRows, called, is_price, may_be_sales, qualifier
from deepshift.data.till.sums import equal, is_tax_like, rounding
from deepshift.errors import UserError
from deepshift.tables import names
from deepshift.tables.cells import labels, matching

_RELATED = 16  # columns among which sums and products are looked for
_ADJUSTMENTS = (vocabulary.TAX, vocabulary.DISCOUNT, vocabulary.TIP, vocabulary.REFUND)


def find_measure(sample: FirstRows, subtract: list[str] | None) -> Measure:
    """`subtract` is the user's list of deductions, if they gave one."""
    quantity = next(iter(sample.best_named(vocabulary.QUANTITY_RANKS)), None)
    money = [name for name in sample.names if sample.is_money(name)]
    money = [name for name in money if sample.size([name]).any()] or money
    money = [name for name in money if not _is_profit(sample, name, money)]
    orders = {name: _repeating_order(sample, name) for name in money}
    money = [name for name in money if not orders[name]] or money
    counts = sample.best_named(vocabulary.COUNT_RANKS)
    sold = quantity or sample.key(vocabulary.ITEM) or sample.key(vocabulary.ORDER)
    if counts and not sold:  # a price beside a daily count describes the day; it is not takings
        money = [name for name in money if not is_price(name)]
    if not money:
        unnamed = [name for name in sample.names if sample.numeric(name) and may_be_sales(name)]
        takings = [name for name in unnamed if counts and _rivals_count(sample, name, counts[0])]
        found = takings + counts or unnamed or sample.named("income|target")
        return Measure([_only(sample, found)], subtract or [])
    first = min(names.rank(name, vocabulary.MONEY_RANKS) for name in money)
    name = _only(
        sample, [name for name in money if names.rank(name, vocabulary.MONEY_RANKS) == first]
    )
    factors = _factors(sample, name, quantity, money)
    if subtract is None:
        subtract = find_deductions(sample, factors, money)
    return Measure(factors, subtract, orders[name])


def require_quantity(sample: FirstRows, pair: list[str]) -> None:
    """Refuse to multiply two columns of which neither can be a quantity."""
    if not (_may_be_quantity(sample, *pair) or _may_be_quantity(sample, *pair[::-1])):
        raise UserError(
            f'--data.value with two columns is quantity × price, but neither "{pair[0]}" nor '
            f'"{pair[1]}" looks like a quantity. To add them, give --data.value '
            f'{shlex.quote("+".join(pair))}. To multiply them, head one of them "Quantity".'
        )


def _may_be_quantity(sample: FirstRows, name: str, other: str) -> bool:
    counted = "|".join([*vocabulary.COUNT_RANKS, vocabulary.MEASURED, f".*{vocabulary.COUNTED}.*"])
    if called(name, counted) or (is_price(other) and not is_price(name)):
        return True
    if names.words(name) != "amount" and (sample.is_money(name) or called(name, vocabulary.TENDER)):
        return False
    size = sample.size([name])
    return bool((size % 1 > 0).sum() <= (size > 0).sum() / 2)


def _is_profit(sample: FirstRows, name: str, money: list[str]) -> bool:
    """Whether a column such as Net is another less the costs."""
    costs = [sample.size([cost]) for cost in sample.named(vocabulary.COST)]
    own = sample.numbers(name)
    return any(equal(sample.numbers(m), own + cost, cost > 0) for cost in costs for m in money)


def _rivals_count(sample: FirstRows, name: str, count: str) -> bool:
    """Whether a column without a name for sales may still be what the `count` of guests spent."""
    if is_price(name) or called(name, "|".join(vocabulary.COUNT_RANKS)):
        return False
    size = sample.size([name])
    cents = np.round(100 * size, 4)
    in_cents = not (cents % 1).any() and (cents % 10).any()
    signed = matching(sample.rows[name], r".*\p{Sc}.*").any()
    spent = (in_cents or signed) and size.sum() > sample.size([count]).sum()
    return bool(spent or (called(name, vocabulary.TENDER) and size.max() > 1))


def _only(sample: FirstRows, candidates: list[str]) -> str:
    """The one candidate that the others' sums leave, or the first of several that are alike."""
    if len(candidates) > 1:
        explained = _explained(sample)
        candidates = [name for name in candidates if name not in explained] or candidates
    columns = [sample.numbers(name) for name in candidates]
    if columns and all(np.array_equal(c, columns[0], equal_nan=True) for c in columns):
        return candidates[0]
    if not candidates:
        raise UserError(
            f"no column looks like sales. The columns are: {', '.join(sample.rows)}. Name one with "
            "--data.value, or count lines with --data.value rows."
        )
    # Only columns that are named as shares of one store's takings are sure to add up.
    terms = [name for name in candidates if not called(name, *vocabulary.COUNT_RANKS)]
    if len(terms) > 1 and all(
        called(qualifier(n), vocabulary.TENDER, vocabulary.PART) for n in terms
    ):
        remedy = f"Add them up with --data.value {shlex.quote('+'.join(terms))}, or choose one."
    else:
        remedy = (
            "Choose with --data.value. If each is a store or a shift, list them in --data.wide."
        )
    raise UserError(f"the sales could be in any of: {', '.join(candidates)}. {remedy}")


def _explained(sample: FirstRows) -> set[str]:
    """The columns that another shows to be no net sales: its factors, its gross, its tenders."""
    columns = [name for name in sample.names if sample.numeric(name)][:_RELATED]
    size = {name: sample.size([name]) for name in columns if sample.size([name]).any()}
    found = {name for pair in _gross_and_net(sample, list(size)) for name in (pair[0], *pair[2:])}
    varied = [name for name in size if len(np.unique(size[name])) > 2]
    for one, other in combinations(varied, 2):
        product = size[one] * size[other]  # of a count and an average, which is rounded
        if any(
            equal(size[n], product, product > 0, 0.01 * product) for n in size.keys() - {one, other}
        ):
            found |= {one, other}
    tenders = sample.named(vocabulary.TENDER)
    if any(equal(size[n], sample.size(tenders), size[n] > 0) for n in size.keys() - set(tenders)):
        found |= set(tenders)
    return found


def _gross_and_net(
    sample: FirstRows, columns: list[str], rows: np.ndarray | bool = True
) -> list[tuple[str, ...]]:
    """`(gross, net, adjustment, …)` wherever one column is another plus tax, tips or discounts."""
    size = {name: sample.size([name]) for name in columns}
    within = rounding(*size.values())
    always = [n for n in columns if called(n, *_ADJUSTMENTS) or not (sample.numbers(n) > 0).any()]
    found = []
    for net in columns:
        others = [
            n for n in columns if n != net and (n in always or is_tax_like(size[n], size[net]))
        ]
        for added in chain(
            combinations(others, 1), combinations(others, 2), combinations(others, 3)
        ):
            extra = sum(size[name] for name in added)
            for gross in set(columns) - {net, *added}:
                if equal(size[gross], size[net] + extra, np.logical_and(rows, extra > 0), within):
                    found.append((gross, net, *added))
    return found


def _repeating_order(sample: FirstRows, name: str) -> str | None:
    """The order column, if `name` is the whole order's total, written on each of its lines."""
    order, item = sample.key(vocabulary.ORDER), sample.key(vocabulary.ITEM)
    if not order or not item:
        return None
    keys = {
        "order": pd.factorize(sample.rows[order])[0],
        "item": pd.factorize(sample.rows[item])[0],
    }
    lines = pd.DataFrame(keys | {"amount": sample.numbers(name)}).dropna()
    kinds = lines.groupby("order").nunique()
    mixed = kinds[kinds["item"] > 1]
    priced_by_item = (lines.groupby("item")["amount"].nunique() == 1).all()
    repeats = len(mixed) >= 5 and (mixed["amount"] == 1).mean() > 0.98 and not priced_by_item
    return order if repeats else None


def _factors(sample: FirstRows, name: str, quantity: str | None, money: list[str]) -> list[str]:
    """`[name]` if it is a line's total, or what to multiply to get one."""
    values = sample.numbers(name)
    if quantity is None:
        prices = [other for other in money if is_price(other)]
        counts = np.nanmedian(values) <= 5 and not (values % 1 > 0).any()
        return [name, prices[0]] if prices and counts and names.words(name) == "amount" else [name]
    if is_price(name) and not called(name, vocabulary.UNIT_PRICE):
        sample.add_rows_of_several(quantity)
    units, values = sample.numbers(quantity), sample.numbers(name)
    several = (np.abs(units) != 1) & (np.abs(units * values) > 0)
    for other in money:
        if other != name and equal(sample.numbers(other), units * values, several):
            return [other]
    if is_price(name) and (
        called(name, vocabulary.UNIT_PRICE) or _is_unit_price(sample, name, quantity, several)
    ):
        return [quantity, name]
    return [name]


def _is_unit_price(sample: FirstRows, price: str, quantity: str, several: np.ndarray) -> bool:
    """Whether a column called just "price" is that of one unit."""
    item = sample.key(vocabulary.ITEM)
    if item and (steady := _ignores_quantity(sample, price, quantity, item)) is not None:
        return steady
    # Tax and discounts are given for a whole line, and so is whatever they add up with.
    columns = list(dict.fromkeys([price, *filter(sample.numeric, sample.names)]))[:_RELATED]
    sums = _gross_and_net(sample, columns, several if several.any() else True)
    if any(price in related[:2] for related in sums):
        return False
    if not several.any():
        return not called(price, vocabulary.NET)
    if not item and (steady := _ignores_quantity(sample, price, quantity, None)) is not None:
        return steady
    raise UserError(
        f'"{price}" could be the price of one unit or of the whole line. Add --data.value '
        f"{shlex.quote(f'[{quantity}, {price}]')} or --data.value {shlex.quote(price)}."
    )


def _ignores_quantity(
    sample: FirstRows, price: str, quantity: str, item: str | None
) -> bool | None:
    """Whether an item's price stays the same when more is bought; None if that is unclear."""
    lines = pd.DataFrame({"price": sample.size([price]), "units": sample.size([quantity])})
    lines["item"] = labels(sample.rows[item]).codes if item else 0
    lines = lines[(lines["price"] > 0) & (lines["units"] > 0)]
    # The slope of log price on log quantity, within an item: 0 for a unit price, 1 for a total.
    logs = np.log(lines[["price", "units"]])
    logs -= logs.groupby(lines["item"]).transform("mean")
    spread = (logs["units"] ** 2).sum()
    if spread < 1e-9:
        return None
    slope = (logs["price"] * logs["units"]).sum() / spread
    error = np.sqrt(((logs["price"] - slope * logs["units"]) ** 2).mean() / spread)
    return bool(slope < 0.5) if abs(slope - 0.5) > 2 * error + 0.1 else None
