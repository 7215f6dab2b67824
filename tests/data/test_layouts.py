"""The same sales, in the layouts that people keep them in."""

import sqlite3

import numpy as np
import pandas as pd
import pytest

import deepshift
from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.errors import UserError

rng = np.random.default_rng(1)
DAYS = pd.date_range("2024-12-18", periods=28)
STORES = ["Market", "Quay", "Sandy Point"]
WIDE = pd.DataFrame(rng.uniform(400, 1200, (28, 3)).round(2), DAYS.rename("Date"), STORES)
TOTAL = WIDE.sum(axis="columns").round(2)
LONG = WIDE.rename_axis(columns="where").stack().rename("sales").reset_index()


def text(frame, **options):
    return frame.to_csv(lineterminator="\n", **options)


def assert_stores(reading, names=STORES):
    assert reading.panel.keys.iloc[:, -1].tolist() == names
    assert reading.panel.start == DAYS[0]
    np.testing.assert_allclose(reading.panel.sales, WIDE.T)
    assert load(reading.settings).panel.digest() == reading.panel.digest()


def assert_total(reading, expected=TOTAL):
    assert reading.panel.start == DAYS[0]
    np.testing.assert_allclose(reading.panel.sales, [expected])
    assert load(reading.settings).panel.digest() == reading.panel.digest()


BY_DAY = WIDE.T.set_axis(DAYS.strftime("%a, %b %d"), axis="columns")
LAYOUTS = {
    "a column with an unknown name": text(LONG, index=False),
    "sorted by store, beside a weekday": text(
        LONG.assign(vp=LONG["Date"].dt.weekday).sort_values("where"), index=False
    ),
    "as forecasters write it": text(
        LONG.set_axis(["timestamp", "item_id", "target"], axis="columns"), index=False
    ),
    "so, with empty rows": text(
        LONG.set_axis(["date", "item_id", "sales"], axis="columns"), index=False
    ).replace("\n2025-01-03", "\n\n2025-01-03"),
    "with their sum under any name": text(
        WIDE.assign(Ketju=TOTAL).rename_axis(columns="where").stack().rename("sales")
    ),
    "with a region's sum too": text(
        WIDE.assign(North=WIDE["Market"] + WIDE["Quay"], All=TOTAL)
        .rename_axis(columns="store")
        .stack()
        .rename("sales")
    ),
    "stores as columns": text(WIDE),
    "with a total, a count and a totals row": text(WIDE.assign(Total=TOTAL, Covers=range(28)))
    + f"Total,1,1,1,{TOTAL.sum():.2f},3",
    "on two pages": text(WIDE[:9]) + text(WIDE[9:]),
    "with a total in another language": text(WIDE.assign(Yhteensä=TOTAL)),
    "each named as sales": text(WIDE.assign(Total=TOTAL).add_suffix(" sales")),
    "days as columns": text(WIDE.T.rename_axis("Store")),
    "without years, across New Year, above a summary": "Dec 18 2024 to Jan 14 2025\n\n"
    + text(BY_DAY.assign(Total=WIDE.sum()))
    + "\nBy tender\nCards,900.00",
    "a table for each store": "\n".join(
        f"{name}\n" + text(WIDE[name].rename("Sales")) for name in STORES
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_stores_are_told_apart_in_any_layout(read, layout):
    assert_stores(read(LAYOUTS[layout]))


def test_a_file_for_each_day_or_store_is_told_apart_by_all_of_them(write, tmp_path):
    for folder, key in (("days", "Date"), ("stores", "where")):
        for number, (_, rows) in enumerate(LONG.groupby(key)):
            write(rows, f"{folder}/{number}.csv")
        assert_stores(load(DataSettings(path=str(tmp_path / folder))))


def test_a_column_that_only_differs_between_two_exports_is_no_series(read):
    daily = TOTAL.rename("sales").reset_index()
    assert_total(read([daily.assign(batch="x"), daily.assign(batch="y")]))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("maksu", ["Cash", "Card", "Voucher"]),
        ("Category", ["Pies", "Buns", "Tea"]),
        ("nr", [1, 2, 3]),
    ],
)
def test_tenders_departments_and_ticket_numbers_are_added_up(read, name, values):
    rows = LONG.assign(where=values * 28).rename(columns={"where": name})
    rows = rows[(rows[name] != 3) | (rows["Date"].dt.day % 2 == 0)]
    assert_total(read(rows), rows.groupby("Date")["sales"].sum())


