from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize

from deepshift.nn.layers import Seeds
from deepshift.nn.wcnn import Perceptron, squared_error
from deepshift.optim.levenberg import levenberg_marquardt
from deepshift.training.fullbatch import FullBatch, Job

NETWORK, CPU = Perceptron((4, 5, 2), True), torch.device("cpu")
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def job(seed, bound=np.inf, rows=60, noise=0.3):
    random = torch.Generator().manual_seed(seed)
    inputs = torch.randn(rows, 4, generator=random)
    signal = inputs[:, 0] * inputs[:, 1] + noise * torch.randn(rows, generator=random)
    return Job(inputs, torch.eye(2)[(signal > 0).long()], seed, bound)


def losses(weights, jobs):
    rows = FullBatch(NETWORK, 0, CPU).rows(jobs)
    return squared_error(NETWORK(weights, rows.inputs), rows)[0]


def scipy_loss(own, iterations):
    rows = FullBatch(NETWORK, 0, CPU).rows([own])
    rows = type(rows)(*(part.double() for part in rows))

    def function(w):
        loss, gradient = NETWORK.loss_and_gradient(torch.tensor(w)[None], rows, squared_error)
        return loss.item(), gradient[0].numpy()

    start = NETWORK.nguyen_widrow(Seeds([own.seed]))[0].numpy()
    box, options = [(-own.bound, own.bound)] * len(start), {"maxiter": iterations}
    return minimize(function, start, jac=True, method="L-BFGS-B", bounds=box, options=options).fun


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_GPU)])
def test_many_bounded_fits_reach_as_low_a_loss_as_scipy(device):
    jobs = [job(seed, bound) for seed in range(15) for bound in (1, 2, 5)]
    fitting = FullBatch(NETWORK, 60, torch.device(device))
    weights = fitting.train(jobs)
    room = torch.tensor([own.bound for own in jobs]) - weights.abs().amax(dim=1)
    assert (room >= 0).all() and (room == 0).float().mean() > 0.9  # a fit may end inside its box
    assert losses(weights, jobs).mean() < 1.02 * np.mean([scipy_loss(j, 60) for j in jobs])


@pytest.mark.parametrize("optimiser", ["lbfgsb", "rprop", "lm"])
def test_every_optimiser_starts_from_the_same_weights_and_learns(optimiser):
    jobs = [job(1), job(2)]
    start = FullBatch(NETWORK, 0, CPU, optimiser).train(jobs)
    assert torch.equal(start, NETWORK.nguyen_widrow(Seeds([1, 2])))
    fitting = FullBatch(NETWORK, 100, CPU, optimiser)
    assert (losses(fitting.train(jobs), jobs) < losses(start, jobs) / 2).all()


@pytest.mark.parametrize("optimiser", ["lbfgsb", "rprop", "lm"])
def test_a_job_is_unaffected_by_longer_neighbours_and_by_rows_it_did_not_choose(optimiser):
    fitting, whole = FullBatch(NETWORK, 3, CPU, optimiser), job(1)
    alone = replace(whole, inputs=whole.inputs[:40], targets=whole.targets[:40])
    together = fitting.train([replace(whole, chosen=np.arange(60) < 40), job(2, rows=90)])
    torch.testing.assert_close(together[:1], fitting.train([alone]), atol=5e-3, rtol=0)


def test_inner_folds_choose_a_tight_bound_for_noise_and_a_loose_one_for_a_sharp_rule():
    jobs, folds = [job(0, rows=150, noise=100), job(0, rows=150, noise=0)], [np.arange(150) % 3] * 2
    assert FullBatch(NETWORK, 100, CPU).choose_bounds(jobs, folds, [0.2, 8]) == [0.2, 8]


def test_rprop_takes_torchs_steps():
    fitting, jobs = FullBatch(NETWORK, 20, CPU, "rprop"), [job(1), job(2)]
    weights = NETWORK.nguyen_widrow(Seeds([1, 2]))
    theirs = torch.optim.Rprop([weights], lr=0.07)
    for _ in range(20):
        theirs.step(fitting.closure(weights, fitting.rows(jobs)))
    torch.testing.assert_close(fitting.train(jobs), weights)


def test_levenberg_marquardt_takes_the_same_steps_on_the_axes_that_the_inputs_span():
    own = job(1)
    own.inputs[:, 3] = own.inputs[:, 0] - own.inputs[:, 1]
    fitting = FullBatch(NETWORK, 3, CPU, "lm")
    rows = fitting.rows([own])
    expected = levenberg_marquardt(
        lambda weights, _: (NETWORK(weights, rows.inputs) - rows.targets).flatten(1),
        lambda weights, _: NETWORK.jacobian(weights, rows.inputs, rows.shares.sign()),
        NETWORK.nguyen_widrow(Seeds([1])),
        3,
    )
    torch.testing.assert_close(fitting.train([own]), expected, atol=5e-3, rtol=0)
