"""`deepshift prepare`."""

import io
import sys

from deepshift.cli.parser import call
from deepshift.tasks.prepare import prepare


def run(command: str, args: list[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show every store's name
        sys.stdout.reconfigure(errors="replace")
    result = call(prepare, command, args)
    print(result.reading.summary())
    print(f"\nWrote sales.csv, config.yaml and report.html to {result.folder}")
