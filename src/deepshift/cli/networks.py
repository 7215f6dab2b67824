"""`deepshift fit`, `validate`, `test` and `predict`."""

from deepshift.cli import terminal
from deepshift.report.fit import SHOWN
from deepshift.tasks.assess import Assessment
from deepshift.tasks.fit import Fit
from deepshift.tasks.predict import Prediction


def show(result: Fit | Prediction | Assessment) -> None:
    terminal.notes(result.reading.notes)
    if isinstance(result, Assessment):
        first, last = result.rows["date"].min(), result.rows["date"].max()
        title = f"Scores on {result.span} days, {first:%F} to {last:%F}"
        terminal.table(result.leaderboard[SHOWN], title)
    else:
        if isinstance(result, Fit) and result.leaderboard is not None:
            title = "Scores on the validation days, before training on them"
            terminal.table(result.leaderboard[SHOWN], title)
        terminal.forecast(result.forecast)
    notes = [] if isinstance(result, Prediction) else result.notes
    terminal.notes([*notes, f"Results are in {result.folder}"])
