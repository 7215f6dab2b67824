"""SciPy's L-BFGS-B is the oracle."""

import copy

import numpy as np
import pytest
import torch
from scipy.optimize import Bounds, minimize, rosen, rosen_der

from deepshift.optim.lbfgsb import LBFGSB
from deepshift.optim.lbfgsb_model import CurvaturePairs

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NO_GPU)]
TIGHT = {"iterations": 1000, "gradient_tolerance": 1e-9, "loss_tolerance": 0}


def closure_of(loss_of, x, visited=None):
    def closure():
        if visited is not None:
            visited.append(x.detach().cpu().numpy().copy())
        loss = loss_of(x)
        loss.sum().backward()
        return loss

    return closure


def solve(loss_of, start, lower, upper, device="cpu", **settings):
    """The minima, and every point that was evaluated."""
    x, visited = torch.tensor(start, device=device, requires_grad=True), []
    LBFGSB([x], lower, upper, **TIGHT | settings).minimise(closure_of(loss_of, x, visited))
    return x.detach().cpu().numpy(), np.array(visited)


def by_scipy(function, start, lower, upper, **options):
    options = {"ftol": 0, "gtol": 1e-10} | options
    box = Bounds(lower, upper)
    return minimize(function, start, jac=True, method="L-BFGS-B", bounds=box, options=options).x


