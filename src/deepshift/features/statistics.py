"""Running statistics of sales, each as it stood at every origin."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from deepshift.features import history


@dataclass(frozen=True)
class Outlook:
    """What was expected of the days ahead at each origin. Lead l reads column l % step."""

    values: np.ndarray  # [series, origin, step]; NaN until there is history
    unit: Literal["sales", "change", "share"]

    def relative(self, values: np.ndarray, level: np.ndarray) -> np.ndarray:
        """Some of its values as shares of the level, about 0. Unknown is 0."""
        if self.unit != "share":
            values = values / level - (self.unit == "sales")
        return np.nan_to_num(values, nan=0.0)


def recent_statistics(sales: np.ndarray) -> dict[str, Outlook]:
    """The mean of the latest few same weekdays."""
    means = {weeks: history.running_mean(sales, 7, weeks) for weeks in (4, 12)}
    return {f"weekday_mean_{w}": Outlook(history.outlook(m, 7), "sales") for w, m in means.items()}


def study_statistics(sales: np.ndarray, with_changes: bool) -> dict[str, Outlook]:
    """The restaurant study's, over all days so far."""
    mean = history.outlook(history.running_mean(sales), 1)
    weekday_mean = history.outlook(history.running_mean(sales, 7), 7)
    low = history.outlook(history.running_min(np.where(sales > 0, sales, np.nan)), 1)
    high = history.outlook(history.running_max(sales), 1)
    span = np.where(high > low, high - low, np.nan)
    statistics = {
        "daily_mean": Outlook(mean, "sales"),
        "weekday_mean": Outlook(weekday_mean, "sales"),
        "minimum": Outlook(low, "sales"),
        "maximum": Outlook(high, "sales"),
        "daily_busyness": Outlook((mean - low) / span, "share"),
        "weekday_busyness": Outlook((weekday_mean - low) / span, "share"),
    }
    if with_changes:
        daily, weekly = (sales - history.last(sales, step)[:, :-step] for step in (1, 7))
        changes = {
            "daily_mean_change": history.outlook(history.running_mean(daily), 1),
            "weekday_mean_change": history.outlook(history.running_mean(weekly, 7), 7),
            "minimum_change": history.outlook(history.running_min(daily), 1),
            "maximum_change": history.outlook(history.running_max(daily), 1),
        }
        statistics |= {name: Outlook(values, "change") for name, values in changes.items()}
    return statistics
