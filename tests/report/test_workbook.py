from datetime import datetime, time

import openpyxl
from plans import cafe, plan

from deepshift.report.plan import workbook

NAMES = ["<r><t>bold</t></r>", "=1+1", "http://example.com"]


def rows(sheet):
    head, *body = sheet.values
    return [dict(zip(head, row, strict=True)) for row in body]


def test_the_workbook_has_real_dates_and_numbers_and_names_stay_text(tmp_path):
    sales = cafe(NAMES).assign(sales=lambda lines: "£" + lines["sales"].astype(str))
    result = plan(tmp_path, sales, staff={"target": 100, "wage": 12.345, "shift_hours": "3-4"})
    book = openpyxl.load_workbook(result.folder / "plan.xlsx")
    assert book.sheetnames == ["Week", "Rota", "Costs"]
    assert {cell.value for cell in book["Rota"]["A"][1:]} == set(NAMES)
    assert {cell.data_type for sheet in book for cell in sheet["A"]} == {"s"}
    turn = list(rows(book["Rota"])[0].values())[1:]
    assert turn == [datetime(2025, 4, 3), "staff", time(11), time(14), 3, 37.04, None]
    friday = rows(book["Week"])[9]
    assert [friday[name] for name in ("lunch", "dinner", "Last week")] == [600, 1200, 1800]
    assert book["Rota"]["G2"].number_format == '"£"#,##0.00'
    week = rows(book["Costs"])[7]
    assert [week[name] for name in ("store", "Period", "Hours")] == ["All stores", "week", 378]


def test_a_long_plan_keeps_whole_weeks_and_says_where_the_rest_is(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 20)
    sheet = openpyxl.load_workbook(plan(tmp_path, horizon=21).folder / "plan.xlsx")["Week"]
    assert max(cell.value for cell in sheet["C"][1:] if cell.value) == datetime(2025, 4, 16)
    assert sheet["A"][-1].value == "The later days are in totals.csv."
