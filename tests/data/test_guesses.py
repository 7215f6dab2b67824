"""Files in which one word, or the first rows, would mislead."""

import numpy as np
import pandas as pd
import pytest

import deepshift
from deepshift.data.given import read as read_file
from deepshift.errors import UserError

rng = np.random.default_rng(2)
COUNT = 420
ORDER = np.sort(rng.integers(200, size=COUNT))
WHEN = pd.Timestamp("2025-03-03 11:07") + pd.to_timedelta(ORDER // 10 * 1440 + ORDER % 10 * 53, "m")
DATE = WHEN.strftime("%F")
KIND = rng.integers(9, size=COUNT)
ITEM, PRICE = np.char.add("Dish ", KIND.astype(str)), (4.35 + 1.7 * KIND).round(2)
QTY = rng.choice([1, 1, 1, 2, 3], COUNT)
NET = (QTY * PRICE).round(2)
ODD = rng.random(COUNT) < 0.08
WHERE = np.array(["Hull", "Leeds", "York"])[ORDER % 3]
ORDER_TOTAL = pd.Series(NET).groupby(ORDER).transform("sum").round(2)
DAYS = pd.date_range("2025-03-03", periods=56)
TAKINGS = rng.uniform(600, 1400, (3, len(DAYS))).round(2)
DAILY, SOME_DAYS = TAKINGS[0], np.arange(len(DAYS)) % 6 == 0
COMMISSION = (0.3 * NET).round(2)


def lines(**columns):
    return pd.DataFrame({"Date": WHEN} | {n.replace("_", " "): c for n, c in columns.items()})


def days(**columns):
    return pd.DataFrame({"Date": DAYS} | {n.replace("_", " "): c for n, c in columns.items()})


def chain(header):
    stores = np.repeat(["Hull", "Leeds", "York"], len(DAYS))
    return pd.DataFrame({"Date": np.tile(DAYS, 3), header: stores, "Sales": TAKINGS.ravel()})


def outcome(reading):
    return round(float(np.nansum(reading.panel.sales)), 1), reading.series["store"].nunique()


def truth(amounts, stores=1):
    return round(float(np.sum(amounts)), 1), stores


SURE = {
    "net is a payout": (lines(Sales=NET, Commission=COMMISSION, Net=NET - COMMISSION), truth(NET)),
    "a declined tip": (lines(Sales=NET, Tip_prompt=np.where(ODD, "Declined", "ok")), truth(NET)),
    "a float is a drink": (lines(Sales=NET, Item_type=np.where(ODD, "Float", "Pie")), truth(NET)),
    "one price": (lines(Order=ORDER, Item=ITEM, Amount=3.5), truth([3.5] * COUNT)),
    "order numbers restart": (lines(Order=ORDER % 10, Item=ITEM, Total=ORDER_TOTAL), truth(NET)),
    "each line of an order has its time": (
        lines(Order=ORDER, Item=ITEM, Total=ORDER_TOTAL).assign(
            Date=WHEN + pd.to_timedelta(KIND, "m")
        ),
        truth(NET),
    ),
    "an unknown header over order numbers": (
        lines(Docket=ORDER + 500, Item=ITEM, Total=ORDER_TOTAL).assign(Date=DATE),
        truth(NET),
    ),
    "sales net of tax, however spelled": (
        lines(Sales_Inc_Tax=(1.2 * NET).round(2), Sales_less_any_Tax=NET, Tax=(0.2 * NET).round(2)),
        truth(NET),
    ),
    "rib tips": (lines(Item=np.where(KIND, ITEM, "Rib tips"), Sales=NET), truth(NET)),
    "Key West": (
        days(Miami=TAKINGS[0], Key_West=TAKINGS[1], Tampa=TAKINGS[2]),
        truth(TAKINGS, 3),
    ),
    "a store word beside a till's": (chain("POS Location"), truth(TAKINGS, 3)),
    "the price of fuel": (days(Actual_Sales=DAILY, Fuel_Price=3.42 + SOME_DAYS), truth(DAILY)),
    "a manager a day": (days(Sales=DAILY, Initials=np.where(SOME_DAYS, "AB", "JK")), truth(DAILY)),
    "takings that move to another column": (
        days(Total=DAILY, Net_sales=np.where(DAYS > "2025-04-20", DAILY, np.nan)),
        truth(DAILY),
    ),
    "store numbers that look like dates": (
        lines(Store_ID=20320607 + ORDER % 3, Sales=NET).assign(
            Date=WHEN.strftime("%I:%M %p, %B %d %Y")
        ),
        truth(NET, 3),
    ),
}
DOUBTFUL = {
    "stores under an unknown header": (lines(Pitch=WHERE, Sales=NET), truth(NET, 3)),
    "a brand and its addresses": (lines(Restaurant="Pot", Address=WHERE, Sales=NET), truth(NET, 3)),
    "tills or stores": (chain("Terminal"), truth(TAKINGS, 3)),
    "a failure under any header": (
        lines(Amount=NET, Card_response=np.where(ODD, "Declined", "Approved")),
        truth(NET[~ODD]),
    ),
    "a refund among other words": (
        lines(Amount=NET, Type=np.where(ODD, "Card refund", "Card payment")),
        truth(np.where(ODD, -NET, NET)),
    ),
    "a tip jar": (
        lines(Item=np.where(ODD, "Tip jar", ITEM), Amount=np.where(ODD, ORDER / 9, NET).round(2)),
        truth(NET[~ODD]),
    ),
    "a count of voids": (days(Sales=DAILY, Void=SOME_DAYS * 1), truth(DAILY)),
    "a quantity under an unknown header": (lines(Item=ITEM, Portions=QTY, Price=PRICE), truth(NET)),
    "an order's discount on each line": (
        lines(Order=ORDER, Item=ITEM, Amount=NET, Discount=(ORDER % 4 == 0) * 1.25),
        truth([NET.sum() - 1.25 * (np.unique(ORDER) % 4 == 0).sum()]),
    ),
    "one refund with and without tax": (
        lines(
            Sales_excl_tax=NET,
            Refunds_excl_tax=-2.5 * ODD,
            Refunds_incl_tax=-3.0 * ODD,
        ),
        truth(NET - 2.5 * ODD),
    ),
    "profit": (days(Income=DAILY, Costs=TAKINGS[1] / 4, Net=DAILY - TAKINGS[1] / 4), truth(DAILY)),
    "a cut under an unknown name": (
        lines(Sales=NET, Their_cut=COMMISSION, Net_revenue=NET - COMMISSION),
        truth(NET),
    ),
    "a header that ends in sum": (
        days(meals=(DAILY // 9), co2_kg_sum=TAKINGS[1]),
        truth(DAILY // 9),
    ),
}


@pytest.mark.parametrize("case", SURE)
def test_what_the_rows_settle_is_read_without_a_question(read, case):
    table, expected = SURE[case]
    assert outcome(read(table)) == expected


@pytest.mark.parametrize("case", DOUBTFUL)
def test_what_they_leave_open_is_asked_and_the_truth_is_offered(offered, case):
    table, expected = DOUBTFUL[case]
    assert expected in map(outcome, offered(table))


@pytest.mark.parametrize("order", [1, -1])
def test_tips_that_start_late_in_a_long_file_come_off(read, order):
    when = pd.date_range("2024-01-01 00:07", periods=39_960, freq="12min")
    net = np.resize(NET, len(when))
    tip = np.where(np.arange(len(when)) > 39_700, 2.5, 0)
    tax = (0.08 * net).round(2)
    table = pd.DataFrame({"Date": when, "Tax": tax, "Tip": tip, "Total": net + tax + tip})
    assert outcome(read(table[::order], shifts="none", day_start="00:00")) == truth(net)


def workbook(path, **sheets):
    with pd.ExcelWriter(path / "book.xlsx") as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name.replace("_", " "), index=False)
    return path / "book.xlsx"


@pytest.mark.parametrize("other", ["Expenses", "Budget"])
def test_a_sheet_of_expenses_or_a_budget_is_no_sales(tmp_path, other):
    book = workbook(tmp_path, Sales=days(Sales=DAILY)[:30], **{other: days(Sales=TAKINGS[1])})
    assert outcome(read_file(book, None)) == truth(DAILY[:30])


def test_a_word_in_a_sheets_name_does_not_make_it_the_sales(tmp_path):
    book = workbook(tmp_path, Daily=days(Takings=DAILY), Sales_tax=days(Amount=DAILY / 10))
    with pytest.raises(UserError) as question:
        read_file(book, None)
    assert truth(DAILY) in [outcome(read_file(book, own)) for own in question.value.choices]
    book = workbook(tmp_path, March_sales=days(Sales=DAILY)[:29], April=days(Sales=DAILY)[29:])
    assert outcome(read_file(book, None)) == truth(DAILY)


def test_a_row_without_a_time_stays_on_its_date(read):
    table = lines(Sales=NET).astype({"Date": str})
    table["Date"] = table["Date"].mask(ODD, DATE)
    by_day = np.nansum(read(table).panel.sales, axis=0)
    np.testing.assert_allclose(by_day, pd.Series(NET).groupby(DATE).sum())


def test_a_bakerys_day_starts_before_it_opens(read):
    minutes = np.tile(np.arange(181, 720, 7), 14)
    when = DAYS[:14].repeat(len(minutes) // 14) + pd.to_timedelta(minutes, "m")
    reading = read(pd.DataFrame({"Date": when, "Sales": 2.0}), shifts="none")
    assert reading.settings.day_start == "03:00"
    assert reading.panel.sales.tolist() == [[154] * 14]


def test_weekly_payouts_on_a_weekday_that_slips_are_not_forecast(tmp_path):
    dates = pd.date_range("2024-01-01", periods=40, freq="7D")
    dates += pd.to_timedelta(1 * (np.arange(40) % 3 == 0), "D")
    with pytest.raises(UserError, match="need daily sales"):
        deepshift.forecast(pd.DataFrame({"date": dates, "sales": 900.5}), out=tmp_path / "out")


def test_the_shared_guesses_are_right_or_asked_where_they_may_be(shared):
    folder = shared / "cases" / "guesses"
    for name, total, stores, may_ask in pd.read_csv(folder / "expected.csv").itertuples(False):
        try:
            readings = [read_file(folder / name, None)]
        except UserError as question:
            assert may_ask == "yes", name
            readings = [read_file(folder / name, choice) for choice in question.choices]
        right = [n for found, n in map(outcome, readings) if abs(found - total) < 0.1]
        assert right if np.isnan(stores) else stores in right, name


def test_recruit_is_read_whole(shared):
    path = shared / "data" / "recruit" / "air_visit_data.csv.zip"
    assert outcome(read_file(path, None)) == (pd.read_csv(path)["visitors"].sum(), 829)


def test_a_note_gives_the_calendar_date_of_a_first_sale_after_midnight(read):
    times = pd.to_timedelta(np.tile([20, 750, 1150, 1400], 35), "m")
    notes = read(pd.DataFrame({"Time": DAYS[:35].repeat(4) + times, "Sales": 25.0})).notes
    assert any("starts at 00:20 on 2025-03-03" in note for note in notes)


def test_ticket_numbers_with_gaps_are_no_stores(read):
    numbers = [np.arange(1, count) for count in rng.integers(15, 30, len(DAYS))]
    rows = pd.DataFrame({"Date": DAYS.repeat(list(map(len, numbers))), "nr": np.hstack(numbers)})
    rows = rows.assign(Sales=np.resize(NET, len(rows)))[rows.index % 25 != 3]
    assert outcome(read(rows)) == truth(rows["Sales"])


def test_a_row_called_amount_under_days_is_read_alike_by_the_stored_settings(write):
    path = write(pd.DataFrame([DAILY, DAILY // 20], ["Amount", "Covers"], DAYS.date).to_csv())
    first = read_file(path, None)
    assert outcome(first) == outcome(read_file(path, None, vars(first.settings))) == truth(DAILY)
