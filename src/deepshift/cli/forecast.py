"""`deepshift forecast`."""

from dataclasses import replace

from deepshift.cli import terminal
from deepshift.report.plan.grid import as_table
from deepshift.report.plan.prep import largest_items
from deepshift.tasks.forecast import Result


def show(result: Result) -> None:
    reading = result.plan.reading
    print(replace(reading, notes=result.notes).summary())
    title = "Forecast of simulated sales" if reading.panel.simulated else "Forecast"
    table = as_table(result.plan)
    terminal.table(table, f"{title}, with 80% ranges", most=32)
    pages = [result.folder / "report.html"]
    if prep := result.plan.prep:
        terminal.table(largest_items(result.plan, prep), "To make, of the best sellers")
        pages.append(result.folder / "prep.html")
    terminal.notes([*result.verdicts, f"\nOpen {' and '.join(map(str, pages))}"])
