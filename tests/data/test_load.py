from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from deepshift.data import sample
from deepshift.data.days import grid
from deepshift.data.days.panel import Status
from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.errors import UserError

nan = np.nan
DAILY = "date,sales\n2024-01-01,10\n2024-01-02,0\n2024-01-04,?\n2024-01-05,30\n"


def account(reading):
    return {what: (rows, amount) for what, rows, amount in reading.reconciliation.to_numpy()}


def test_a_zero_is_open_and_an_absent_day_is_missing(read):
    panel = read(DAILY).panel
    np.testing.assert_array_equal(panel.sales, [[10, 0, nan, nan, 30]])
    assert panel.status.tolist() == [[1, 1, 0, 0, 1]]
    assert panel.start == pd.Timestamp("2024-01-01")


@pytest.mark.parametrize("row", ["2024-03-01,0", "2024-03-01,", "2024-03-01,-5", "2205-01-01,0"])
def test_a_stray_row_without_a_sale_does_not_move_the_origin(read, row):
    assert read(DAILY + row).panel.days == 5


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        ("2205-01-06,5", {}, r"row 6: 2205-01-06 .* 40 years"),
        ("2024-01-06,5\n2025-01-07,5", {}, r"(?s)row 7: 2025-01-07 .*--data\.end"),
        ("2024-01-05,31", {}, r"row 5 and sales\.csv, row 6 give different sales"),
        ("2024-01-32,5", {}, 'row 6: "2024-01-32" is not a date'),
        ("2024-01-06,lots", {}, r'sales\.csv, column "sales", row 6: "lots"'),
        (",1\n,2\n,3\n,4", {}, "is not a date, yet the row has sales"),
        ("", {"value": "sale"}, 'Did you mean "sales"'),
        ("", {"known": "SALES"}, "no column looks like sales|is what is forecast"),
        ("", {"country": "XX"}, 'no country "XX"'),
        ("", {"country": "US-ZZ"}, "region of US"),
        ("", {"start": "soon"}, r"--data\.start"),
        ("", {"end": "2023-01-01"}, "has no sales between"),
        ("", {"shifts": "lunch=11:00"}, "needs times of day"),
        ("", {"timezone": "Mars/Base"}, "no time zone"),
        ("", {"kind": "weekly"}, "lines, totals"),
    ],
)
def test_a_mistake_is_named(read, row, settings, message):
    with pytest.raises(UserError, match=message):
        read(DAILY + row, **settings)


def test_a_panel_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(grid, "MOST_CELLS", 4)
    with pytest.raises(UserError, match="limit of 4"):
        read(DAILY)


def test_a_day_listed_twice_alike_counts_once_but_like_lines_add_up(read):
    assert read(DAILY + "2024-01-05,30").panel.sales[0, -1] == 30
    assert read(DAILY + "2024-01-05,30", kind="lines").panel.sales[0, -1] == 60
    lines = "date,item,price\n2024-01-01,tea,2\n2024-01-01,tea,2\n2024-01-02,tea,2"
    assert read(lines).panel.sales.tolist() == [[4, 2]]


def test_every_row_and_cent_is_in_a_shift_or_has_a_reason(read):
    reading = read(
        """Sales report
        Opened,Category,Amount,Voided
        2024-01-01 12:00,Food,10.10,no
        2024-01-01 12:30,Food,(2.00),no
        2024-01-01 13:00,Food,7.00,yes
        2024-01-01 13:10,Gift cards,50.00,no
        2024-01-01 13:20,Food,,no
        ,Food,3.00,no

        2024-01-02 12:00,Food,4.00,no
        2024-02-01 12:00,Food,9.00,no
        Total,,81.10,""",
        exclude="category=gift cards",
        end="2024-01-31",
    )
    assert reading.panel.sales.tolist() == [[8.1, 4]]
    assert account(reading) == {
        "counted as sales": (3, 12.1),
        "voided or cancelled": (1, 7),
        "excluded by the settings": (1, 50),
        "no amount": (1, 0),
        "no date or time": (1, 3),
        "empty, or not data": (1, 0),
        "outside the start and end dates": (1, 9),
        "a total of other rows": (1, 81.1),
    }
    assert "row 8" in reading.summary()


