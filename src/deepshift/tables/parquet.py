"""Parquet: one file, or a folder of the parts that Spark, DuckDB and the like write."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from deepshift.tables.header import unique_names
from deepshift.tables.sources import Opener, Source, readable
from deepshift.tables.table import HEAD_ROWS, Table, check_length, column_of_lists

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def parquet_table(source: Source) -> Table:
    def frame(pieces: list[pa.Table], names: list[str]) -> pd.DataFrame:
        with readable(source.name):
            table = pa.concat_tables(pieces, promote_options="permissive")
        columns = [table[stored[name]] for name in names]
        plain = [c.cast(pa.float64()) if pa.types.is_decimal(c.type) else c for c in columns]
        cells = pa.table(plain, names).to_pandas(date_as_object=False)
        return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))

    def read(names: list[str]) -> pd.DataFrame:
        wanted = [stored[name] for name in names]
        with readable(source.name, OSError):
            parts = [_with(keys, file.read(wanted)) for file, keys in _parts(source, wanted)]
        return frame(parts, names)

    length, pieces = 0, []
    nested: dict[str, bool] = {}
    for file, keys in _parts(source, []):
        own = {field.name: pa.types.is_nested(field.type) for field in file.schema_arrow}
        flat, nested = [name for name in own if not own[name]], nested | own
        with readable(source.name, OSError):
            first = length < HEAD_ROWS and next(file.iter_batches(HEAD_ROWS, columns=flat), None)
        piece = pa.table(first) if first else file.schema_arrow.empty_table().select(flat)
        pieces.append(_with(keys, piece))
        check_length(source.name, length := length + file.metadata.num_rows)
    every = list(dict.fromkeys(name for piece in pieces for name in piece.column_names))
    stored = dict(zip(unique_names(every), every, strict=True))
    unused = tuple(column_of_lists(name) for name in nested if nested[name])
    return Table(
        source.name, frame(pieces, list(stored)).head(HEAD_ROWS), read, length, unused=unused
    )


def _parts(source: Source, coded: list[str]) -> Iterator[tuple[Any, dict[str, str]]]:
    """Each open file, and the values that its folders give. `coded` text takes less room."""
    from pyarrow.parquet import ParquetFile

    parts: list[tuple[Opener, dict[str, str]]]
    parts = [(partial(path.open, "rb"), _keys(path)) for path in source.parts]
    for opener, keys in parts or [(source.open, {})]:
        with readable(source.name, OSError), opener() as stream:
            own = [name for name in ParquetFile(stream).schema_arrow.names if name in coded]
            yield ParquetFile(stream, read_dictionary=own), keys


def _keys(path: Path) -> dict[str, str]:
    """From folders such as store=007. The values are text, so the zeros stay."""
    pairs = (folder.partition("=") for folder in path.parts[:-1] if "=" in folder)
    return {unquote(key): unquote(value).replace(_NO_VALUE, "") for key, _, value in pairs}


def _with(keys: dict[str, str], table: pa.Table) -> pa.Table:
    for key in [key for key in keys if key not in table.column_names]:
        codes = np.zeros(len(table), np.int32)
        table = table.append_column(key, pa.DictionaryArray.from_arrays(codes, [keys[key]]))
    return table
