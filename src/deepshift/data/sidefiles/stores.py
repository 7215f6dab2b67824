"""The stores file: holiday regions, shifts, time zones, attributes and labour targets."""

import numpy as np
import pandas as pd

from deepshift.data.sidefiles.matching import SideFile
from deepshift.errors import UserError
from deepshift.settings import some, suggestion
from deepshift.tables import names
from deepshift.tables.cells import labels, refuse_cells, within
from deepshift.tables.typed import typed_column

_SETTINGS = {
    "country": [r"holidays?( (region|calendar|country))?", "country( code)?"],
    "shifts": ["shifts"],
    "timezone": ["time ?zone|tz"],
}
# Planning reads these, and checks them
STAFF_COLUMNS = {  # by the staff setting that they override; a role may follow the name
    "target": r"(?:labou?r |staff )?target|(?:sales|covers) per (?:labou?r )?hour|splh",
    "minimum": r"(?:staff )?minimum(?: crew| staff)?|min (?:crew|staff)",
    "maximum": r"(?:staff )?maximum(?: crew| staff)?|max (?:crew|staff)",
    "shift_hours": r"(?:staff )?shift hours",
    "setup": r"(?:staff )?set ?up(?: time| hours)?",
    "closing": r"(?:staff )?closing(?: time| hours)?",
    "wage": r"(?:staff |hourly )?wages?",
    "budget": r"(?:labou?r|staff) budget(?: percent)?",
}
STAFF_HOURS = r"(staff|opening|trading) hours|hours"
_STAFF = f"({'|'.join(STAFF_COLUMNS.values())})( .+)?|{STAFF_HOURS}"


class StoresFile(SideFile):
    def column(self, setting: str) -> str | None:
        return next(iter(names.best_named(self.cells, _SETTINGS[setting])), None)

    def rows(self, keys: pd.DataFrame) -> np.ndarray:
        """The position of the row for each of `keys`, or -1 where the file has none."""
        with within(self.name):
            columns = self.key_columns(keys)
            if not columns and len(self.cells) > 1:
                wanted = ", ".join(key for key in keys if key != "shift") or "--data.series"
                raise UserError(f"it needs a column that names the store, as {wanted} does.")
            pairs = self.match(keys, columns)
            if pairs.empty:
                raise UserError(
                    f"none of its stores is in the sales, which name them like {keys.iloc[0, 0]}."
                )
            if columns:
                pairs = pairs[~self.cells.duplicated().to_numpy()[pairs["row"]]]
                twice = np.isin(
                    range(len(self.cells)), pairs["row"][pairs.duplicated(["series", "named"])]
                )
                refuse_cells(
                    self.cells[next(iter(columns.values()))],
                    twice,
                    "is listed twice. Keep one row.",
                )
        rows = np.full(len(keys), -1)
        rows[pairs["series"]] = pairs["row"]
        return rows

    def keys(self, like: pd.DataFrame) -> pd.DataFrame:
        """The stores that it lists, under the names of the sales' series columns."""
        columns = self.key_columns(like)
        return pd.DataFrame({key: labels(self.cells[name]) for key, name in columns.items()})

    def account(self, keys: pd.DataFrame, static: list[str], chosen: bool) -> list[str]:
        """Notes on what is not used. An error, unless the user has `chosen` the `static`."""
        columns, rows = self.key_columns(keys), self.rows(keys)
        settings = filter(None, map(self.column, _SETTINGS))
        understood = [*columns.values(), *settings, *static, *names.named(self.cells, _STAFF)]
        if not chosen:
            self.require_understood(
                understood,
                "If it describes the stores, name it in --data.static; --data.static none leaves "
                "such columns out. The file's settings are country, shifts, timezone and staff's.",
            )
        notes = list(self.notes)
        if others := self.others(understood):
            notes.append(f"Columns of {self.name} not used: {some(others, 20)}.")
        for key, name in list(columns.items())[:1] if (rows < 0).any() else []:
            lacking = keys[key][rows < 0].unique()
            spare = labels(self.cells[name])[np.setdiff1d(range(len(self.cells)), rows)]
            for store in spare[:100]:  # store 12 is no misspelling of store 13
                hint = suggestion(store, [s for s in lacking if _digits(s) == _digits(store)])
                if hint:
                    raise UserError(f'column "{name}": "{store}" is no store in the sales.{hint}')
            notes.append(f"{self.name} does not list {some(lacking)}.")
        return notes

    def _shift_column(
        self, keys: pd.DataFrame, free: list[str], found: dict[str, str]
    ) -> dict[str, str]:
        return {}  # here a column of meals describes the store

    def setting(self, setting: str, keys: pd.DataFrame, default: str) -> list[str]:
        """For each of `keys`, the store's own value of a setting, or else `default`."""
        column = self.column(setting)
        if column is None:
            return [default] * len(keys)
        values = [*labels(self.cells[column]), ""]
        return [values[row] or default for row in self.rows(keys)]

    def table(self, keys: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
        """The file's other columns, with a row for each of `keys`; NaN for a store it lacks."""
        with within(self.name):
            others = [name for name in self.cells if name not in self.key_columns(keys).values()]
            table = pd.DataFrame(
                {n: typed_column(self.cells[n], decimal, self.decimal) for n in others}
            )
        return table.reset_index(drop=True).reindex(self.rows(keys)).reset_index(drop=True)


def _digits(name: str) -> str:
    return "".join(filter(str.isdigit, name))
