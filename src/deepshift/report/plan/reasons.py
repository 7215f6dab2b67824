"""Why each day is high or low, as a table and in words."""

from collections.abc import Iterator

import pandas as pd

from deepshift.planning.plan import Plan
from deepshift.report.page import Page
from deepshift.report.plan.words import amount, day_text, money

DAYS = 35  # that are listed
WORTH_SAYING = 0.02  # a cause gets a sentence if it is at least this share of the days' forecast
ROUNDED_FROM = 100  # if a day's forecast is this large, the table has no decimals


def add_reasons(page: Page, plan: Plan, store: int, explained: bool = False) -> None:
    """Add a table of each day's causes for one store, and if `explained` a paragraph on them."""
    days = plan.reasons[(plan.reasons["series"] == store) & (plan.reasons["forecast"] > 0)]
    days = days.head(DAYS).set_index("date")
    if days.empty:
        return
    causes = plan.causes[(plan.causes["series"] == store) & plan.causes["date"].isin(days.index)]
    table = causes.pivot_table("amount", "date", ["part", "cause"], "sum", 0, observed=True)
    total = days["forecast"]
    if total.max() >= ROUNDED_FROM:
        table, total = _rounded(table, total)
    signs = ["" if part == "level" else "+" for part, _ in table.columns]
    lines = []
    for date, parts in table.iterrows():
        cells = [
            amount(value, sign) if value else "" for value, sign in zip(parts, signs, strict=True)
        ]
        cells.append(money(total[date], plan.reading))
        lines.append((day_text(date), days["occasion"][date], cells, False))
    heads = [*(cause[:1].upper() + cause[1:] for _, cause in table.columns), "Forecast"]
    page.template("plan/figures.html", heads=heads, lines=lines)
    if explained:
        page.paragraph(" ".join(_in_words(plan, table.sum(), total.sum())))


def _rounded(table: pd.DataFrame, total: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """Round both, and put the difference into "Rest" so that the causes still add up."""
    table, total = table.round(), total.round()
    table["other", "Rest"] = table.get(("other", "Rest"), 0) + total - table.sum(axis=1)
    return table.loc[:, table.any()], total


def _in_words(plan: Plan, sums: pd.Series, total: float) -> Iterator[str]:
    """Yield an opening sentence, and one for each large cause that its heading does not explain."""
    yield "The average day is that of the last eight weeks, and the parts add up to the forecast."
    unit = plan.reading.unit
    for (part, cause), value in sums[sums.abs() >= WORTH_SAYING * total].items():
        up, by = value > 0, f"({money(value, plan.reading, '+')} over these days)"
        if part == "event" and cause != "Holiday":
            way = "raises" if up else "lowers"
            yield f'"{cause}" differs from its usual value, which {way} the forecast {by}.'
        elif (part, cause) == ("other", "Lately"):
            yield f"Lately, {unit} have run {'above' if up else 'below'} that average {by}."
        elif (part, cause) == ("other", "Time of year"):
            way = "rose" if up else "fell"
            yield f"Time of year: {unit} {way} in the same weeks last year {by}."
        elif part == "other":
            yield f"The rest is what the model expects beyond these {by}."
