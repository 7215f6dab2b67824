import pytest
import torch

from deepshift import UserError
from deepshift.nn.layers import Dropout
from deepshift.training.recipe import complete


def test_each_member_drops_its_own_share_in_all_its_groups_and_keeps_its_mean():
    torch.manual_seed(0)
    kept = Dropout([0.0, 0.2, 0.6])(torch.ones(3 * 2, 100, 500)).flatten(1)  # two groups a member
    dropped = torch.tensor([0, 0, 0.2, 0.2, 0.6, 0.6])
    torch.testing.assert_close((kept == 0).float().mean(dim=1), dropped, atol=0.01, rtol=0)
    torch.testing.assert_close(kept.mean(dim=1), torch.ones(6), atol=0.02, rtol=0)


def test_there_must_be_a_rate_for_each_member():
    with pytest.raises(UserError, match="lists 2 values for 3 members"):
        complete({"name": "gru", "members": 3, "dropout": [0.1, 0.2]})