def rosenbrock(x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(dim=1)


class Quadratics:
    """Each member has its own matrix and box. Some bounds are infinite, and one pair is equal."""

    def __init__(self, members=12, size=30):
        random = np.random.default_rng(0)
        factor = random.normal(size=(members, size, size))
        self.matrix = factor @ factor.mT / size + 0.2 * np.eye(size)
        self.pull = 2 * random.normal(size=(members, size))
        self.lower, self.upper = random.uniform(0.1, 2, (2, members, size)) * [[[-1]], [[1]]]
        self.lower[:, 0], self.upper[:, 1], self.lower[:, 2] = -np.inf, np.inf, self.upper[:, 2]
        self.start = random.normal(size=(members, size))  # partly outside the box

    def __call__(self, x):
        matrix, pull = (torch.tensor(part).to(x) for part in (self.matrix, self.pull))
        return (x * ((matrix @ x[..., None])[..., 0] / 2 - pull)).sum(dim=1)

    def by_scipy(self, member, **options):
        a, b = self.matrix[member], self.pull[member]
        box = self.start[member], self.lower[member], self.upper[member]
        return by_scipy(lambda x: (x @ (a @ x / 2 - b), a @ x - b), *box, **options)


@pytest.mark.parametrize("device", DEVICES)
def test_finds_scipys_minimum_and_active_set_in_convex_boxes_without_leaving_them(device):
    problems = Quadratics()
    found, visited = solve(problems, problems.start, problems.lower, problems.upper, device)
    expected = np.array([problems.by_scipy(member) for member in range(len(found))])
    np.testing.assert_allclose(found, expected, atol=1e-5)
    for bound in (problems.lower, problems.upper):
        np.testing.assert_array_equal(found == bound, expected == bound)
        assert (found == bound).sum() > 3 * len(found)
    assert ((problems.lower <= visited) & (visited <= problems.upper)).all()


def test_takes_scipys_very_steps_even_once_the_history_wraps():
    problems = Quadratics()
    problems.lower[:, 0], problems.upper[:, 1] = -9, 9  # else SciPy shortens its first step
    x = torch.tensor(problems.start, requires_grad=True)
    LBFGSB([x], problems.lower, problems.upper, 7, history=3).minimise(closure_of(problems, x))
    expected = [problems.by_scipy(member, maxiter=7, maxcor=3) for member in range(len(x))]
    np.testing.assert_allclose(x.detach(), expected, atol=1e-8)


@pytest.mark.parametrize("device", DEVICES)
def test_finds_scipys_minimum_of_rosenbrock_in_each_members_own_box(device):
    upper = np.array([0.5, 0.8, 2.0, np.inf, 3.0])[:, None].repeat(6, axis=1)
    lower = np.array([-2.0, 0.3, -2.0, -np.inf, 1.2])[:, None].repeat(6, axis=1)
    start = np.full((5, 6), 0.1)
    found, visited = solve(rosenbrock, start, lower, upper, device)
    for own, *box in zip(found, start, lower, upper, strict=True):
        expected = by_scipy(lambda x: (rosen(x), rosen_der(x)), *box)
        np.testing.assert_allclose(own, expected, atol=1e-5)
        np.testing.assert_array_equal(own == np.array(box[1:]), expected == np.array(box[1:]))
    assert ((lower <= visited) & (visited <= upper)).all()


@pytest.mark.parametrize("at_once", [0, 1000], ids=["as on a CPU", "as on a GPU"])
def test_the_cauchy_point_is_the_first_minimum_on_the_projected_path(at_once, monkeypatch):
    monkeypatch.setattr("deepshift.optim.lbfgsb_model.FEW_BREAKPOINTS", at_once)
    torch.manual_seed(0)
    x, gradient = torch.rand(8, 60).double() * 2 - 1, torch.randn(8, 60).double()
    x[:, :5] = 1
    history, pairs = CurvaturePairs.empty(x, 4), []
    for _ in range(3):
        s = torch.randn_like(x)
        pairs.append((s, s * (0.5 + 2 * torch.rand_like(x))))
        history.remember(*pairs[-1], torch.ones(8, dtype=torch.bool))
    hessian = history.theta[..., None] * torch.eye(60)
    for s, y in ((s[..., None], y[..., None]) for s, y in pairs):  # the textbook BFGS update
        hessian = (
            hessian - (hessian @ s @ s.mT @ hessian) / (s.mT @ hessian @ s) + y @ y.mT / (y.mT @ s)
        )
    path = (x[:, None] - torch.linspace(0, 2, 4001)[:, None] * gradient[:, None]).clamp(-1, 1)
    z = path - x[:, None]
    model = (z * (gradient[:, None] + z @ hessian / 2)).sum(dim=2)
    expected = path[range(8), (model.diff() > 0).int().argmax(dim=1)]

    ones = torch.ones_like(x)
    point, free = history.model(x, gradient, -ones, ones).cauchy_point()
    torch.testing.assert_close(point, expected, atol=2e-3, rtol=0)
    assert torch.equal(free == 1, point.abs() < 1) and (free == 0).sum() > 8 * 10


def test_a_member_goes_its_own_way_beside_one_that_is_done_and_one_that_is_broken():
    start = np.array([[-1.2, 1.0], [1.0, 1.0], [0.0, 0.0]])
    poison = torch.tensor([1, 1, np.nan])
    together, _ = solve(lambda x: rosenbrock(x) * poison, start, -2, 2, iterations=12)
    alone, _ = solve(rosenbrock, start[:1], -2, 2, iterations=12)
    np.testing.assert_allclose(together, [alone[0], start[1], start[2]], atol=1e-9)


def test_steps_back_from_where_the_loss_is_undefined():
    found, _ = solve(lambda x: (5 * x - x.log()).sum(dim=1), np.array([[0.9, 3.0]]), -5, 5)
    np.testing.assert_allclose(found, 0.2, atol=1e-6)


def test_goes_on_from_a_state_dict_with_several_parameters():
    def steps(optimiser, count):
        for _ in range(count):
            optimiser.step(
                closure_of(lambda _: rosenbrock(torch.cat(optimiser.parameters, 1)), None)
            )

    first = LBFGSB([torch.zeros(2, size, requires_grad=True) for size in (2, 3)], -1, 0.9)
    steps(first, 6)
    second = LBFGSB(copy.deepcopy(first.parameters), -1, 0.9)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    before = first.progress["loss"]
    steps(first, 6)
    steps(second, 6)
    torch.testing.assert_close(first.parameters, second.parameters, atol=0, rtol=0)
    assert (first.progress["loss"] < before).all()


def test_refuses_bounds_that_cross():
    with pytest.raises(ValueError, match="lower bound"):
        LBFGSB([torch.zeros(1, 2)], 1, -1)


def test_a_step_on_a_gpu_reads_no_value_back(monkeypatch):
    optimiser = LBFGSB([torch.zeros(3, 8)], -1, 1)
    for name in ("lower", "upper", "boxed"):  # meta tensors have no values, so reading one fails
        setattr(optimiser, name, getattr(optimiser, name).to("meta"))
    x = optimiser.parameters[0] = torch.zeros(3, 8, device="meta", requires_grad=True)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    assert [optimiser.step(closure_of(rosenbrock, x)).shape for _ in range(2)] == [(3,)] * 2
