"""The commands. A command's settings are its task's parameters, and their help its docstring."""

from typing import Any, NamedTuple


class Command(NamedTuple):
    module: str  # of this package, whose `show` prints the result
    task: str  # in deepshift.tasks
    summary: str
    needs: tuple[str, ...] = ()  # one of these settings
    model: str | None = None  # whose settings its help lists, unless another is named
    fixed: dict[str, Any] = {}  # noqa: RUF012

    @property
    def lightning(self) -> bool:
        return self.module == "networks"


def usage(command: str) -> str:
    return f"usage: deepshift {command} [FILE ...] [--config YAML] [--SETTING VALUE ...]"


COMMANDS = {
    "forecast": Command(
        "forecast",
        "forecast:forecast",
        "forecast the coming week's sales and staff, with a report",
        model="auto",
    ),
    "prepare": Command(
        "prepare", "prepare:prepare", "read point-of-sale exports into sales by shift and day"
    ),
    "compare": Command("compare", "compare:compare", "backtest models side by side"),
    "fit": Command(
        "networks", "fit:fit", "train a network and forecast the coming days", model="tft"
    ),
    "validate": Command(
        "networks",
        "assess:assess",
        "score a checkpoint on its validation days",
        needs=("ckpt_path",),
        fixed={"span": "validation"},
    ),
    "test": Command(
        "networks",
        "assess:assess",
        "score a checkpoint on the days after its training",
        needs=("ckpt_path",),
    ),
    "predict": Command(
        "networks",
        "predict:predict",
        "forecast the coming days from a checkpoint",
        needs=("ckpt_path",),
    ),
    "sweep": Command(
        "sweep",
        "sweep:sweep",
        "search for the settings that forecast best",
        needs=("search",),
        model="tft",
    ),
    "classify": Command(
        "classify",
        "classify:classify",
        "predict a class, such as a store's sales under each promotion",
        needs=("data.path",),
    ),
    "demand": Command(
        "demand",
        "demand:demand",
        "predict weekly demand for competing offers, and what price to ask",
        needs=("data.path", "run"),
    ),
}