def test_without_series_the_stores_add_up_but_their_total_does_not(read):
    assert_total(read(LAYOUTS["with their sum under any name"], series="none"))


def test_stores_in_proportion_are_not_taken_for_a_total(read):
    scaled = pd.DataFrame({name: n * WIDE["Quay"] for n, name in enumerate(STORES, 1)})
    reading = read(text(scaled.rename_axis(columns="store").stack().rename("sales")))
    assert reading.panel.series == 3


@pytest.mark.parametrize(
    ("headers", "settings"),
    [(["Breakfast", "Lunch", "Dinner"], {}), (["08:00", "12:00", "19:00"], {"shifts": "hourly"})],
)
def test_shifts_and_hours_may_be_columns(read, headers, settings):
    assert_stores(read(text(WIDE.set_axis(headers, axis="columns")), **settings), headers)


def test_an_empty_shift_on_a_trading_day_sold_nothing(read):
    table = "Date,Lunch sales,Dinner sales\n2024-01-01,5,7\n2024-01-02,,9"
    assert read(table).panel.sales.tolist() == [[5, 0], [7, 9]]


@pytest.mark.parametrize("headers", [["Cash", "Card", "Other"], ["Food", "Bar", "Retail"]])
def test_tenders_and_departments_beside_their_total_are_one_store(read, headers):
    assert_total(read(text(WIDE.set_axis(headers, axis="columns").assign(Total=TOTAL))))


def test_columns_that_the_user_lists_are_series(read):
    assert_stores(read(text(WIDE.assign(Sales=1)), wide=STORES))


@pytest.mark.parametrize(
    "columns",
    [
        {"myynti": TOTAL, "kuitit": range(50, 78), "keski": (TOTAL / range(50, 78)).round(1)},
        {"Cash": WIDE["Quay"], "Card": TOTAL - WIDE["Quay"], "Kassa": TOTAL},
    ],
)
def test_sums_and_products_show_net_sales_in_any_language(read, columns):
    assert_total(read(text(pd.DataFrame(columns).round(2))))


@pytest.mark.parametrize(
    "columns",
    [
        {"veroton": TOTAL, "alv": (0.14 * TOTAL).round(2), "yht": (1.14 * TOTAL).round(2)},
        {"ennen": TOTAL + WIDE["Quay"] / 9, "ale": -WIDE["Quay"] / 9, "jälkeen": TOTAL},
        WIDE.set_axis(["Food Sales", "Bar Sales", "Retail Sales"], axis="columns"),
        WIDE.set_axis(["Cash", "Card", "Delivery"], axis="columns"),
        WIDE.set_axis(["Umsatz 0%", "Umsatz 7%", "Umsatz 19%"], axis="columns"),
        {"Speisen": 0.9 * TOTAL + WIDE["Quay"] / 9, "Getränke": TOTAL / 10 - WIDE["Quay"] / 9},
    ],
)
def test_without_one_plain_name_the_right_total_is_among_the_choices(offered, columns):
    readings = offered(text(pd.DataFrame(columns).round(2)), "could be in any of")
    assert any(np.allclose(own.panel.sales, [TOTAL], atol=0.02) for own in readings)


def test_rows_of_figures_under_days_become_columns(read):
    figures = pd.DataFrame({"Gross Sales": TOTAL + 5, "Net Sales": TOTAL, "Tips": 40.0})
    assert_total(read(text(figures.T.rename_axis("Report"))))
    assert_total(read(text(figures.rename_axis(columns="Measure").stack().rename("Value"))))


