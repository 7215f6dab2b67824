"""Judge how deepshift reads an export whose true sales are known."""

import dataclasses
from collections import Counter
from typing import NamedTuple

import numpy as np

from deepshift.data.given import read
from deepshift.errors import UserError

GOOD = ("right", "asked", "asked in steps")
KNOWN_LIMIT = "unknown word for a tip"
UNKNOWN_LANGUAGES = {"language: Finnish", "language: abbreviations"}
CHARGES = {"tip", "service", "fee", "gift"}
IN_STEPS = "a further question"  # how a choice says that it leaves doubts
TOLERANCE = 0.005  # of a day's total
ROUNDING = 0.05  # a discount given as a percentage is off by up to half a cent a line


class Verdict(NamedTuple):
    name: str
    message: str = ""
    totals: tuple = ()  # one for each reading: the file's own, or each choice's


def judge(export):
    """Read the export, try every choice if there is a question, and return the verdict.

    right                   read without a question, to the true stores and daily totals
    asked                   every choice works, and one is right
    asked in steps          there are too many readings to list, but some answers lead to the truth
    misread                 read without a question, and wrong
    right choice missing    every choice works, and none is right
    unknown word for a tip  so, where items are tips, fees or gift cards in an unknown language
    a choice fails          a choice ends in an error or another question
    not repeatable          the settings of a right reading do not give the same panel again
    refused                 a UserError without choices
    crashed                 any other exception
    """
    try:
        reading = read(export.path, None, daily=False)
    except UserError as error:
        if getattr(error, "choices", None):
            return _judge_question(export, error)
        return Verdict("refused", str(error))
    except Exception as error:
        return Verdict("crashed", repr(error))
    totals = (_total(reading),)
    if fault := _difference(export, reading):
        return Verdict("misread", f"{fault}; {_settings(reading)}", totals)
    if fault := _repeat(export, reading):
        return Verdict("not repeatable", fault, totals)
    return Verdict("right", "", totals)


def _readings_offered(export, question):
    for choice in question.choices:
        try:
            yield read(export.path, choice, daily=False)
        except UserError as error:
            if IN_STEPS not in str(question) or not error.choices:
                raise
            yield from _readings_offered(export, error)


def _judge_question(export, question):
    try:
        readings = list(_readings_offered(export, question))
    except Exception as error:
        return Verdict("a choice fails", repr(error))
    totals = tuple(_total(reading) for reading in readings)
    right = [reading for reading in readings if not _difference(export, reading)]
    if not right:
        traits = set(export.traits)
        foreseen = "grain: lines" in traits and traits & UNKNOWN_LANGUAGES and traits & CHARGES
        return Verdict(KNOWN_LIMIT if foreseen else "right choice missing", str(question), totals)
    if fault := _repeat(export, right[0]):
        return Verdict("not repeatable", fault, totals)
    return Verdict(
        "asked in steps" if IN_STEPS in str(question) else "asked", str(question), totals
    )


def _difference(export, reading):
    """Say how the reading differs from the truth, or return None if it does not."""
    stores, true_stores = reading.series["store"].nunique(), len({key[0] for key in export.sales})
    if stores != true_stores:
        return f"{stores} stores read, of {true_stores}"
    true = Counter()
    for (_, day), sales in export.sales.items():
        true[day] += sales
    by_day = np.nansum(reading.panel.sales, axis=0)
    found = dict(zip(reading.panel.dates().date, by_day, strict=True))
    for day in sorted(true.keys() | found.keys()):
        if abs(found.get(day, 0) - true[day]) > TOLERANCE * abs(true[day]) + ROUNDING:
            return f"{day} read as {found.get(day, 0):.2f}, and was {true[day]:.2f}"
    return None


def _repeat(export, reading):
    """Read again with the resolved settings. Say what went wrong, or return None."""
    try:
        again = read(export.path, None, stored=dataclasses.asdict(reading.settings), daily=False)
    except Exception as error:
        return f"{error!r}; {_settings(reading)}"
    if again.panel.digest() != reading.panel.digest():
        return f"the stored settings give another panel; {_settings(reading)}"
    return None


def _total(reading):
    return round(float(np.nansum(reading.panel.sales)), 2)


def _settings(reading):
    settings = dataclasses.asdict(reading.settings)
    return {name: value for name, value in settings.items() if value and name != "path"}
