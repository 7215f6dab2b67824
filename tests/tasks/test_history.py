"""`--run` with only the days since that run."""

import pandas as pd
import pytest
from plans import SHIFTS, cafe, on

import deepshift
from deepshift.errors import UserError

NEW = {"first": "2025-04-03", "last": "2025-04-04"}


def export(path, **settings):
    cafe(**settings).drop(columns="store").to_csv(path, index=False)
    return path


def train(command, sales, tmp_path):
    settings = {"data": {"shifts": SHIFTS}, "model": "last-week", "out": tmp_path / "run"}
    return getattr(deepshift, command)(sales, **settings).folder


@pytest.mark.parametrize("command", ["forecast", "fit"])
def test_new_days_alone_give_the_plan_of_the_whole_history(tmp_path, command):
    run = train(command, export(tmp_path / "a.csv"), tmp_path)
    second = deepshift.forecast(export(tmp_path / "b.csv", **NEW), run=run, out=tmp_path / "2")
    assert "joined to its files: a.csv" in second.notes[0]
    saturday = export(tmp_path / "c.csv", first="2025-04-05", last="2025-04-05")
    third = deepshift.forecast(saturday, run=second.folder, out=tmp_path / "3")
    whole = export(tmp_path / "all.csv", last="2025-04-05")
    expected = deepshift.forecast(whole, run=run, out=tmp_path / "whole")
    pd.testing.assert_frame_equal(third.forecast, expected.forecast)


@pytest.mark.parametrize("command", ["forecast", "fit"])
def test_new_days_saved_over_the_history_are_refused_unless_meant(tmp_path, command):
    run = train(command, export(tmp_path / "a.csv"), tmp_path)
    fresh = export(tmp_path / "a.csv", **NEW)
    with pytest.raises(UserError, match="start on 2025-04-03, without the history"):
        deepshift.forecast(fresh, run=run, out=tmp_path / "2")
    meant = deepshift.forecast(fresh, run=run, data={"start": "2025-04-03"}, out=tmp_path / "2")
    assert meant.plan.reading.panel.days == 2


@pytest.mark.parametrize("command", ["forecast", "fit"])
def test_a_new_store_needs_no_history_but_the_runs_own_does(tmp_path, command):
    run = train(command, cafe(), tmp_path)
    result = deepshift.forecast(cafe(["New"], **NEW), run=run, out=tmp_path / "2")
    assert on(result.forecast, "2025-04-05", "store") == ["New", "New"]
    with pytest.raises(UserError, match="sales of Harbour start"):
        deepshift.forecast(cafe(**NEW), run=run, out=tmp_path / "3")


def test_an_unnamed_store_with_other_sales_on_the_same_days_is_another(tmp_path):
    run = train("forecast", export(tmp_path / "a.csv"), tmp_path)
    other = cafe(first="2025-03-25").drop(columns="store").assign(sales=50)
    assert deepshift.forecast(other, run=run, out=tmp_path / "2").plan.reading.panel.days == 9
