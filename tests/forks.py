"""Real processes without the cost of importing torch again."""

import multiprocessing

import pytest
import torch

needs_fork = pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods() or torch.cuda.is_available(),
    reason="needs a fork, which CUDA does not survive",
)


def forked(function, *args, name=None):
    def child():
        torch.set_num_threads(1)  # nor do thread pools
        function(*args)

    process = multiprocessing.get_context("fork").Process(target=child, name=name)
    process.start()
    return process


def status_of(process):
    process.join(240)
    process.kill()
    return process.exitcode
