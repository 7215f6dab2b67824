"""`deepshift prepare`."""

from deepshift.cli.parser import call
from deepshift.tasks.prepare import prepare


def run(command: str, args: list[str]) -> None:
    result = call(prepare, command, args)
    print(result.reading.summary())
    print(f"\nWrote sales.csv, config.yaml and report.html to {result.folder}")
