"""`deepshift prepare`."""

from deepshift.tasks.prepare import Prepared


def show(result: Prepared) -> None:
    print(result.reading.summary())
    print(f"\nWrote sales.csv, config.yaml and report.html to {result.folder}")
