"""prep.html: the list that a kitchen prints, a page for each store and week."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from deepshift.data.describe import some
from deepshift.evaluation.finishing import OFF_MENU
from deepshift.planning.plan import Plan
from deepshift.planning.prep.quantities import Prep
from deepshift.planning.rows import first_of_store
from deepshift.report.page import Page
from deepshift.report.plan.words import amount, day_text, days_text

MOST_LINES = 12_000  # an item and week each; the rest are in prep.csv
NAMED = 40  # items that are not to be made
COLUMNS = {"sold": "Sold", "made": "Made", "over": "Left over", "short": "Short"}
WAYS = {"model": "This list", "average": "Mean of the last four same weekdays"}


def prep_page(plan: Plan, prep: Prep) -> Page:
    dates, store = plan.window.dates, first_of_store(plan.reading.series)
    title = "Prep list (simulated)" if plan.reading.panel.simulated else "Prep list"
    page = Page(title, f"{days_text(dates[0], dates[-1])} {dates[-1].year}")
    page.template("plan/prep_top.html", level=f"{100 * prep.level:g}")
    make, risk = (prep.rows[n].to_numpy().reshape(len(store), -1) for n in ("make", "sell_out"))
    shut = (plan.rows["status"] != "open").to_numpy().reshape(make.shape)
    keys = plan.reading.panel.keys.drop(columns=plan.reading.panel.store_keys.columns)
    names, lines = np.array([" / ".join(key) for key in keys.to_numpy()], object), 0
    gone = plan.rows["flag"].to_numpy().reshape(make.shape)[:, 0] == OFF_MENU
    for week, owner in ((w, s) for w in range(0, len(dates), 7) for s in np.unique(store)):
        if lines > MOST_LINES:
            page.paragraph("The other stores and weeks are in prep.csv.")
            break
        days, own = slice(week, week + 7), store == owner
        made = own & make[:, days].any(axis=1)
        lines += made.sum()
        label = plan.reading.label(owner, shift=False)
        page.template(
            "plan/prep_list.html",
            title=", ".join(filter(None, [label, days_text(dates[days][0], dates[days][-1])])),
            days=[day_text(date) for date in dates[days]],
            lines=[
                (names[row], zip(make[row, days], risk[row, days], shut[row, days], strict=True))
                for row in np.flatnonzero(made)
            ],
            rare=some(names[own & ~made & ~gone], NAMED),
            gone=some(names[own & ~made & gone], NAMED),
        )
    _add_record(page, prep)
    return page


def add_prep(page: Page, plan: Plan, prep: Prep) -> None:
    page.heading("What to make").paragraph(
        "These are the best sellers. The whole list is in prep.html, ready to print."
    ).table(largest_items(plan, prep))
    _add_record(page, prep, 3)


def _add_record(page: Page, prep: Prep, level: int = 2) -> None:
    if prep.record.empty:
        return
    dates = prep.record.index.get_level_values("date")
    page.heading("How the prep list did lately", level).paragraph(
        f"Units on {dates.nunique()} days from {days_text(dates.min(), dates.max())}, which the "
        "model had not seen. A higher service level leaves more over and runs short less often."
    )
    by_way = prep.record.groupby("model")
    table = by_way[list(COLUMNS)].sum().round().astype(int).rename(columns=COLUMNS)
    table["Ran short"] = by_way["ran_out"].mean()
    table = table.loc[list(WAYS)].rename(WAYS).reset_index(names="Making")
    page.table(table, {"Ran short": ".1%"})


def prep_verdicts(prep: Prep | None) -> Iterator[str]:
    if prep and len(prep.record):
        ours, simple = (prep.record.loc[way].sum() for way in WAYS)
        yield (
            f"Of {amount(ours['sold'])} units sold on those days, the prep list would have been "
            f"{amount(ours['short'])} short with {amount(ours['over'])} left over; that average, "
            f"{amount(simple['short'])} short with {amount(simple['over'])} left over."
        )


def largest_items(plan: Plan, prep: Prep, count: int = 10) -> pd.DataFrame:
    """The first week's units to make of the best sellers, over all stores."""
    panel, rows = plan.reading.panel, prep.rows[prep.rows["date"].isin(plan.window.dates[:7])]
    item = panel.keys[panel.items[-1]].to_numpy()[rows["series"]]
    table = rows.groupby([item, "date"])["make"].sum().unstack()
    table = table.loc[table.sum(axis=1).nlargest(count).index]
    return table.set_axis(table.columns.strftime("%a"), axis=1).reset_index(names="Item")
