import numpy as np
import pandas as pd
import pytest

from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.errors import UserError

TIMES = pd.date_range("2024-01-10", "2024-01-30", freq="5h").repeat(3)  # three like lines each
LINES = pd.DataFrame({"time": TIMES, "sales": np.arange(len(TIMES)) // 3 + 1.0})


@pytest.mark.parametrize(
    "parts",
    [
        [slice(150), slice(150, None)],
        [slice(200), slice(100, None)],
        [slice(100, None), slice(200), slice(130, 170)],
        [slice(None), slice(None)],
    ],
)
def test_exports_join_and_a_repeated_stretch_counts_once(read, parts):
    assert read([LINES[part] for part in parts]).panel.digest() == read(LINES).panel.digest()


def test_a_file_may_fill_a_hole_in_another(read):
    hole = LINES["time"].between("2024-01-15 04:00", "2024-01-20 03:59")
    assert read([LINES[~hole], LINES[hole]]).panel.digest() == read(LINES).panel.digest()


def test_files_that_disagree_stop_until_the_user_says_what_they_are(read):
    files, total = [LINES, LINES.assign(sales=LINES["sales"] * 2)], LINES["sales"].sum()
    with pytest.raises(UserError, match=r"(?s)a\.csv and b\.csv overlap.*--data\.series file"):
        read(files)
    panel = read(files, series="file", shifts="none").panel
    assert panel.keys.to_dict("list") == {"file": ["a", "b"]}
    assert read(files, overlap="add").reconciliation["amount"].tolist() == [3 * total]
    assert read(files, overlap="latest").reconciliation["amount"].tolist() == [2 * total, total]


def test_daily_tables_that_differ_on_one_shared_day_stop(read):
    files = ["date,sales\n2024-01-01,1\n2024-01-02,2", "date,sales\n2024-01-02,5\n2024-01-03,3"]
    with pytest.raises(UserError, match="2024-01-02"):
        read(files)
    assert read(files, overlap="latest").panel.sales.tolist() == [[1, 5, 3]]


def test_files_of_different_stores_do_not_clash(read):
    files = [LINES.assign(store="x"), LINES.assign(store="y", sales=1.0)]
    assert read(files, shifts="none").panel.keys["store"].tolist() == ["x", "y"]


def test_a_folder_is_read_whole_and_one_file_settles_the_dates_of_another(write, tmp_path):
    write("date,sales\n31/01/2024,1", "in/jan.csv")
    write("DATE;Sales\n01/02/2024;2,5", "in/feb.csv")
    events = write("date,event\n2024-02-02,closed", "in/events.csv")
    reading = load(DataSettings(path=str(tmp_path / "in"), events=events))
    assert reading.panel.sales.tolist() == [[1, 2.5]]
    assert load(reading.settings).panel.digest() == reading.panel.digest()
