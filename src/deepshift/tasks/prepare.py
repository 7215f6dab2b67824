"""`deepshift prepare`: the reading alone."""

from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from deepshift.data.given import Data, Source, read
from deepshift.data.reading import Reading
from deepshift.report.reading import reading_page
from deepshift.runs.files import write_csv
from deepshift.runs.folder import new_run


@dataclass(frozen=True)
class Prepared:
    folder: Path
    reading: Reading
    sales: pd.DataFrame  # KEYS, date, sales, status


def prepare(
    source: Source = None,
    *,
    data: Data = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Prepared:
    """Read point-of-sale exports into sales by shift and day, and show how they were read.

    Args:
        source: A file or a DataFrame of sales. Without one, the simulated restaurant.
        data: How to read it.
        out: The folder for the results. By default a new one under runs/.
        overwrite: Replace a finished run in that folder.
    """
    with new_run("prepare", out, overwrite, reads=(source, data)) as run:
        reading = read(source, data, daily=False)
        sales = reading.table()
        write_csv(run / "sales.csv", sales)
        reading_page(reading).write(run / "report.html")
        run.write_config({"data": asdict(reading.settings)})
        run.facts["data_hash"] = reading.panel.digest()
    return Prepared(run.folder, reading, reading.panel.as_given(sales))
