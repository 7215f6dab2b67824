import pandas as pd
import pytest

from deepshift.evaluation.profiles import profile, share_of_wins

SCORES = pd.DataFrame({"a": [0.8, 0.1 + 0.2, 0.4, 0.0], "b": [0.4, 0.3, 0.5, 0.0], "c": [0.0] * 4})


def test_ties_count_for_all_despite_rounding():
    assert share_of_wins(SCORES).to_dict() == {"a": 0.75, "b": 0.75, "c": 0.25}


def test_a_profile_steps_at_each_ratio_and_a_score_of_zero_is_within_no_factor():
    found = profile(SCORES)
    assert list(found.index) == pytest.approx([1, 1.25, 2])
    assert found.to_dict("list") == {"a": [0.75, 1, 1], "b": [0.75, 0.75, 1], "c": [0.25] * 3}
