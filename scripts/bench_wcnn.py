"""Time bounded network fits as members, beside a loop over SciPy's L-BFGS-B.

    python scripts/bench_wcnn.py [--device cuda] [--fits 1000] [--data WA_Marketing-Campaign.csv]

Both sides get the same rows, starting weights, bounds (1, 2 and 5 in turn) and iterations.
Without --data, the table is made up in the shape of the promotion study's.
"""

import argparse
import time
from functools import partial

import numpy as np
import torch
from scipy.optimize import Bounds, minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from deepshift.classification.encoding import Encoder
from deepshift.classification.examples import Question, make_examples
from deepshift.nn.layers import Seeds
from deepshift.nn.wcnn import Perceptron
from deepshift.tables.reader import read_typed
from deepshift.tables.settings import FileSettings
from deepshift.training.fullbatch import FullBatch, Job

HIDDEN, ITERATIONS, BOUNDS = 10, 100, (1.0, 2.0, 5.0)


def table(path: str | None) -> tuple[np.ndarray, np.ndarray]:
    if path:
        question = Question("SalesInThousands", [170, 200], group="LocationID")
        examples = make_examples(read_typed(FileSettings(path)).cells, question)
        return Encoder().fit(examples.inputs).transform(examples.inputs), examples.classes
    random = np.random.default_rng(0)
    flags = [np.eye(count)[random.integers(0, count, 137)] for count in (10, 3, 3)]
    inputs = np.column_stack([random.normal(size=137), *flags])
    sales = inputs @ random.normal(size=17) + random.normal(0, 0.4, 137)
    return inputs, np.digitize(sales, np.quantile(sales, [0.22, 0.54]))


def loss_and_gradient(w: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    first, second = HIDDEN * x.shape[1], HIDDEN * (x.shape[1] + 1)
    inner, outer = w[:first].reshape(HIDDEN, -1), w[second : -y.shape[1]].reshape(-1, HIDDEN)
    hidden = expit(x @ inner.T + w[first:second])
    output = expit(hidden @ outer.T + w[-y.shape[1] :])
    error = output - y
    top = error * output * (1 - output) / len(x)
    low = top @ outer * hidden * (1 - hidden)
    parts = [(low.T @ x).ravel(), low.sum(axis=0), (top.T @ hidden).ravel(), top.sum(axis=0)]
    return np.vdot(error, error) / (2 * len(x)), np.concatenate(parts)


def scipy_fit(job: Job, start: np.ndarray) -> np.ndarray:
    rows = tuple(part[job.chosen].double().numpy() for part in (job.inputs, job.targets))
    box, options = Bounds(-job.bound, job.bound), {"maxiter": ITERATIONS}
    return minimize(loss_and_gradient, start, rows, "L-BFGS-B", True, bounds=box, options=options).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--fits", type=int, default=1000)
    parser.add_argument("--data", help="the promotion study's file")
    args = parser.parse_args()

    inputs, classes = table(args.data)
    x, y = torch.tensor(inputs).float(), torch.eye(3)[classes]
    random = np.random.default_rng(0)
    jobs = [
        Job(x, y, seed, BOUNDS[seed % 3], random.permutation(len(x)) % 10 > 0)
        for seed in range(args.fits)
    ]
    network = Perceptron((x.shape[1], HIDDEN, 3), logistic_outputs=True)
    fitting = FullBatch(network, ITERATIONS, torch.device(args.device))
    starts = network.nguyen_widrow(Seeds(range(args.fits))).double().numpy()

    def by_scipy() -> torch.Tensor:
        with threadpool_limits(1):  # more threads only slow it down
            fits = [scipy_fit(job, start) for job, start in zip(jobs, starts, strict=True)]
        return torch.tensor(np.array(fits)).float()

    def as_members(threads: int) -> torch.Tensor:
        torch.set_num_threads(threads)
        return fitting.train(jobs)  # this returns to the CPU, so a GPU has finished

    runs = {"SciPy, 1 thread": by_scipy}
    if args.device == "cuda":
        runs[torch.cuda.get_device_name()] = partial(as_members, 1)
    else:
        runs |= {
            f"members, threads: {n}": partial(as_members, n) for n in {1, torch.get_num_threads()}
        }
    fitting.train(jobs if args.device == "cuda" else jobs[:10])  # loads the kernels

    print(f"{args.fits:,} fits of {network.weight_count} weights, {ITERATIONS} iterations")
    print(f"{'':<24}{'seconds':>8}{'speed':>8}  mean loss at bounds {BOUNDS}")
    times = []
    for name, run in runs.items():
        began = time.perf_counter()
        weights = run()
        times.append(time.perf_counter() - began)
        rows = fitting.rows(jobs)
        losses = fitting.error(network(weights.to(rows.inputs), rows.inputs), rows)[0]
        means = "  ".join(f"{losses[first::3].mean():.5f}" for first in range(3))
        print(f"{name:<24}{times[-1]:>8.2f}{times[0] / times[-1]:>7.1f}×  {means}")


if __name__ == "__main__":
    main()
