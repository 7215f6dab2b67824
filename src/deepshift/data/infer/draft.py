"""A table's settings while they are being worked out."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from deepshift.data.apply.measure import Measure
from deepshift.data.apply.roles import Roles, shift_column
from deepshift.data.infer.profile import Profile
from deepshift.data.settings import DataSettings
from deepshift.tables import names
from deepshift.tables.table import Table


@dataclass(frozen=True)
class Draft:
    table: Table  # the rows of all the exports that have one header
    file: np.ndarray  # which of them each row is from
    settings: DataSettings
    at_first: DataSettings  # as the user, a run or a layout gave them
    inputs: list[str]  # the covariates' columns
    again: bool  # the settings are a run's, and only columns that they do not name are open
    declared: bool  # a layout describes the table, so its other columns raise no doubt

    def given(self, **settings: Any) -> Self:
        return replace(self, settings=replace(self.settings, **settings))

    def is_open(self, setting: str) -> bool:
        """Whether it is ours to find. What a run found no column for may be in a later export."""
        value = getattr(self.at_first, setting)
        return value is None or (self.again and value == [])

    @property
    def is_resolved(self) -> bool:
        """Whether an earlier release stored the settings, which then left the stores open."""
        given = self.at_first
        return not self.again and None not in (given.value, given.item, given.kind, given.day_start)

    def present(self, setting: Any) -> list[str]:
        return names.present_columns(setting, self.table.names)

    @property
    def profile(self) -> Profile:
        return Profile.of(self.table, self.settings, self.file)

    @property
    def measure(self) -> Measure:
        return Measure.of(self.settings, self.table.names)

    @property
    def roles(self) -> Roles:
        return Roles.of(self.table, self.settings, self.inputs)

    @property
    def free(self) -> list[str]:
        """The columns that have no part yet, or one in the value."""
        settings, table = self.settings, self.table
        parts = (settings.time, settings.series, settings.item, settings.marks, settings.ignore)
        taken = {name for part in (*parts, self.inputs) for name in self.present(part)}
        taken |= {
            *shift_column(settings.shifts, table.names),
            table.series or "",
            table.shift or "",
        }
        return [name for name in table.names if name not in taken]
