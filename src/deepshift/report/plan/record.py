"""How far to trust a forecast: the model's recent weeks, and how the last forecast turned out."""

import numpy as np
import pandas as pd

from deepshift.data.reading import Reading
from deepshift.evaluation.forecaster import LEVELS
from deepshift.evaluation.significance import TIE, daily_errors, weekly_shares, weeks_won
from deepshift.evaluation.tables import score
from deepshift.models.registry import YARDSTICK
from deepshift.planning.forecast.follow_up import FollowUp
from deepshift.planning.forecast.record import Record
from deepshift.planning.plan import Plan
from deepshift.report.page import Page
from deepshift.report.plan.words import days_text, money

SIMPLE = "the average of the last four same weekdays"
DAYS = 28  # of earlier plans that are listed
ADJUSTMENTS = 10  # the latest, that are each judged in words


def verdicts(plan: Plan) -> list[str]:
    return [*_recent(plan.record, plan.reading), *_since(plan.follow_up, plan.reading)]


def add_record(page: Page, plan: Plan) -> None:
    record, earlier = plan.record, plan.follow_up
    page.heading("How far to trust it")
    for sentence in _recent(record, plan.reading):
        page.paragraph(sentence)
    if len(record.rows) and len(weeks := weekly_shares(*daily_errors(record.rows))):
        table = pd.DataFrame(
            {"Our miss": weeks[record.model], "The average's miss": weeks[YARDSTICK]}
        )
        table = table.set_axis([days_text(day, day) for day in table.index])
        page.table(table.reset_index(names="Week to"), dict.fromkeys(table, ".1%"))
    if earlier and len(scored := earlier.scored):
        page.heading("How the earlier forecasts turned out")
        for sentence in _since(earlier, plan.reading):
            page.paragraph(sentence)
        columns = {"actual": "Sold", "forecast": "Forecast", "unadjusted": "Before adjustments"}
        days = scored.groupby("date")[scored.columns.intersection(list(columns))].sum().tail(DAYS)
        days = days.rename(columns=columns).round().astype(int).reset_index(names="Day")
        page.table(days, {"Day": "%a %d %b"})


def _recent(record: Record, reading: Reading) -> list[str]:
    if record.rows.empty:
        return ["There are too few days that the model has not seen to say how it did lately."]
    board, dates = record.board.set_index("model"), record.rows["date"]
    own, simple = board.loc[record.model], board.loc[YARDSTICK]
    words = (
        f"Tried on {days_text(dates.min(), dates.max())}, days it had not seen, the model "
        f"({record.model}) missed each figure by {_miss(own, reading)}."
    )
    if record.model != YARDSTICK:
        words += f" Taking {SIMPLE} missed by {_miss(simple, reading)}. {_who_won(record)}"
    inside = (
        f"{reading.unit.capitalize()} fell inside the range {own['coverage']:.0f}% of the time."
    )
    if "hours_over" not in board:
        return [words, inside]
    return [
        words,
        inside,
        f"With a steady crew on each shift, the real {reading.unit} called for "
        f"{own['hours_needed']:,.0f} staff hours. The model's crews were {own['hours_over']:,.0f} "
        f"hours over that and {own['hours_under']:,.0f} under; the average's, "
        f"{simple['hours_over']:,.0f} over and {simple['hours_under']:,.0f} under.",
    ]


def _who_won(record: Record) -> str:
    (best, other), (own, theirs) = record.board["model"], record.board["mae"]
    if theirs - own <= TIE * record.rows["actual"].abs().mean():
        return "Neither did better."
    words = f"{'The model' if best == record.model else 'The average'} did better"
    weeks = weekly_shares(*daily_errors(record.rows))
    if len(weeks) > 1:
        won, lost = weeks_won(weeks[best], weeks[other])
        words += f", and won {won} of the {len(weeks)} weeks"
        words += f" with {ties} tied" if (ties := len(weeks) - won - lost) else ""
    close = (record.board["verdict"] == "within noise").any()
    return words + (", which is too little to rule out chance." if close else ".")


def _since(earlier: FollowUp | None, reading: Reading) -> list[str]:
    if earlier is None or earlier.scored.empty:
        return []
    scores, dates = score(earlier.scored, LEVELS).iloc[0], earlier.scored["date"]
    overall = (
        f"The earlier forecasts for {days_text(dates.min(), dates.max())} missed each figure by "
        f"{_miss(scores, reading)}, and {scores['coverage']:.0f}% of them fell inside the range."
    )
    return [overall] + [
        f'"{own.reason}", {days_text(own.first, own.last)}: sold {money(own.actual, reading)}, '
        f"against a forecast of {money(own.forecast, reading)}. That missed by "
        f"{money(own.miss, reading)} on average; without the adjustment it would have missed by "
        f"{money(own.miss_without, reading)}."
        for own in earlier.adjustments().tail(ADJUSTMENTS).itertuples()
    ]


def _miss(scores: pd.Series, reading: Reading) -> str:
    share = f" ({scores['wape']:.1f}% of {reading.unit})" if np.isfinite(scores["wape"]) else ""
    return f"{money(scores['mae'], reading)} on average{share}"
