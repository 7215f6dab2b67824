import pytest
import torch

from deepshift.nn.layers import Seeds
from deepshift.nn.wcnn import Perceptron, Rows, squared_error


@pytest.mark.parametrize("sizes", [(4, 2), (4, 5, 2), (4, 5, 3, 6, 2)])
@pytest.mark.parametrize("logistic", [True, False])
def test_gradient_and_jacobian_are_autograds_at_any_depth(sizes, logistic):
    torch.manual_seed(0)
    network = Perceptron(sizes, logistic)
    weights = torch.randn(3, network.weight_count, requires_grad=True)
    rows = Rows(torch.randn(3, 4, 7), torch.rand(3, 2, 7), torch.rand(3, 1, 7))
    expected = ((network(weights, rows.inputs) - rows.targets) ** 2 * rows.shares).sum((1, 2)) / 2
    expected.sum().backward()
    found = network.loss_and_gradient(weights.detach(), rows, squared_error)
    torch.testing.assert_close(found, (expected.detach(), weights.grad))

    def summed(w):  # members are independent, so the sum keeps each one's Jacobian
        return (network(w, rows.inputs) * rows.shares).sum(dim=0).flatten()

    jacobian = torch.autograd.functional.jacobian(summed, weights).permute(1, 2, 0)
    torch.testing.assert_close(
        network.jacobian(weights.detach(), rows.inputs, rows.shares), jacobian
    )


def test_a_unit_is_the_logistic_of_its_weighted_sum():
    output = Perceptron((2, 1), True)(
        torch.tensor([[1.0, -2.0, 0.5]]), torch.tensor([[3.0], [1.0]])
    )
    assert output.item() == pytest.approx(0.817574)  # 1 / (1 + exp(−1.5))


def test_nguyen_widrow_gives_hidden_units_their_length_from_the_seed_alone():
    network = Perceptron((4, 16, 3), True)
    weights = network.nguyen_widrow(Seeds([1, 2]))
    matrix, bias = network.layers(weights)[0]
    torch.testing.assert_close(matrix.norm(dim=2), torch.full((2, 16), 1.4))  # 0.7 × 16^(1/4)
    assert 1 < bias.abs().max() <= 1.4
    assert torch.equal(weights[1:], network.nguyen_widrow(Seeds([2])))
