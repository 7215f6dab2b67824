"""Writing files so that each appears whole or not at all."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

FORMULA = r"^([=+\-@\t\r])"  # how a cell starts if a spreadsheet would run it


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a name beside `path` to write to, and move it into place if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write tidy UTF-8 CSV. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.round(dict.fromkeys(table.select_dtypes("floating"), 4))
    for name in safe.select_dtypes(["object", "string", "category"]):
        codes, labels = pd.factorize(safe[name])
        safe[name] = _as_text(labels).take(codes, fill_value=float("nan")) if len(labels) else ""
    safe.columns = _as_text(safe.columns)
    with atomic(path) as draft:
        safe.to_csv(draft, index=False, lineterminator="\n")


def _as_text(labels: pd.Index) -> pd.Index:
    return pd.Index(labels).astype(str).str.replace(FORMULA, r"'\1", regex=True)
