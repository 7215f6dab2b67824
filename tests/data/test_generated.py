"""Exports of simulated restaurants are read to their true sales, or asked about.

To look at a seed that fails: python scripts/check_reader.py --first SEED --count 1 --keep FOLDER
"""

import functools

import pytest
from restaurants import export
from restaurants.verdict import GOOD, judge

SEEDS = 300
BATCH = 50


@pytest.fixture(scope="module")
def verdict_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    return functools.cache(lambda seed: judge(export(seed, folder)))


@pytest.mark.parametrize("first", range(0, SEEDS, BATCH))
def test_an_export_is_read_right_or_the_right_choice_is_offered(verdict_of, first):
    verdicts = {seed: verdict_of(seed) for seed in range(first, first + BATCH)}
    assert {seed: found for seed, found in verdicts.items() if found.name not in GOOD} == {}


def test_at_most_one_export_in_five_is_asked_about(verdict_of):
    asked = [seed for seed in range(SEEDS) if verdict_of(seed).name == "asked"]
    assert len(asked) <= SEEDS / 5
