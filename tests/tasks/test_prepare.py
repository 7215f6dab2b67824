import subprocess
import sys

import pandas as pd
import pytest

from deepshift.cli import main
from deepshift.data import sample
from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.tasks.prepare import prepare


@pytest.fixture(scope="module")
def lines():
    """Three stores, one of which opens late and trades only in the evening; the export is cut."""
    lines = sample.sales_lines().head(5020)
    evenings = lines[lines["Opened"].dt.hour >= 18][500:]
    stores = {"<script>": evenings, "=1+1": lines, "007": lines[:2000]}
    return pd.concat([rows.assign(Unit=name) for name, rows in stores.items()])


@pytest.mark.parametrize("shifts", [None, "hourly", "none", "z=11:00,a=18:00"])
def test_sales_csv_reads_back_to_the_same_panel(lines, tmp_path, shifts):
    result = prepare(lines, data={"series": "unit", "shifts": shifts}, out=tmp_path)
    again = load(DataSettings(path=str(tmp_path / "sales.csv")))
    assert again.panel.digest() == result.reading.panel.digest()
    assert load(again.settings).panel.digest() == again.panel.digest()


def test_store_names_stay_text_in_the_page_and_the_spreadsheet(lines, tmp_path):
    prepare(lines, data={"series": "unit"}, out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "\n'=1+1," in (tmp_path / "sales.csv").read_text()


def test_the_config_repeats_a_run_of_several_files(lines, tmp_path, capsys):
    files = [str(tmp_path / name) for name in ("jan, feb.csv", "march.csv")]
    lines[:3000].to_csv(files[0], index=False)
    lines[3000:].to_csv(files[1], index=False)
    flags = ["--data.series", "Unit", "--data.shifts", "{lunch: 10:00, dinner: 17:00}"]
    flags += [
        "--data.country",
        "NO",
        "--data.exclude",
        "Item=Wine,Soup",
        "--data.end",
        "2024-02-20",
    ]
    assert main(["prepare", *files, *flags, "--out", str(tmp_path / "a")]) == 0
    assert "lunch 10:00, dinner 17:00" in capsys.readouterr().out
    assert (
        main(["prepare", "--config", str(tmp_path / "a/config.yaml"), "--out", str(tmp_path / "b")])
        == 0
    )
    for name in ("sales.csv", "config.yaml"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_a_mistake_ends_with_status_two_and_leaves_no_folder(tmp_path, capsys):
    assert main(["prepare", str(tmp_path / "absent.csv"), "--out", str(tmp_path / "a")]) == 2
    assert "absent.csv" in capsys.readouterr().err
    assert not (tmp_path / "a").exists()


def test_prepare_imports_neither_torch_nor_matplotlib(tmp_path):
    code = (
        "import sys; from deepshift.cli import main;"
        "assert main(['prepare', '--out', sys.argv[1]]) == 0;"
        "assert not {'torch', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True, capture_output=True)
