import numpy as np
import pandas as pd
import pytest
from stores import trial

from deepshift.classification.advice import advise
from deepshift.classification.examples import Question, make_examples
from deepshift.report.classify import answer


def advice_for(table, **question):
    examples = make_examples(table, Question(**{"target": "Sales"} | question))
    advice = advise(examples, "Promotion")
    return advice, " ".join(answer(examples, "Promotion", advice))


def stores(lift, seed, count=90):
    """Four weeks of stores that differ far more than their weeks do."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"Store": range(count), "Promotion": np.arange(count) % 3})
    table["Size"] = random.choice(["Small", "Large"], count)
    table["Sales"] = random.normal(50, 5, count) + 20 * (table["Size"] == "Large")
    table["Sales"] += lift * (table["Promotion"] == 2)
    table = table.loc[table.index.repeat(4)]
    return table.assign(Sales=table["Sales"] + random.normal(0, 1, len(table)))


def test_each_kind_of_store_gets_its_own_promotion_and_the_gain_over_the_mix():
    advice, words = advice_for(trial(), group="StoreID")
    assert advice.split == "Size"
    assert advice.parts[["part", "choose"]].values.tolist() == [["Large", "2"], ["Small", "1"]]
    assert advice.gain == pytest.approx(3 * (60 - 40), abs=2)
    assert words.startswith('Choose Promotion 2 for the 30 "StoreID" with Size Large: +')


def test_the_range_holds_the_true_gain_and_no_split_is_made_up():
    found = [advice_for(stores(9, seed))[0] for seed in range(20)]
    assert sum(abs(advice.gain - 6) < advice.margin for advice in found) >= 19
    assert max(advice.margin for advice in found) < 2.5
    assert {(advice.split, *advice.parts["choose"]) for advice in found} == {(None, "2")}


def test_options_that_do_nothing_are_not_recommended():
    words = [advice_for(stores(0, seed))[1] for seed in range(20)]
    assert sum(text.startswith("No Promotion is clearly better") for text in words) >= 18


def test_an_option_that_went_with_the_kind_of_store_is_not_credited_with_its_sales():
    table = stores(0, 0)
    table["Promotion"] = (table["Size"] == "Large") * 1
    assert advice_for(table)[1].startswith("No Promotion is clearly better")


def test_named_classes_give_points_of_the_highest_if_they_have_an_order():
    table = stores(30, 0)
    table["Sales"] = np.where(table["Sales"] > 65, "good", "poor")
    assert advice_for(table)[0] is None
    assert "points in the chance of good" in advice_for(table, classes="poor,good")[1]
