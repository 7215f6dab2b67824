"""Weights & Biases. It is off unless asked for, and sees only what is handed to it here."""

import os
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from deepshift.errors import UserError
from deepshift.runs.files import write_text
from deepshift.runs.folder import plain
from deepshift.settings import checked

Wandb = bool | str | dict[str, Any] | None  # the setting: true, a project, or Tracking's fields
PRIVATE: dict[str, Any] = {  # the terminal shows sales; the rest is about the user's machine
    "console": "off",
    "save_code": False,
    "disable_git": True,
    "x_disable_meta": True,
    "x_save_requirements": False,
    "silent": True,
}


class Tracker:
    """One W&B run."""

    def __init__(self, run: Any, sales: bool) -> None:
        self.run, self.sales = run, sales
        run.define_metric("*", step_metric="epochs")  # W&B's own step starts anew after a requeue

    def epoch(self, history: list[dict[str, Any]]) -> None:
        """Log the last row. `epochs` counts on through both stages of a fit."""
        self.run.log(history[-1] | {"epochs": len(history)})

    def summary(self, values: Mapping[str, Any]) -> None:
        self.run.summary.update(plain(dict(values)))

    def leaderboard(self, board: pd.DataFrame) -> None:
        """The numbers of its first row become the run's summary."""
        self.table("leaderboard", board)
        self.summary(board.head(1).select_dtypes("number").dropna(axis=1).to_dict("records")[0])

    def table(self, name: str, table: pd.DataFrame) -> None:
        import wandb

        columns = {
            str(label): column if column.dtype.kind in "iuf" else column.map(str, "ignore")
            for label, column in table.items()
        }
        cells = pd.DataFrame(columns).astype(object).where(table.notna().to_numpy(), None)
        self.run.log({name: wandb.Table(columns=list(columns), data=cells.to_numpy().tolist())})

    def figure(self, name: str, figure: Any) -> None:
        import wandb

        self.run.log({name: wandb.Image(figure)})


@dataclass(frozen=True)
class Tracking:
    project: str = "deepshift"
    entity: str | None = None
    group: str | None = None
    mode: Literal["online", "offline"] | None = None  # by default WANDB_MODE decides
    sales: bool = False  # upload actual sales too, in the plot and as rows

    @classmethod
    def of(cls, setting: Wandb) -> Self | None:
        if not setting:
            return None
        if not find_spec("wandb"):
            raise UserError('--wandb needs the wandb extra: pip install ".[wandb]".')
        if isinstance(setting, dict):
            return cls(**checked(cls, setting, "wandb"))
        return cls() if setting is True else cls(setting)

    @contextmanager
    def start(
        self, folder: Path, run_id: str, name: str, job: str, config: Mapping[str, Any]
    ) -> Iterator[Tracker]:
        """Open the run with this id, or go on with it. Its files go to `folder`/wandb."""
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # which is on even offline
        import wandb

        try:
            run = wandb.init(
                project=self.project, entity=self.entity, group=self.group, mode=self.mode,
                dir=folder, id=run_id, name=name, job_type=job, config=plain(dict(config)),
                resume="allow", reinit="create_new", settings=wandb.Settings(**PRIVATE),
            )  # fmt: skip
        except (wandb.Error, ValueError) as error:
            raise UserError(
                f"W&B did not start: {error}\nRun `wandb login`, or add --wandb.mode offline."
            ) from error
        try:
            yield Tracker(run, self.sales)
        except BaseException:
            run.finish(exit_code=1)
            raise
        run.finish()


@contextmanager
def tracked(
    tracking: Tracking | None, folder: Path, job: str, config: Mapping[str, Any]
) -> Iterator[Tracker | None]:
    """A command's run. Its id stays in the folder until it ends well, so a requeue finds it."""
    if tracking is None:
        yield None
        return
    file = folder / "wandb" / "unfinished"
    if not file.exists():
        write_text(file, secrets.token_hex(6))
    run_id = file.read_text(errors="replace")
    if not re.fullmatch("[0-9a-f]{12}", run_id):
        raise UserError(f"{file} was not written by deepshift. Move it, or choose another --out.")
    with tracking.start(folder, run_id, folder.resolve().name, job, config) as tracker:
        yield tracker
    with suppress(FileNotFoundError):
        file.unlink()
