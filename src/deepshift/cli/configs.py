"""`deepshift configs`, and the configs that come with the package."""

import shutil
from pathlib import Path

from deepshift.errors import UserError

USAGE = "usage: deepshift configs [DIR]"
SUMMARY = "copy the shipped configs into DIR, by default configs/"
PACKAGE = Path(__file__).parents[1]


def shipped() -> dict[str, Path]:
    """By name, such as `sweeps/tft`. A wheel holds them in the package, a checkout at its root."""
    folder = PACKAGE / "configs"
    if not folder.is_dir():
        folder = PACKAGE.parents[1] / "configs"
    files = sorted(folder.rglob("*.yaml"))
    return {file.relative_to(folder).with_suffix("").as_posix(): file for file in files}


def find(config: str, command: str) -> str:
    """The user's own file if there is one, or else the shipped one of that name."""
    path = Path(config)
    if config.startswith("{") or config == "-" or (path.exists() and not path.is_dir()):
        return config
    names = shipped()
    name = path.as_posix().removeprefix("configs/").removesuffix(".yaml")
    folder = {"sweep": "sweeps"}.get(command, command)
    for candidate in (f"{folder}/{name}", name):  # `sweep --config tft` means sweeps/tft
        if candidate in names:
            return str(names[candidate])
    raise UserError(f"There is no config file {config}. The shipped ones: {', '.join(names)}.")


def run(args: list[str]) -> None:
    if {"-h", "--help"} & {*args}:
        print(f"{USAGE}\n\n{SUMMARY[0].upper()}{SUMMARY[1:]}. A file that is there already stays.")
        return
    if len(args) > 1 or any(arg.startswith("-") for arg in args):
        raise UserError(USAGE)
    for name, file in shipped().items():
        target = Path(args[0] if args else "configs", f"{name}.yaml")
        kept = target.exists()
        if not kept:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        print(f"{'kept ' if kept else 'wrote'} {target}")
