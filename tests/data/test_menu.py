import numpy as np
import pandas as pd
import pytest

from deepshift.data.days.items import traffic
from deepshift.data.days.panel import Status
from deepshift.data.given import read

NAN = np.nan


def till(stores=("North",), days=35):
    """Shut on Mondays. Each ticket has a loaf and a bun; a tart sells on the 4th and the 10th."""
    rows = []
    for place, store in enumerate(stores):
        for day, date in enumerate(pd.date_range("2024-01-02", periods=days)):
            for ticket in range(3 * (date.weekday() != 0)):
                time = date + pd.Timedelta(hours=8 + 3 * ticket, minutes=1 + 7 * place)
                goods = ["loaf", "bun"] + ["tart"] * (day in (2, 8) and ticket == 0)
                rows += [(time, store, ticket, good, 2, 1.5) for good in goods]
    return pd.DataFrame(rows, columns=["time", "where", "ticket", "what", "qty", "unit price"])


@pytest.mark.parametrize("data", [{"item": "what"}, {"series": "what", "value": "qty"}])
def test_an_item_is_zero_from_its_first_sale_on_while_its_store_is_open(data):
    reading = read(till(), data)
    panel = reading.panel
    assert (panel.items, list(panel.keys), reading.unit) == (("what",), ["what"], "units")
    np.testing.assert_array_equal(panel.sales[2, :10], [NAN, NAN, 2, 0, 0, 0, NAN, 0, 2, 0])
    assert (panel.sales[2, -2], panel.status[2, 6]) == (0, Status.CLOSED)
    assert set(reading.series["store"]) == {0} and set(reading.series["condition"]) == {"active"}
    assert np.nansum(panel.sales) == reading.reconciliation["amount"][0] == till()["qty"].sum()
    assert read(till(), reading.settings).panel.digest() == panel.digest()


def test_stores_that_use_the_same_ticket_numbers_are_not_items():
    sales = till(["North", "South"])
    assert read(sales, {"series": "where"}).panel.items == ()
    daily = sales.assign(time=sales["time"].dt.date)
    assert read(daily, {"series": "where"}).panel.items == ()
    panel = read(sales, {"series": "what,where"}).panel
    assert (panel.items, list(panel.keys)) == (("what",), ["where", "what"])


def test_items_in_money_or_taken_for_stores():
    money = read(till(), {"series": "what"})
    assert (money.panel.items, money.unit) == (("what",), "sales")
    assert any("For a prep list" in note for note in money.notes)
    assert read(till(), {"series": "what", "item": "none"}).panel.items == ()
    assert read(till(), None, stored={"series": "what", "item": "none"}).panel.items == ()


def test_without_a_quantity_each_line_is_a_unit_and_a_voided_one_is_none():
    sales = till().drop(columns="qty")
    sales.loc[0, "what"] = "loaf (Voided)"
    panel = read(sales, {"item": "what"}).panel
    assert list(panel.keys["what"]) == ["bun", "loaf", "tart"]
    np.testing.assert_array_equal(panel.sales[1, :2], [2, 3])


def daily_units(name):
    units = np.random.default_rng(0).poisson([9, 5, 0.2, 0.3, 0.1, 4], (60, 6))
    table = pd.DataFrame(
        units, pd.date_range("2024-01-01", periods=60, name="date"), list("abcdef")
    )
    return table.rename_axis(columns=name).stack().rename("sales").reset_index().query("sales > 0")


def test_a_daily_table_shows_items_by_their_name_or_by_how_seldom_they_sell():
    assert read(daily_units("ware"), {"series": "ware"}).panel.items == ("ware",)
    assert read(daily_units("ware"), {"item": "ware"}).unit == "units"
    for name, items in (("product", ("product",)), ("item_id", ()), ("ware", ())):
        large = daily_units(name).assign(sales=lambda table: 101 * table["sales"])
        assert read(large, {"series": name}).panel.items == items


def test_a_prepared_table_reads_back_as_the_same_items():
    reading = read(
        till(["North", "South"]).rename(columns={"what": "dish"}),
        {"item": "dish", "series": "where"},
    )
    again = read(reading.table(), None)
    assert (again.panel.digest(), again.unit) == (reading.panel.digest(), "units")


def test_a_known_column_does_not_give_away_the_days_without_a_sale():
    table = daily_units("ware").assign(heat=lambda table: table["date"].dt.day * 1.0)
    panel = read(table, {"item": "ware", "value": "sales", "known": "heat"}).panel
    np.testing.assert_array_equal(panel.known["heat"].values, np.tile(panel.dates().day, (6, 1)))


def test_traffic_adds_up_the_items_of_each_store_and_shift():
    sales, shifts = till(["North", "South"]), "early=07:00,late=13:00"
    items = read(sales, {"series": "where", "item": "what", "shifts": shifts}).panel
    stores = read(sales, {"series": "where", "value": "qty", "shifts": shifts}).panel
    assert list(items.keys) == ["where", "what", "shift"]
    assert traffic(items).digest() == stores.digest()


def test_an_export_that_stops_early_cuts_all_items_short():
    sales = pd.concat(
        [
            till(days=33).assign(time=lambda t, n=n: t["time"] + pd.Timedelta(minutes=n))
            for n in range(5)
        ]
    )
    panel = read(sales[sales["time"] < "2024-02-03 09:00"], {"item": "what"}).panel
    assert np.isnan(panel.sales[:, -1]).all() and panel.sales[:, -2].tolist() == [30, 30, 0]
