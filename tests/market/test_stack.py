import numpy as np
import pytest
from markets import rows_of, week, weekly_rows

from deepshift.errors import UserError
from deepshift.market.learners import MEMBERS, STUDY
from deepshift.market.stack import split_by_time, try_stack

START = f"{week(30):%F}"


def trial_of(table, members, level2="weights"):
    rows = rows_of(table, known="promo")
    return rows, try_stack(rows, split_by_time(rows, rows.usable(), START), members, level2, 0)


def test_no_weight_depends_on_the_test_weeks():
    table = weekly_rows(weeks=32)
    changed = table.assign(units=table["units"].mask(table["date"] >= START, 5))
    (rows, first), (_, second) = trial_of(table, MEMBERS), trial_of(changed, MEMBERS)
    assert np.array_equal(first.tested.predict(rows.features), second.tested.predict(rows.features))
    assert not np.allclose(first.final.predict(rows.features), second.final.predict(rows.features))


def test_each_span_follows_the_one_before_in_time():
    rows = rows_of(weekly_rows(weeks=40))
    spans = split_by_time(rows, rows.usable(), START)
    bounds = [(rows.week[span].min(), rows.week[span].max()) for span in spans]
    assert bounds == [(1, 14), (15, 19), (20, 24), (25, 29), (30, 39)]


@pytest.mark.parametrize("level2", ["weights", *STUDY])
def test_any_level_2_explains_most_of_the_demand(level2):
    rows, trial = trial_of(weekly_rows(weeks=40), ["elastic-net", "log-log"], level2)
    actual = rows.units[trial.test]
    assert np.mean((trial.predictions["stack"] - actual) ** 2) < 0.35 * actual.var()


@pytest.mark.parametrize("start", ["2024-01-15", "2030-01-01", "soon"])
def test_a_test_span_that_cannot_work_is_refused(start):
    rows = rows_of(weekly_rows(weeks=20))
    with pytest.raises(UserError, match="--test_start"):
        split_by_time(rows, rows.usable(), start)


def test_lightgbm_follows_demand_into_cuts_too_rare_for_a_leaf():
    table = weekly_rows(weeks=40, elasticity=-3.0)
    deep = table.index % 37 == 0
    table.loc[deep, ["price", "units"]] *= [0.5, 8]
    rows, trial = trial_of(table, ["lightgbm"])
    cut = deep[table["date"] >= START]
    predicted, actual = trial.predictions["lightgbm"][cut], rows.units[trial.test][cut]
    assert predicted.sum() == pytest.approx(actual.sum(), rel=0.3)


def test_the_stack_follows_a_drift_that_its_members_miss():
    table = weekly_rows(weeks=60)
    table["units"] *= 1.02 ** ((table["date"] - week(30)).dt.days.clip(lower=0) // 7).clip(upper=15)
    rows, trial = trial_of(table, ["tree"])
    late = rows.week[trial.test] >= 50
    sold = rows.units[trial.test][late].sum()
    assert trial.predictions["tree"][late].sum() < 0.85 * sold
    assert trial.predictions["stack"][late].sum() == pytest.approx(sold, rel=0.08)


def test_a_weeks_correction_comes_from_earlier_weeks_alone():
    table = weekly_rows(weeks=36)
    changed = table.assign(units=table["units"].mask(table["date"] >= week(33), 5))
    (rows, first), (_, second) = (trial_of(t, ["log-log"]) for t in (table, changed))
    same = first.predictions["stack"] == second.predictions["stack"]
    assert list(same) == list(rows.week[first.test] <= 33)
