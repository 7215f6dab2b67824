"""How a question is put, answered and remembered; and the layouts that spare one."""

import io
import re
import shlex
import sys

import numpy as np
import pandas as pd
import pytest

import deepshift
from deepshift.cli import main
from deepshift.data.infer import settle
from deepshift.data.infer.declared import find_layout, shipped
from deepshift.data.settings import rows_by_value
from deepshift.errors import UserError
from deepshift.tables.delimited import DelimitedFile

rng = np.random.default_rng(3)
WHEN = pd.date_range("2025-01-06 12:07", periods=63).repeat(8) + pd.to_timedelta(
    np.tile(np.arange(8) * 17, 63), "m"
)
SALES = pd.DataFrame({"Date": WHEN, "Total": rng.uniform(9, 60, len(WHEN)).round(2)})
SALES["Tip, card"] = rng.uniform(0, 3, len(WHEN)).round(2)
TOTALS = [SALES["Total"].sum(), (SALES["Total"] - SALES["Tip, card"]).sum()]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def total_in(folder):
    return pd.read_csv(folder / "sales.csv")["sales"].sum()


def test_each_reading_is_shown_with_its_total_and_flags_that_give_it(write, tmp_path, capsys):
    path = write(SALES)
    assert main(["prepare", path, "--out", str(tmp_path / "none")]) == 2
    shown = re.findall(r": ([\d,.]+)\n +(--data.*)", capsys.readouterr().err)
    assert [float(total.replace(",", "")) for total, _ in shown] == pytest.approx(TOTALS)
    for number, (_, flags) in enumerate(shown):
        out = tmp_path / str(number)
        assert main(["prepare", path, *shlex.split(flags), "--out", str(out)]) == 0
        assert total_in(out) == pytest.approx(TOTALS[number])


@pytest.mark.parametrize(("typed", "status"), [("7\n2\n", 0), ("\n", 2)])
def test_on_a_terminal_a_number_is_picked(write, tmp_path, monkeypatch, typed, status):
    monkeypatch.setattr(sys, "stdin", Terminal(typed))
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(sys, "argv", ["deepshift"])
    assert main(["prepare", write(SALES), "--out", str(tmp_path / "out")]) == status
    assert status or total_in(tmp_path / "out") == pytest.approx(TOTALS[1])


def test_a_choice_holds_what_the_caller_gave_too(tmp_path):
    with pytest.raises(UserError) as question:
        deepshift.prepare(SALES, data={"country": "FR"}, out=tmp_path / "none")
    assert {choice["country"] for choice in question.value.choices} == {"FR"}


def test_readings_that_agree_on_every_day_are_no_question(read):
    small = SALES.assign(**{"Tip, card": 0.05 * (SALES.index % 8 == 0)})
    assert np.nansum(read(small).panel.sales) == pytest.approx(TOTALS[0])


def test_a_file_is_parsed_once_however_many_readings_are_weighed(read, monkeypatch):
    calls, parse = [], DelimitedFile.read
    monkeypatch.setattr(DelimitedFile, "read", lambda *own: calls.append(1) or parse(*own))
    with pytest.raises(UserError, match=r"2\. Total − Tip"):
        read(SALES)
    assert len(calls) == 1


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    answer, out = {"value": "Total", "subtract": ["Tip, card"]}, tmp_path_factory.mktemp("run")
    sales = SALES.assign(Response="Fine")
    return deepshift.forecast(sales, data=answer, model="last-week", out=out / "run").folder


def test_a_runs_answer_is_followed_without_inference(run, tmp_path, monkeypatch):
    monkeypatch.setattr(settle, "infer", None)
    later = SALES.assign(Total=SALES["Tip, card"] + 5, Response="Fine")
    assert deepshift.load(run).predict(later)["forecast"].sum() == pytest.approx(7 * 8 * 5)
    assert deepshift.forecast(later, run=run, out=tmp_path / "out").folder.exists()


def test_a_column_that_starts_to_vary_is_looked_at_again(run):
    later = SALES.assign(Response=np.where(SALES.index % 9, "Fine", "Declined"))
    with pytest.raises(UserError, match='"Declined" in "Response"'):
        deepshift.load(run).predict(later)


def test_a_layout_of_ones_own_settles_a_question(read, write):
    text = "- {name: Our till, headers: [Date, Total], data: {value: Total, subtract: none}}"
    reading = read(SALES, layout=write(text, "tills.yaml"))
    assert reading.facts["Layout"] == "Our till"
    assert np.nansum(reading.panel.sales) == pytest.approx(TOTALS[0])


@pytest.mark.parametrize("text", ["name: x", "- {name: x, headers: Date}", "- [", "- {name: x}"])
def test_a_malformed_layout_is_named(read, write, text):
    with pytest.raises(UserError, match=r"tills\.yaml"):
        read(SALES, layout=write(text, "tills.yaml"))


@pytest.mark.parametrize("layout", shipped(), ids=lambda layout: layout.name)
def test_a_shipped_layout_reads_a_table_that_has_just_its_headers(read, layout):
    assert find_layout(layout.headers, None) is layout
    data, table = layout.data, pd.DataFrame("", SALES.index, layout.headers)
    time = [data["time"]] if isinstance(data["time"], str) else data["time"]
    table[time[0]] = WHEN.strftime(data.get("date_format", "%F %H:%M"))
    table[time[1:]] = np.array([WHEN.strftime("%H:%M")]).T[:, : len(time) - 1]
    table[data["value"].split("+")[0]] = SALES["Total"]
    for column, kept in rows_by_value(data.get("keep"), "keep").items():
        table[column] = kept[0]
    reading = read(table, timezone="UTC")
    assert reading.facts["Layout"] == layout.name
    assert np.nansum(reading.panel.sales) == pytest.approx(TOTALS[0])


def test_settings_that_an_earlier_release_stored_bring_up_no_question_of_stores(read, offered):
    sales = SALES[["Date", "Total"]].assign(Pitch=rng.choice(["North", "South"], len(SALES)))
    assert len(offered(sales, "may or may not name stores")) == 2
    stored = {"time": ["Date"], "value": "Total", "item": [], "kind": "lines", "day_start": "04:00"}
    assert read(sales, **stored).series["store"].nunique() == 1


def test_a_column_of_zeros_that_fills_with_refunds_comes_off(read):
    first = read(SALES[["Date", "Total"]].assign(Refunded=0.0))
    refunded = SALES["Total"] * (SALES.index % 9 == 0)
    later = read(SALES[["Date", "Total"]].assign(Refunded=refunded), **stored_settings(first))
    assert np.nansum(later.panel.sales) == pytest.approx(TOTALS[0] - refunded.sum())


def stored_settings(reading):
    return {name: value for name, value in vars(reading.settings).items() if name != "path"}


def test_an_answer_on_one_of_two_doubtful_columns_brings_no_doubt_on_the_other(offered):
    keys = [pd.date_range("2025-01-06", periods=20), ["A", "B"], ["x", "y", "z"]]
    sales = pd.MultiIndex.from_product(keys, names=["Date", "Terminal", "Source"]).to_frame(False)
    readings = offered(sales.assign(Sales=rng.uniform(50, 90, len(sales)).round(2)))
    assert [reading.panel.series for reading in readings] == [6, 2, 3, 1]