@pytest.mark.parametrize("first", [True, False])
def test_of_stacked_tables_the_one_of_daily_sales_is_read_and_the_other_named(read, first):
    items = "Top items\nItem,Qty,Sales\n" + "".join(f"Dish {n},4,9.50\n" for n in range(40))
    tables = [f"By day\n{text(TOTAL.rename('Net sales'))}", items]
    reading = read("\n".join(tables if first else tables[::-1]))
    assert_total(reading)
    assert any(f"the table from row {34 if first else 3} " in note for note in reading.notes)


def test_another_table_far_down_a_long_file_is_refused(read):
    with pytest.raises(UserError, match="row 6003 starts a table"):
        read("Date,Sales\n" + "2024-01-01,5\n" * 6000 + "\nDay,Labour\n2024-01-01,8")


def test_a_sheet_a_month_is_read_whole_and_the_other_sheets_are_named(tmp_path):
    daily = TOTAL.rename("Total").reset_index()
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Item": "tea", "Price": range(99)}).to_excel(book, sheet_name="Menu")
        days = daily[:14].assign(Date=DAYS.day[:14]).rename(columns={"Date": "Day"})
        days.to_excel(book, sheet_name="Dec 2024", index=False)
        later = daily[14:].assign(Weather="fine", Who="Ana").rename(columns={"Date": "Day"})
        later.to_excel(book, sheet_name="Jan", index=False)
    reading = load(DataSettings(path=str(tmp_path / "a.xlsx")))
    assert_total(reading)
    assert "Not read: a.xlsx [Menu]." in reading.notes
    assert "Weather, Who" in reading.facts["Not used"]


def test_partitioned_parquet_is_one_table_and_its_folders_are_a_column(tmp_path):
    rows = LONG.assign(store=["007", "008", "010"] * 28).drop(columns="where")
    rows.to_parquet(tmp_path / "sales", partition_cols=["store"])
    assert_stores(load(DataSettings(path=str(tmp_path / "sales"))), ["007", "008", "010"])


def test_parquet_may_be_partitioned_by_its_dates(tmp_path):
    LONG.assign(Date=LONG["Date"].astype(str)).to_parquet(tmp_path / "a", partition_cols=["Date"])
    assert_stores(load(DataSettings(path=str(tmp_path / "a"))))


def test_the_parts_of_a_dataset_are_not_overlapping_exports(tmp_path):
    lines = pd.DataFrame({"time": DAYS + pd.Timedelta(hours=12), "sales": TOTAL.to_numpy() / 2})
    for name in ("part-0.parquet", "part-1.parquet"):
        lines.to_parquet(tmp_path / name)
    assert_total(load(DataSettings(path=str(tmp_path), kind="lines")))


def test_what_else_a_folder_holds_is_named(write, tmp_path):
    write(text(TOTAL.rename("sales")), "in/sales.csv")
    write("{}", "in/more.json")
    assert "Not read: in/more.json." in load(DataSettings(path=str(tmp_path / "in"))).notes


def test_a_database_is_named_as_unsupported(tmp_path):
    with sqlite3.connect(tmp_path / "till") as database:
        database.execute("create table sales (day, amount)")
    database.close()
    with pytest.raises(UserError, match="databases are not supported"):
        load(DataSettings(path=str(tmp_path / "till")))


@pytest.mark.parametrize(
    "dates",
    [
        DAYS.strftime("%Y%m%d"),
        DAYS.strftime("%Y年%m月%d日"),
        DAYS.strftime("%A %d %B %Y"),
        (DAYS - pd.Timestamp("1899-12-30")).days,
    ],
)
def test_a_column_of_dates_is_one_whatever_its_header(read, dates):
    assert_total(read(pd.DataFrame({"pvm": dates, "sales": TOTAL.to_numpy()})))


def test_the_shared_cases_give_their_totals_days_and_series(shared):
    folder = shared / "cases" / "reading"
    for name, *expected in pd.read_csv(folder / "expected.csv").itertuples(index=False):
        reading = load(DataSettings(path=str(folder / name)))
        sales = np.nansum(reading.panel.sales, axis=0)
        found = [sales.sum(), (sales > 0).sum(), reading.series["store"].nunique()]
        assert found == pytest.approx(expected, abs=0.02), name
        assert reading.panel.start.year == 2025


