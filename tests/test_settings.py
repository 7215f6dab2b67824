"""A setting means what was written."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pytest
from frames import sales_frame

from deepshift.data.given import read
from deepshift.settings import as_type

AWKWARD = [
    "# of Guests",
    "no",
    "1e3",
    "12:30",
    "a: b",
    "null",
    "NULL",
    "~",
    "007",
    "*",
    "- a",
    "[a",
]


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_wherever_text_is_allowed(text):
    assert as_type(text, str | list[str] | None) == text
    assert as_type({"a": [text]}, dict[str, Any] | None) == {"a": [text]}


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        ("1e-3", float | list[float], 0.001),
        ("[1, 2]", int | list[int], [1, 2]),
        (1, float, 1.0),
        (np.int64(3), int, 3),
        ([0.1, 1], tuple[float, ...], (0.1, 1.0)),
        (2024, str | None, "2024"),
        ([2024, "a"], str | list[str], ["2024", "a"]),
        (Path("a"), str | None, "a"),
        ("2", float | Literal["auto"], 2.0),
        ("null", int | None, None),
        ("False", bool, False),
    ],
)
def test_another_value_is_converted(value, kind, expected):
    got = as_type(value, kind)
    assert (got, type(got)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (1.5, int),
        (True, int),
        ("wide", int),
        (None, str),
        (1, bool),
        ("b", Literal["a"]),
        ([1], str),
    ],
)
def test_a_value_of_another_type_is_refused(value, kind):
    with pytest.raises(ValueError, match="is no"):
        as_type(value, kind)


def test_a_setting_that_equals_its_default_overrides_a_stored_one():
    stored = {"country": "US", "day_start": "06:00"}
    assert read(sales_frame(), None, stored).settings.country == "US"
    settings = read(sales_frame(), {"country": None, "day_start": "04:00"}, stored).settings
    assert (settings.country, settings.day_start) == (None, "04:00")
