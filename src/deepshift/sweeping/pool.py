"""This machine's workers: processes with a GPU or some cores each, replaced if they die."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import wait
from typing import Any

import torch
from joblib import cpu_count
from joblib.externals.loky.backend.process import LokyProcess  # it does not rerun the user's script
from threadpoolctl import threadpool_limits

from deepshift.errors import UserError
from deepshift.models.registry import NETWORKS
from deepshift.sweeping.journal import Journal
from deepshift.sweeping.plan import SweepPlan
from deepshift.sweeping.worker import POLL_SECONDS, GpuSpoiled, Worker, new_name

MOST_IDLE_CRASHES = 5  # of workers that had not begun a trial
REPLACE_ME = 75  # a worker's exit status; EX_TEMPFAIL
THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def gpus(device: str) -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    count = 0 if device == "cpu" else torch.cuda.device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",")[:count] if visible else [str(index) for index in range(count)]
    index = device.partition(":")[2]
    return [names[int(index)]] if index else names


def cores() -> int:
    """Those that we may use: OMP_NUM_THREADS, and a job's or container's share, both count."""
    return min(torch.get_num_threads(), cpu_count())


def environments(workers: int, devices: list[str]) -> list[dict[str, str]]:
    threads = dict.fromkeys(THREAD_LIMITS, str(max(cores() // workers, 1)))
    return [
        threads | ({"CUDA_VISIBLE_DEVICES": devices[index % len(devices)]} if devices else {})
        for index in range(workers)
    ]


def run_pool(worker: Worker, journal: Journal, tick: Callable[[], None]) -> None:
    """Until every worker has run out of trials. `tick` is called a few times a second."""
    plan, idle_crashes = worker.plan, 0
    pool = [_start(worker, own) for own in environments(plan.workers, gpus(plan.device))]
    try:
        while pool:
            wait([process.sentinel for process in pool], POLL_SECONDS)
            tick()
            for process in [process for process in pool if not process.is_alive()]:
                pool.remove(process)
                if process.exitcode > 0 and process.exitcode != REPLACE_ME:
                    raise UserError("A worker stopped with the error above. Run again to go on.")
                if process.exitcode:
                    if process.exitcode != -signal.SIGTERM:
                        journal.note_crash(process.name)
                    begun = (trial.user_attrs.get("workers", []) for trial in journal.trials())
                    idle_crashes = (
                        0 if any(process.name in own for own in begun) else idle_crashes + 1
                    )
                    if idle_crashes > MOST_IDLE_CRASHES:
                        raise UserError("Workers die as they start. Try fewer --workers.")
                    pool.append(_start(worker, process.env))
    finally:
        for process in pool:
            process.terminate()
            process.join()


def _start(worker: Worker, environment: dict[str, str]) -> Any:
    name = new_name()
    if "CUDA_VISIBLE_DEVICES" in environment:  # its own GPU is then the only one, and number 0
        trainer = worker.plan.trainer | {"devices": 1}
        worker = replace(worker, plan=replace(worker.plan, device="cuda", trainer=trainer))
    given: dict[str, Any] = {"args": (worker, name, os.getpid()), "name": name}
    process: Any
    if _can_fork(worker.plan, environment):
        process = multiprocessing.get_context("fork").Process(target=_work_forked, **given)
        process.env = environment
    else:
        process = LokyProcess(target=_work, env=environment, **given)
    process.start()
    return process


def _can_fork(plan: SweepPlan, environment: dict[str, str]) -> bool:
    """A fork saves seconds of imports, but neither CUDA nor a thread pool survives it."""
    names = plan.space.search.get("model.name", [plan.model["name"]])
    one_thread = environment["OMP_NUM_THREADS"] == "1" and set(names) <= set(NETWORKS)
    return sys.platform == "linux" and one_thread and not torch.cuda.device_count()


def _work_forked(worker: Worker, name: str, parent: int) -> None:
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # past the parent's progress bar
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        _work(worker, name, parent)


def _work(worker: Worker, name: str, parent: int) -> None:
    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        os._exit(1)

    if os.name == "posix":  # elsewhere a process keeps its parent's id
        threading.Thread(target=follow_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    try:
        worker.run(name)
    except GpuSpoiled as error:
        print(f"A worker is replaced after {error.__cause__!r}", file=sys.stderr, flush=True)
        os._exit(REPLACE_ME)  # CUDA's own clean-up may hang now
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