def test_dated_subtotals_are_dropped_but_an_item_called_total_is_not(read):
    rows = "date,item,sales\n2024-01-01,a,20\n2024-01-01,b,30\n2024-01-01,Total,"
    assert read(rows + "50").panel.sales.tolist() == [[50]]
    assert read(rows + "4").panel.sales.tolist() == [[54]]


def test_series_are_strings_in_natural_order_whatever_the_case(read):
    rows = ["s10,2024-01-01,1", "s2,2024-01-01,2", "s2,2024-01-02,3", " S2 ,2024-01-03,4"]
    panel = read("\n".join(["Store,Date,Sales", *rows]), series="STORE").panel
    assert panel.keys.to_dict("list") == {"Store": ["s2", "s10"]}
    np.testing.assert_array_equal(panel.sales, [[2, 3, 4], [1, nan, nan]])


def test_trailing_rows_give_known_values_only(read):
    text = """date,sales,promo,rain,sky,size
        2024-01-01,5,yes,1.5,sun,80
        2024-01-03,6,no,2.5,fog,80
        2024-01-04,,yes,9,sun,80"""
    panel = read(text, known="[Promo, sky]", past="rain", static="size").panel
    np.testing.assert_array_equal(panel.known["promo"].values, [[1, nan, 0, 1]])
    np.testing.assert_array_equal(panel.known["sky"].values, [[1, nan, 0, 1]])
    assert panel.known["sky"].labels == ("fog", "sun")
    np.testing.assert_array_equal(panel.past["rain"].values, [[1.5, nan, 2.5]])
    assert panel.static["size"].values.tolist() == [80]
    assert read(text, known="size", categorical="size").panel.known["size"].labels == ("80",)
    with pytest.raises(UserError, match='row 3: "rain" changes'):
        read(text, static="rain")


def test_a_frame_a_workbook_and_parquet_give_the_same_panel_as_text(read, tmp_path):
    lines = sample.sales_lines().head(1500)
    lines.to_parquet(tmp_path / "a.parquet")
    split = lines.assign(Date=lines["Opened"].dt.date, Time=lines["Opened"].dt.time)
    split.drop(columns="Opened").to_excel(tmp_path / "a.xlsx", index=False)
    readings = [load(DataSettings(path=str(tmp_path / name))) for name in ("a.parquet", "a.xlsx")]
    readings += [load(DataSettings(), frame) for frame in (lines, lines.set_index("Opened"))]
    assert {reading.panel.digest() for reading in readings} == {read(lines).panel.digest()}


def test_stored_settings_give_a_later_export_the_same_keys(read, write):
    first = read("Store,Time,Sales\nA,13/01/2024 12:00,5\nA,14/01/2024 19:00,5")
    later = "Store,Time,Sales\nA,01/02/2024 08:00,7\nA,01/02/2024 23:30,9"
    panel = load(replace(first.settings, path=write(later, "later.csv"))).panel
    assert panel.keys.equals(first.panel.keys)
    assert (panel.start, panel.sales.tolist()) == (pd.Timestamp("2024-02-01"), [[7], [9]])


def test_the_sample_is_labelled_and_has_closures_and_a_gap():
    reading = load(DataSettings())
    panel = reading.panel
    assert panel.simulated
    assert "simulated" in reading.notes[0]
    assert panel.countries == ("US",)
    for date, status in [
        ("2025-12-25", "CLOSED"),
        ("2025-06-02", "CLOSED"),
        ("2024-08-15", "MISSING"),
    ]:
        assert panel.status[0, panel.day(date)] == Status[status]


@pytest.mark.parametrize(
    ("name", "settings", "total"),
    [
        ("french-bakery/Bakery sales.csv.zip", {}, 558_640.85),
        ("toast", {}, 69_188.84),
        ("square", {}, 36_961.71),
        ("bread-basket", {"value": "rows"}, 21_293),
    ],
)
def test_real_exports_come_to_their_published_totals(shared, name, settings, total):
    panel = load(DataSettings(path=str(shared / "data" / name), **settings)).panel
    assert np.nansum(panel.sales) == pytest.approx(total, abs=0.005)


def test_footnotes_and_opening_hours_are_not_sales_or_their_times(read):
    text = """Date,Open,Sales
        2024-01-01,11:00,5
        2024-01-02,10:00,6
        Report generated on 01/05/2024 by Ana
        Printed 2024-05-01 10:00,by,Ana"""
    panel = read(text).panel
    assert (list(panel.keys), panel.sales.tolist()) == ([], [[5, 6]])
