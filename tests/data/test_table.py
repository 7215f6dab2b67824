import gzip
import zipfile

import pandas as pd
import pytest

from deepshift.errors import UserError
from deepshift.tables import delimited, sources
from deepshift.tables.reader import read_typed
from deepshift.tables.settings import FileSettings

TABLE = pd.DataFrame(
    {"Store": ["Café Zoë", "B", "C"], "Zip": ["007", "120", "5"], "Sales": [1.5, 1200.0, 3.0]}
)
TEXT = TABLE.to_csv(index=False, lineterminator="\n")


def read_table(path):
    return read_typed(FileSettings(path)).cells


def assert_same(table):
    assert table.to_dict("list") == TABLE.to_dict("list")


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace(",", "\t"),
        TEXT.replace(",", ";").replace(".", ","),
        TEXT.replace(",", ", "),
        TEXT.replace("\n", ",\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("1200.0", '"$1,200.00"'),
        f"Sales report, January\nExported,2024-02-01\n\n{TEXT}",
        f"sep=,\n{TEXT}Total,,1204.5\n,,\nPage 1 of 1",
        TEXT.replace("B,", "\nStore,Zip,Sales\nB,"),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(write, text):
    assert_same(read_table(write(text)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_usual_encodings_are_read(write, encoding):
    assert_same(read_table(write(TEXT, encoding=encoding)))


def test_workbooks_parquet_and_archives_are_read(tmp_path):
    TABLE.to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["this file"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="Sales", index=False, startrow=3, startcol=1)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXT.encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.xlsx", "export/a.xlsx")
        archive.writestr("__MACOSX/export/._a.xlsx", "junk")
    for name in ("a.parquet", "a.xlsx", "a.csv.gz", "a.zip"):
        assert_same(read_table(tmp_path / name))


@pytest.mark.parametrize("head_bytes", [40, 1000])
def test_rows_keep_the_numbers_that_a_spreadsheet_shows(write, monkeypatch, head_bytes):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", head_bytes)
    table = read_table(write('Title\nname,n,m\n"a\nb",1,1\n\nc,2,2\nd,3,3\nshort,4\ne,5,5\nf,6,6'))
    assert table["n"].to_dict() == {3: 1, 5: 2, 6: 3, 7: 4, 8: 5, 9: 6}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("date,sales", "is empty"),
        ("date,sales\n2024-01-01,5\n2024-01-02,1,200.50\n2024-01-03,5", "row 3: it has 3 cells"),
        (
            'date,item,sales\n2024-01-01,"12 inch,5\n2024-01-02,b,5',
            "row 2: a quote is never closed",
        ),
        ("PK\x03\x04 cut off", "damaged"),
        ("PAR1 cut off", "damaged"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(write, text, message):
    with pytest.raises(UserError, match=message):
        read_table(write(text))


def test_a_missing_file_and_one_past_the_limit_are_refused(write, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="There is no file"):
        read_table(tmp_path / "absent.csv")
    monkeypatch.setitem(sources.LARGEST_FILE, "text", 10)
    with pytest.raises(UserError, match="limit"):
        read_table(write(TEXT))
