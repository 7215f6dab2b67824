import numpy as np
import pandas as pd

from deepshift.runs.files import write_csv


def test_a_table_is_written_plainly_with_iso_dates_and_empty_gaps(tmp_path):
    table = pd.DataFrame(
        {
            "store": pd.Categorical(["Café", None]),
            "date": pd.to_datetime(["2025-03-04", None]),
            "sales": [1234.1, np.nan],
            "mean": [1 / 3, -1e-9],
            "staff": [2, 0],
            "open": [True, False],
        }
    )
    write_csv(tmp_path / "t.csv", table)
    assert (tmp_path / "t.csv").read_text(encoding="utf-8").splitlines() == [
        "store,date,sales,mean,staff,open",
        "Café,2025-03-04,1234.1,0.3333,2,True",
        ",,,0,0,False",
    ]


def test_awkward_text_reads_back_and_formulas_stay_text(tmp_path):
    names = ['Joe\'s "Grill", East', "two\nlines", "=1+1", "@x"]
    write_csv(tmp_path / "t.csv", pd.DataFrame({"=a,b": names, "sales": [-1.5, 0, 1, 2]}))
    back = pd.read_csv(tmp_path / "t.csv")
    assert list(back["'=a,b"]) == [*names[:2], "'=1+1", "'@x"]
    assert list(back["sales"]) == [-1.5, 0, 1, 2]


def test_a_table_without_rows_keeps_its_header(tmp_path):
    write_csv(tmp_path / "t.csv", pd.DataFrame(columns=["model", "mae"]))
    assert (tmp_path / "t.csv").read_text() == "model,mae\n"


def test_tiny_numbers_keep_four_digits_and_exact_columns_ten(tmp_path):
    values = [0.000012345678, 0.0456789, 2 / 3]
    write_csv(tmp_path / "t.csv", pd.DataFrame({"sales": values, "price": values}), ["price"])
    back = pd.read_csv(tmp_path / "t.csv", float_precision="round_trip")
    assert list(back["sales"]) == [0.00001235, 0.04568, 0.6667]
    assert list(back["price"]) == [0.000012345678, 0.0456789, 0.6666666667]
