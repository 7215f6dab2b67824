"""`deepshift prepare`."""

from deepshift.cli.parser import call
from deepshift.tasks.prepare import prepare


def run(command: str, args: list[str]) -> None:
    reading, folder = call(prepare, command, args)
    print(f"{reading.summary()}\n\nWrote sales.csv, config.yaml and report.html to {folder}")
