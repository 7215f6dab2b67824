"""Parquet: one file, or a folder of the parts that Spark, DuckDB and the like write."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from deepshift.tables.header import unique_names
from deepshift.tables.sources import Source, readable
from deepshift.tables.table import HEAD_ROWS, Table, check_length, column_of_lists


def parquet_table(source: Source) -> Table:
    def frame(table: pa.Table, names: list[str]) -> pd.DataFrame:
        plain = [c.cast(pa.float64()) if pa.types.is_decimal(c.type) else c for c in table.columns]
        cells = pa.table(plain, names).to_pandas(date_as_object=False)
        return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))

    def read(names: list[str]) -> pd.DataFrame:
        wanted = [stored[name] for name in names]
        with _dataset(source, coded=texts) as data:
            return frame(data.to_table(wanted), names)

    with _dataset(source, coded=[]) as data:
        check_length(source.name, length := data.count_rows())
        nested = [field.name for field in data.schema if pa.types.is_nested(field.type)]
        texts = [field.name for field in data.schema if field.type == pa.string()]
        flat = [name for name in data.schema.names if name not in nested]
        stored = dict(zip(unique_names(flat), flat, strict=True))
        head = frame(data.head(HEAD_ROWS, flat), list(stored))
    return Table(source.name, head, read, length, unused=tuple(map(column_of_lists, nested)))


@contextmanager
def _dataset(source: Source, coded: list[str]) -> Iterator[Any]:
    """The `coded` columns come as codes, which takes a fraction of the memory."""
    from pyarrow import dataset  # slow to import

    kind = dataset.ParquetFileFormat(dictionary_columns=coded)
    with readable(source.name, OSError):
        if not source.parts:
            with source.open() as stream:
                part = kind.make_fragment(pa.py_buffer(stream.read()))
            yield dataset.FileSystemDataset([part], part.physical_schema, kind)
            return
        # Folders named store=007 give a column of text, so that the zeros stay.
        keys = [name.partition("=")[0] for name in source.parts[0].parts[:-1] if "=" in name]
        folders = dataset.partitioning(pa.schema(dict.fromkeys(keys, pa.string())), flavor="hive")
        files = [str(part) for part in source.parts]
        found = dataset.dataset(files, format=kind)
        own = pa.unify_schemas(
            [part.physical_schema for part in found.get_fragments()], promote_options="permissive"
        )
        schema = pa.schema([*own, *(key for key in folders.schema if key.name not in own.names)])
        yield dataset.dataset(files, schema, kind, partitioning=folders)
