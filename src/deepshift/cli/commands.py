"""The commands, and where each one's task and settings are written."""

from typing import NamedTuple

FILE, CHECKPOINT = "--data.path", "--ckpt_path"


class Command(NamedTuple):
    module: str  # of this package, whose `run` parses the flags and prints the result
    task: str
    summary: str
    data: str = "data.settings:DataSettings"
    needs: tuple[str, ...] = ()  # one of these flags, unless a config is given


COMMANDS = {
    "forecast": Command(
        "forecast",
        "tasks.forecast:forecast",
        "forecast the coming week's sales and staff, with a report",
    ),
    "prepare": Command(
        "prepare", "tasks.prepare:prepare", "read point-of-sale exports into sales by shift and day"
    ),
    "compare": Command("compare", "tasks.compare:compare", "backtest models side by side"),
    "fit": Command("networks", "tasks.fit:fit", "train a network and forecast the coming days"),
    "validate": Command(
        "networks",
        "tasks.checkpoints:assess",
        "score a checkpoint on its validation days",
        needs=(CHECKPOINT,),
    ),
    "test": Command(
        "networks",
        "tasks.checkpoints:assess",
        "score a checkpoint on the days after its training",
        needs=(CHECKPOINT,),
    ),
    "predict": Command(
        "networks",
        "tasks.checkpoints:predict",
        "forecast the coming days from a checkpoint",
        needs=(CHECKPOINT,),
    ),
    "sweep": Command(
        "sweep",
        "tasks.sweep:sweep",
        "search for the settings that forecast best",
        needs=("--search",),
    ),
    "classify": Command(
        "classify",
        "tasks.classify:classify",
        "predict a class, such as a store's sales under each promotion",
        "classification.reading:TableSettings",
        needs=(FILE,),
    ),
    "demand": Command(
        "demand",
        "tasks.demand:demand",
        "predict weekly demand for competing offers, and what price to ask",
        "market.settings:MarketSettings",
        needs=(FILE, "--run"),
    ),
}
