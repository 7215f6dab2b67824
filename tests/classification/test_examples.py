import numpy as np
import pandas as pd
import pytest
from stores import trial

from deepshift.classification.encoding import Encoder, as_inputs
from deepshift.classification.examples import Question, make_examples
from deepshift.errors import UserError
from deepshift.tables.reader import read_typed
from deepshift.tables.settings import FileSettings

SUMMED = {"target": "Sales", "edges": "90,150", "group": "StoreID"}


def examples(table, **question):
    return make_examples(table, Question(**question))


def test_the_study_has_the_papers_classes(shared):
    table = read_typed(FileSettings(shared / "data/promotion/WA_Marketing-Campaign.csv")).cells
    found = examples(table, target="salesinthousands", edges=[170, 200], group="LocationID")
    assert found.distribution["count"].tolist() == [30, 44, 63]
    assert found.question.inputs == ["MarketID", "MarketSize", "AgeOfStore", "Promotion"]
    assert found.question.categorical == ["MarketID", "MarketSize", "Promotion"]


def test_a_sum_on_an_edge_is_in_the_class_above_despite_rounding():
    table = pd.DataFrame({"g": list("aabbcc"), "x": list("ppqqpp"), "v": [0.1, 0.7, 0, 0.1, 1, 1]})
    assert examples(table, target="v", edges=0.8, group="g").classes.tolist() == [1, 0, 1]


def test_without_settings_stores_stay_together_and_an_amount_is_cut_in_thirds():
    found = examples(trial(), target="Sales")
    assert (found.question.group, found.question.summed) == ("StoreID", False)
    assert found.distribution["count"].tolist() == [60, 60, 60]
    assert len(set(found.groups)) == 60


@pytest.mark.parametrize("target", ["Sales", "Band"])
def test_nothing_derived_from_sales_becomes_an_input(target):
    table = trial()
    sales = table["Sales"]
    band = pd.cut(sales, [0, 30, 50, 99], labels=["poor", "fair", "good"]).astype(str)
    table = table.assign(
        Band=band, Grade=band.str[0], Royalty=sales / 20, Receipt=table.index.astype(str)
    )
    table["Revenue last week"] = sales.shift()
    found = examples(table, target=target, edges="30,50" if target == "Sales" else None)
    assert found.question.inputs == ["Size", "Promotion", "Age", "Week"]


def test_a_band_of_the_target_at_other_edges_is_no_input():
    table = trial()
    table["Tier"] = np.where(table["Sales"] > 41, "gold", "plain")
    assert "Tier" not in examples(table, target="Sales", edges="30,50").question.inputs


def test_a_store_with_an_empty_week_is_left_out_rather_than_summed_too_low():
    table = trial()
    table.loc[4, "Sales"] = np.nan
    found = examples(table, **SUMMED)
    assert len(found.table) == 59 and 102 not in found.table["StoreID"].tolist()
    assert any("row 4" in note for note in found.notes)


def test_class_names_match_in_any_letter_case():
    table = pd.DataFrame({"x": range(5), "y": ["High", "high", "High", "Low", None]})
    found = examples(table, target="y", classes="low,high")
    assert found.classes.tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": "Sale"}, 'Did you mean "Sales"'),
        ({"edges": "150,90"}, "rising numbers"),
        ({"edges": "900"}, "all in one class"),
        ({"classes": "a,b"}, "3 different names"),
        ({"inputs": "Size,Sales"}, "take it out of --inputs"),
        ({"inputs": "Size,Week"}, '"Week", row 0.*differs between rows'),
        ({"ignore": "Size,Age,Promotion"}, "no column is left"),
        ({"group": "none", "summed": True}, "needs a --group"),
        ({"edges": "none"}, "the most is 50"),
    ],
)
def test_a_mistake_is_named(change, message):
    with pytest.raises(UserError, match=message):
        examples(trial(), **SUMMED | change)


@pytest.mark.parametrize("column", ["Sales", "Age"])
def test_text_among_numbers_is_named_with_its_row(column):
    table = trial().astype({column: str})
    table.loc[7, column] = "twelve"
    with pytest.raises(UserError, match=f'"{column}", row 7: "twelve"'):
        examples(table, target="Sales")


def test_an_empty_number_is_the_median_and_an_unseen_category_the_commonest():
    known = pd.DataFrame({"n": [1.0, 1.0, 4.0], "c": ["a", "b", "b"]})
    encoder = Encoder().fit(as_inputs(known, ["c"]))
    new = as_inputs(pd.DataFrame({"n": [np.nan, 4.0], "c": ["z", "A"]}), ["c"])
    np.testing.assert_allclose(encoder.transform(new), [[-(0.5**0.5), 1, 0], [2**0.5, 0, 1]], 1e-6)
    assert encoder.unseen(new) == {"c": ["z"]}


def test_a_slip_in_one_stores_rows_is_named_rather_than_costing_the_column():
    table = trial()
    table.loc[4, "Size"] = "Lrage"
    with pytest.raises(UserError, match=r'"Size", row 3 and 2 more'):
        examples(table, **SUMMED)


def test_a_store_with_fewer_weeks_is_scaled_to_the_others():
    table = trial().assign(Sales=lambda rows: 20.0 * rows["Promotion"])
    short = table[(table["Promotion"] != 3) | (table["Week"] < 3)]
    sums = examples(short, **SUMMED).table.groupby("Promotion")["Sales"].mean()
    assert sums.tolist() == [60, 120, 180]
