"""How far to trust a forecast: the model's recent weeks, and how the last forecast turned out."""

import numpy as np
import pandas as pd

from deepshift.evaluation.forecaster import LEVELS
from deepshift.evaluation.tables import score
from deepshift.planning.record import YARDSTICK, Record
from deepshift.report.forecast_grid import amount, days_text
from deepshift.report.page import Page

SIMPLE = "the average of the last four same weekdays"


def verdicts(record: Record, outcome: pd.DataFrame | None) -> list[str]:
    return [*_recent(record), *([] if outcome is None else _since(outcome))]


def add_record(page: Page, record: Record, outcome: pd.DataFrame | None) -> None:
    page.heading("How far to trust it")
    for sentence in _recent(record):
        page.paragraph(sentence)
    if len(record.rows):
        page.table(_by_week(record), dict.fromkeys(["Our miss", "The average's miss"], ".1%"))
    if outcome is not None:
        page.heading("How the last forecast turned out")
        for sentence in _since(outcome):
            page.paragraph(sentence)
        columns = {"actual": "Sold", "forecast": "Forecast", "unadjusted": "Before adjustments"}
        days = outcome.groupby("date")[outcome.columns.intersection(list(columns))].sum()
        days = days.rename(columns=columns).round().astype(int).reset_index(names="Day")
        page.table(days, {"Day": "%a %d %b"}, limit=28)


def _recent(record: Record) -> list[str]:
    if record.rows.empty:
        return ["There are too few days that the model has not seen to say how it did lately."]
    board, dates = record.board.set_index("model"), record.rows["date"]
    own, simple = board.loc[record.model], board.loc[YARDSTICK]
    words = (
        f"Tried on {days_text(dates.min(), dates.max())}, days it had not seen, the model "
        f"({record.model}) missed each figure by {_miss(own)}."
    )
    if record.model != YARDSTICK:
        close = (board["verdict"] == "within noise").any()
        better = "The model did better" if own["mae"] < simple["mae"] else "The average did better"
        words += f" Taking {SIMPLE} missed by {_miss(simple)}. {better}"
        words += ", but by so little that it could be chance." if close else "."
    sentences = [words, f"Sales fell inside the range {own['coverage']:.0f}% of the time."]
    if "hours_over" in board:
        sentences.append(
            f"Staffing by the model would have been {own['hours_over']:,.0f} hours over and "
            f"{own['hours_under']:,.0f} under what the real sales called for; by that average, "
            f"{simple['hours_over']:,.0f} over and {simple['hours_under']:,.0f} under."
        )
    return sentences


def _since(outcome: pd.DataFrame) -> list[str]:
    scores, dates = score(outcome, LEVELS).iloc[0], outcome["date"]
    sentences = [
        f"The earlier forecast for {days_text(dates.min(), dates.max())} missed each figure by "
        f"{_miss(scores)}, and {scores['coverage']:.0f}% of them fell inside the range."
    ]
    changed = outcome[outcome.get("unadjusted", outcome["forecast"]) != outcome["forecast"]]
    if len(changed):
        misses = changed[["forecast", "unadjusted"]].sub(changed["actual"], axis=0).abs().mean()
        sentences.append(
            f"Where it was adjusted, it missed by {amount(misses['forecast'])} on average; without "
            f"the adjustments it would have missed by {amount(misses['unadjusted'])}."
        )
    return sentences


def _miss(scores: pd.Series) -> str:
    share = f" ({scores['wape']:.1f}% of sales)" if np.isfinite(scores["wape"]) else ""
    return f"{amount(scores['mae'])} on average{share}"


def _by_week(record: Record) -> pd.DataFrame:
    rows, last = record.rows, record.rows["date"].max()
    ending = last - pd.to_timedelta((last - rows["date"]).dt.days // 7 * 7, "D")
    rows = rows.assign(miss=(rows["actual"] - rows["forecast"]).abs(), size=rows["actual"].abs())
    sums = rows.groupby(["model", ending], observed=True)[["miss", "size"]].sum()
    share = sums["miss"] / sums["size"].where(sums["size"] > 0)
    table = pd.DataFrame({"Our miss": share[record.model], "The average's miss": share[YARDSTICK]})
    return table.set_axis([days_text(d, d) for d in table.index]).reset_index(names="Week to")
