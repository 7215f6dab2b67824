from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stores import trial

from deepshift import UserError, classify
from deepshift.classification.classifiers import USUAL
from deepshift.classification.model import MODEL_FILE, Classifier
from deepshift.cli import main
from deepshift.runs.estimators import dump_estimator

QUESTION = {"target": "Sales", "edges": "90,150", "group": "StoreID", "folds": 3, "repeats": 2}
STUDY = Path(__file__).parents[2] / "configs/studies/promotion.yaml"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classify")
    trial().rename(columns={"Size": "<b>Size"}).to_csv(folder / "trial.csv", index=False)
    settings = {"candidates": "2,5", "iterations": 40, "keep": "wcnn-auto", "out": folder / "run"}
    return classify(folder / "trial.csv", **QUESTION, **settings)


def test_every_model_is_on_the_leaderboard_and_beats_the_commonest_class(fitted):
    board = pd.read_csv(fitted.folder / "leaderboard.csv", index_col="model")
    assert set(board.index) == set(USUAL)
    assert board[["accuracy", "f1"]].stack().between(0.4, 1).all()
    assert board.loc["wcnn-auto", "accuracy"] > 0.9
    confusion = pd.read_csv(fitted.folder / "confusion.csv")
    assert (confusion.groupby(["model", "actual"])["count"].sum() == 20).all()


def test_the_page_has_its_figures_and_keeps_column_names_as_text(fitted):
    page = (fitted.folder / "report.html").read_text()
    assert page.count("<svg") == 3 and "&lt;b&gt;Size" in page and "<b>" not in page


def test_new_stores_learn_which_promotion_suits_them(fitted, tmp_path):
    (tmp_path / "new.csv").write_text("age;<b>size\n5;small\n9;LARGE\n;Vast\n")
    scored = classify(tmp_path / "new.csv", run=fitted.folder, out=tmp_path / "out")
    options = pd.read_csv(tmp_path / "out/options.csv")
    assert options.loc[options["best"], "Promotion"].tolist()[:2] == [1, 2]
    np.testing.assert_allclose(options[["p_Low", "p_Average", "p_High"]].sum(axis=1), 1, atol=1e-3)
    assert "'vast'" in scored.notes[0] and '"Age" is empty in 1 of 3' in scored.notes[1]


def test_the_written_config_repeats_the_run(tmp_path):
    trial().to_csv(tmp_path / "trial.csv", index=False)
    first, second = tmp_path / "first", tmp_path / "second"
    flags = ["--target", "Sales", "--models", "wcnn-2", "--iterations", "9", "--repeats", "1"]
    assert main(["classify", str(tmp_path / "trial.csv"), *flags, "--out", str(first)]) == 0
    assert main(["classify", "--config", str(first / "config.yaml"), "--out", str(second)]) == 0
    for name in ("leaderboard.csv", "options.csv", "config.yaml"):
        assert (first / name).read_text() == (second / name).read_text()


@pytest.mark.parametrize("name", ["lm", *USUAL[-5:]])
def test_a_saved_model_scores_as_it_did_before(name, fitted, tmp_path):
    model = Classifier.fit(name, fitted.examples, 0, {"iterations": 5})
    model.save(tmp_path / MODEL_FILE)
    (tmp_path / "run.json").write_bytes((fitted.folder / "run.json").read_bytes())
    rows = fitted.examples.table
    pd.testing.assert_frame_equal(Classifier.load(tmp_path).predict(rows), model.predict(rows))


@pytest.mark.parametrize(("content", "message"), [(b"junk", "damaged"), (Path, "not trusted")])
def test_a_strange_model_file_is_refused(content, message, fitted, tmp_path):
    (tmp_path / "run.json").write_bytes((fitted.folder / "run.json").read_bytes())
    (tmp_path / MODEL_FILE).write_bytes(content if content == b"junk" else dump_estimator(content))
    with pytest.raises(UserError, match=message):
        Classifier.load(tmp_path)


def test_scoring_names_a_missing_column_and_spares_the_models_folder(fitted, tmp_path):
    with pytest.raises(UserError, match="needs the column '<b>Size'"):
        classify(trial(), run=fitted.folder, out=tmp_path)
    with pytest.raises(UserError, match="holds the model itself"):
        classify(trial(), run=fitted.folder, out=fitted.folder, overwrite=True)


def test_classes_of_one_and_two_rows_and_empty_cells_stop_no_model(tmp_path):
    table = pd.DataFrame(
        {"x": [1.5, 2, None, 4, 5, 6, 7], "c": [*"pqp", None, *"qpq"], "y": list("aaaabbc")}
    )
    result = classify(table, target="y", iterations=3, repeats=1, out=tmp_path)
    assert result.leaderboard["accuracy"].between(0, 6 / 7).all()
    assert len(result.leaderboard) == len(USUAL)


def test_the_study_prints_its_wins_beside_the_papers(shared, tmp_path, capsys):
    file = str(shared / "data/promotion/WA_Marketing-Campaign.csv")
    quick = ["--repeats", "1", "--models", "wcnn-1,wcnn-2,rprop,svm", "--out", str(tmp_path)]
    assert main(["classify", file, "--config", str(STUDY), *quick]) == 0
    assert "f1 paper %" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "wins.csv")["f1_paper"].tolist()[:3] == [0.28, 0.52, 0.26]
    assert pd.read_csv(tmp_path / "leaderboard.csv")["accuracy"].between(0.75, 0.9).all()


def test_the_page_opens_with_the_choice(fitted):
    page = (fitted.folder / "report.html").read_text()
    assert page.index("Choose Promotion 1 for the 30") < page.index("<table")
    assert pd.read_csv(fitted.folder / "advice.csv")["choose"].tolist() == [2, 1]
