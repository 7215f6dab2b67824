"""Exports of simulated restaurants are read to their true sales, or asked about.

CI goes on with more seeds in scripts/check_reader.py, whose --keep saves the exports to look at.
"""

import pytest
from restaurants import export
from restaurants.verdict import GOOD, KNOWN_LIMIT, judge


@pytest.mark.parametrize("seed", range(60))
def test_an_export_is_read_right_or_the_right_choice_is_offered(tmp_path, seed):
    verdict = judge(export(seed, tmp_path))
    assert verdict.name in (*GOOD, KNOWN_LIMIT), verdict
