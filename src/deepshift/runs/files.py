"""Writing files so that each appears whole or not at all."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions
from pyarrow.csv import write_csv as write_arrow

SCRATCH = ".deepshift-"  # starts the names of our temporary files, so that none is a user's
_ROWS_A_THREAD = 200_000
FORMULA = r"^([=+\-@\t\r])"  # how a cell starts if a spreadsheet would run it


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a name beside `path` to write to, and move it into place if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{SCRATCH}{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def write_csv(path: Path, table: pd.DataFrame, exact: Collection[str] = ()) -> None:
    """Write tidy UTF-8 CSV. Text that a spreadsheet would run gets a leading apostrophe.

    Numbers are `rounded`, except that the `exact` columns keep ten significant digits.
    """
    columns = [_as_arrow(column, name in exact) for name, column in table.infer_objects().items()]
    texts = [column.dictionary for column in columns if pa.types.is_dictionary(column.type)]
    # Arrow quotes all text or none, so a file has quotes only if some cell needs them.
    quoted = any(pc.any(pc.match_substring_regex(text, '[",\r\n]')).as_py() for text in texts)
    options = WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    with atomic(path) as draft, draft.open("wb") as file:
        pd.DataFrame(columns=_as_text(table.columns)).to_csv(file, index=False, lineterminator="\n")
        rows = pa.table(columns, [str(name) for name in table.columns])
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            parts = pool.map(partial(_as_csv, options), rows.to_batches(_ROWS_A_THREAD))
            file.writelines(parts)


def _as_csv(options: WriteOptions, rows: pa.RecordBatch) -> pa.Buffer:
    text = pa.BufferOutputStream()
    write_arrow(rows, text, options)
    return text.getvalue()


def rounded(values: np.ndarray) -> np.ndarray:
    """To four decimals, or four significant digits if that keeps more and is no rounding noise."""
    result, size = values.round(4), np.abs(values)
    noise = max(1e-7 * np.fmax.reduce(size, axis=None, initial=0), 1e-12)
    small = (size > noise) & (size < 0.1)
    scale = 10 ** (3 - np.floor(np.log10(size[small])))
    result[small] = np.round(values[small] * scale) / scale
    return result + 0.0  # adding 0 turns -0 into 0


def _as_arrow(column: pd.Series, exact: bool) -> pa.Array:
    if column.dtype.kind in "iu":
        return pa.array(column)
    if column.dtype.kind == "f":
        values = column.to_numpy(float, na_value=np.nan)
        values = np.char.mod("%.10g", values).astype(float) if exact else rounded(values)
        return pa.array(values, from_pandas=True)
    codes, labels = pd.factorize(column)
    return pa.DictionaryArray.from_arrays(
        pa.array(codes, mask=codes < 0), pa.array(list(_as_text(labels)), pa.string())
    )


def _as_text(labels: pd.Index) -> pd.Index:
    return pd.Index(labels).astype(str).str.replace(FORMULA, r"'\1", regex=True)