@pytest.mark.parametrize("step", ["W", "MS"])
def test_weekly_or_monthly_totals_are_prepared_but_not_forecast(tmp_path, step):
    totals = pd.DataFrame({"date": pd.date_range("2022-01-01", periods=30, freq=step), "y": 9.0})
    assert deepshift.prepare(totals, out=tmp_path / "a").sales["sales"].sum() == 270
    with pytest.raises(UserError, match="need daily sales"):
        deepshift.forecast(totals, out=tmp_path / "b")
    assert load(DataSettings(kind="daily"), totals).daily


def test_costs_and_profit_are_not_two_stores(read):
    books = {"Ventas": TOTAL, "Costo": WIDE["Quay"], "Ganancia": TOTAL - WIDE["Quay"]}
    assert_total(read(text(pd.DataFrame(books))))


def test_a_budget_is_not_a_store_and_the_suggested_flag_leaves_the_sales(read):
    rows = pd.DataFrame({"Actual": TOTAL, "Budget": 2000.0}).rename_axis(columns="Scenario")
    table = text(rows.stack().rename("Sales"))
    with pytest.raises(UserError, match=r"--data\.exclude Scenario=Budget"):
        read(table)
    assert_total(read(table, exclude="Scenario=Budget"))


def test_tips_among_stores_under_days_are_no_store(read):
    assert_stores(read(text(WIDE.assign(Tips=TOTAL / 9).round(2).T)))


def test_covers_beside_the_shifts_takings_are_no_shifts(read):
    meals = ["Breakfast", "Lunch", "Dinner"]
    table = WIDE.set_axis([f"{meal} £" for meal in meals], axis="columns")
    reading = read(text(table.assign(**{"Lunch covers": range(28), "Dinner covers": 40})))
    np.testing.assert_allclose(reading.panel.sales, WIDE.T)


@pytest.mark.parametrize(("header", "dates"), [("Week", DAYS[::7]), ("Week ending", DAYS[6::7])])
def test_a_row_may_be_a_week_with_a_column_for_each_weekday(read, header, dates):
    weeks = pd.DataFrame(TOTAL.to_numpy().reshape(4, 7), dates.rename(header), DAYS[:7].day_name())
    assert_total(read(text(weeks.assign(Total=weeks.sum(axis="columns")))))


def test_months_side_by_side_are_read_one_below_the_other(read):
    daily = TOTAL.rename("Sales").reset_index()
    months = pd.concat([daily[:14], daily[14:].reset_index(drop=True)], axis="columns")
    assert_total(read(text(months, index=False)))


def test_a_header_of_two_rows_gives_stores_and_their_shifts(read):
    meals = pd.concat([WIDE[name] * n for name in STORES for n in (1, 2)], axis=1, sort=False)
    table = text(meals.set_axis(["Lunch", "Dinner"] * 3, axis="columns"))
    panel = read(f",{',,'.join(STORES)},\n{table}").panel
    assert panel.keys.iloc[:2].to_numpy().tolist() == [["Market", "Lunch"], ["Market", "Dinner"]]
    np.testing.assert_allclose(panel.sales, meals.T)


def test_gift_cards_sold_come_off_a_total_but_those_spent_do_not(read):
    for headers, net in (
        (["Food", "Bar", "Gift cards sold"], TOTAL - WIDE["Sandy Point"]),
        (["Cash", "Card", "Gift cards"], TOTAL),
    ):
        assert_total(read(text(WIDE.set_axis(headers, axis="columns").assign(Total=TOTAL))), net)


def test_the_suggested_sum_takes_in_a_column_that_only_a_later_file_has(read):
    tenders = WIDE.set_axis(["Cash", "Card", "Deliveroo"], axis="columns").reset_index()
    files = [tenders[:20].drop(columns="Deliveroo"), tenders[20:]]
    with pytest.raises(UserError, match=r"Cash\+Card\+Deliveroo"):
        read(files)
    expected = TOTAL - WIDE["Sandy Point"] * (np.arange(28) < 20)
    assert_total(read(files, value="Cash+Card+Deliveroo"), expected)
