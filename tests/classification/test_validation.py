import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score
from stores import trial

from deepshift.classification import classifiers, validation
from deepshift.classification.examples import Question, make_examples
from deepshift.classification.folds import deal_folds
from deepshift.errors import UserError
from deepshift.nn.wcnn import Perceptron


def test_folds_share_out_each_class_and_split_no_group():
    classes, groups = np.repeat([0, 1, 2], [30, 44, 3]).repeat(4), np.arange(77).repeat(4)
    folds, other = (deal_folds(classes, groups, 10, np.random.default_rng(s)) for s in (0, 1))
    assert (pd.Series(folds).groupby(groups).nunique() == 1).all()
    stores = pd.crosstab(folds, classes) // 4
    assert stores.min().tolist() == [3, 4, 0] and stores.max().tolist() == [3, 5, 1]
    assert (folds != other).mean() > 0.5


def test_scores_are_scikit_learns_when_a_class_is_absent():
    actual, predicted = np.random.default_rng(0).integers(0, [[2], [3]], (2, 40))
    counts = confusion_matrix(actual, predicted, labels=range(4))
    assert validation.accuracy(counts) == pytest.approx(accuracy_score(actual, predicted))
    assert validation.macro_f1(counts) == pytest.approx(
        f1_score(actual, predicted, average="macro")
    )


def test_a_model_cannot_recognise_a_store_from_its_other_weeks():
    random = np.random.default_rng(0)
    stores = pd.DataFrame(
        {"Store": range(80), "x": random.random(80), "y": random.integers(0, 2, 80)}
    )

    def accuracy(group):
        found = make_examples(stores.loc[stores.index.repeat(6)], Question("y", group=group))
        scores = validation.cross_validate(found, ["decision-tree"], {}, 5, 2, 0)
        return scores.leaderboard["accuracy"][0]

    assert accuracy(None) < 0.65 and accuracy("none") > 0.95


def test_held_out_rows_affect_neither_the_encoding_nor_the_bound_nor_the_weights(monkeypatch):
    def first_fold(table):
        fitted = []

        def record(estimators, samples):
            fit_together(estimators, samples)
            fitted.extend(estimators)

        monkeypatch.setattr(validation, "fit_together", record)
        found = make_examples(table, Question("Sales", [30, 50], inputs="Size,Promotion,Age"))
        validation.cross_validate(found, ["wcnn-auto"], {"iterations": 8}, 3, 1, 0)
        return fitted[0]

    fit_together, table = validation.fit_together, trial(weeks=1)
    folds = np.arange(60) // 20
    monkeypatch.setattr(validation, "deal_folds", lambda *_: folds)
    honest = first_fold(table)
    table.loc[folds == 0, ["Age", "Size", "Sales"]] = [900, "Vast", 0.0]
    spoiled = first_fold(table)
    assert honest.bound_ == spoiled.bound_
    np.testing.assert_allclose(honest.weights_, spoiled.weights_, atol=1e-3)


def test_a_rare_class_gets_a_note_and_a_lone_class_an_error():
    table = pd.DataFrame({"x": [1.5, 2, 3, 4, 5, 6], "y": list("aaabbc")})
    folds, notes = validation.usable_folds(make_examples(table, Question("y")), 10)
    assert folds == 6 and 'Class "c" has 1 rows for 6 folds' in notes[-1]
    with pytest.raises(UserError, match="a: 3, b: 1"):
        validation.usable_folds(make_examples(table[:4], Question("y")), 10)


def test_slow_models_are_left_out_of_a_large_table_or_refused_if_asked_for():
    network = Perceptron((17, 10, 3), True)
    names, notes = classifiers.choose(None, 20_000, network)
    assert set(classifiers.USUAL) - set(names) == {"svm", "lm"} and len(notes) == 2
    with pytest.raises(UserError, match="at most 5,000 rows"):
        classifiers.choose("svm", 20_000, network)


def test_models_side_by_side_score_as_they_do_alone(monkeypatch):
    found = make_examples(trial(weeks=1), Question("Sales", [30, 50], ignore="StoreID"))
    models, network = ["wcnn-0.5", "wcnn-5", "rprop", "svm"], {"iterations": 5}
    alone = [validation.cross_validate(found, [name], network, 3, 1, 0) for name in models]
    threads = []
    monkeypatch.setattr("torch.get_num_threads", lambda: 2)
    monkeypatch.setattr("torch.set_num_threads", threads.append)
    together = validation.cross_validate(found, models, network, 3, 1, 0)
    for name, single in zip(models, alone, strict=True):
        np.testing.assert_array_equal(together.counts[name], single.counts[name])
    assert threads == [1, 2]
