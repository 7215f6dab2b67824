"""The short cut for tidy frames gives the reader's panel, or nothing."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from deepshift.data.given import read
from deepshift.data.tidy import tidy_panel


def tidy_frame(seed=0):
    random, dates = np.random.default_rng(seed), pd.date_range("2023-11-01", periods=127)
    frame = pd.DataFrame({"store": [" Main St", 7][seed % 2], "date": dates})
    frame["sales"] = random.uniform(50, 150, 127).round(seed % 5)
    frame[["promo", "rain", "spare"]] = random.integers(0, 2, (127, 3))
    frame.loc[120:, "sales"] = np.nan  # days that are only planned
    return frame


STORED = asdict(read(tidy_frame(), {"known": "promo", "past": "rain", "country": "US"}).settings)


@pytest.mark.parametrize("seed", range(12))
def test_it_gives_the_readers_panel(seed):
    frame, random = tidy_frame(seed), np.random.default_rng(seed)
    for name, value in (("sales", np.nan), ("sales", 0), ("sales", -5), ("promo", np.nan)):
        frame[name] = frame[name].mask(
            (random.random(127) < 0.02 * (seed % 4)) & (frame.index > 0), value
        )
    if seed % 3 == 1:  # shut on Mondays, and for a fortnight
        frame = frame[(frame["date"].dt.weekday > 0) & ~frame.index.isin(range(40, 54))]
    if seed % 3 == 2:
        frame["date"] = frame["date"].dt.strftime("%F")
    got, expected = tidy_panel(frame, STORED), read(frame, None, STORED).panel
    pd.testing.assert_frame_equal(got.keys, expected.keys)
    assert got.digest() == expected.digest()


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.assign(voided=1),
        lambda f: f.assign(note="Total"),
        lambda f: f.assign(store=["a"] * 126 + ["b"]),
        lambda f: pd.concat([f, f.tail(9)]),
        lambda f: f.assign(date=f["date"] + pd.Timedelta(hours=2)),
        lambda f: f.assign(date=f["date"].dt.strftime("%d/%m/%Y")),
        lambda f: f.assign(sales=f["sales"].where(f.index != 60, 4e12)),
        lambda f: f.assign(sales=f["sales"].where(f.index > 3, 0)),
        lambda f: f.assign(sales=f["sales"].where(f.index != 126, 80)),
        lambda f: f.drop(columns="promo"),
    ],
)
def test_whatever_the_reader_would_look_into_is_left_to_it(change):
    assert tidy_panel(change(tidy_frame()), STORED) is None


def test_so_is_a_setting_that_it_does_not_follow():
    assert tidy_panel(tidy_frame(), STORED | {"events": "events.csv"}) is None
