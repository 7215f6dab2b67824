"""Run the shipped sbatch files on a one-node SLURM that is started and stopped for the purpose.

An array sweep and its collecting job; a two-task DDP fit; and a fit that is requeued for its time
limit and then pre-empted, which must end with the weights of an unbroken one. Needs root.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import torch

ROOT = Path(__file__).resolve().parents[1]
SMALL = ["--model", "gru", "--model.hidden", "8", "--model.context", "7", "--model.members", "2"]
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT")


def shell(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def submit(file: str, settings: list[str], *options: str) -> str:
    script = ROOT / "slurm" / file
    return shell("sbatch", "--parsable", "--cpus-per-task=1", *options, script, *settings)


def facts(job: str, name: str) -> list[str]:
    """One for each task of an array."""
    words = shell("scontrol", "show", "job", job).split()
    return [word.partition("=")[2] for word in words if word.startswith(f"{name}=")]


def wait_for(condition: Callable[[], object], what: str) -> None:
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.2)
    raise TimeoutError(f"waited in vain for {what}")


def finish(job: str) -> None:
    wait_for(lambda: set(facts(job, "JobState")) <= set(ENDED), f"job {job}")
    assert set(facts(job, "JobState")) == {"COMPLETED"}, f"job {job}: {facts(job, 'JobState')}"


def weights(run: str) -> torch.Tensor:
    state = torch.load(f"{run}/model.ckpt", weights_only=True)["state_dict"]
    return torch.cat([value.flatten().double() for value in state.values()])


def array_sweep() -> None:
    settings = ["--config", str(ROOT / "configs/sweeps/recurrent.yaml"), "--out", "sweep"]
    settings += ["--trials", "16", "--group", "2", "--model.epochs", "2", "--model.members", "1"]
    array = submit("sweep.sbatch", settings, "--array=1-2")
    collector = submit("collect.sbatch", settings, f"--dependency=afterany:{array}")
    finish(array)
    finish(collector)
    trials = pd.read_csv("sweep/trials.csv")
    assert trials["trial"].tolist() == list(range(16))
    assert set(trials["state"]) == {"complete"} and set(trials["attempts"]) == {1}
    assert Path("sweep/best.yaml").exists() and Path("sweep/report.html").exists()


def ddp_fit() -> None:
    job = submit("ddp.sbatch", [*SMALL, "--model.epochs", "3", "--out", "ddp"])
    finish(job)
    assert facts(job, "NumTasks") == ["2"]
    assert pd.read_csv("ddp/forecast.csv")["date"].value_counts().tolist() == [1] * 7
    assert Path(f"slurm-{job}.out").read_text().count("Results are in") == 1


def requeued_fit() -> None:
    # Long enough that the preemption, which waits for the scheduler, comes before its end.
    settings = [*SMALL, "--model.epochs", "100", "--model.patience", "100"]
    unbroken = submit("fit.sbatch", [*settings, "--out", "unbroken"])
    job = submit("fit.sbatch", [*settings, "--out", "broken", "--wandb.mode", "offline"])

    def train_on(restarts: int) -> None:
        wait_for(lambda: facts(job, "Restarts") == [str(restarts)], "a requeue")
        wait_for(lambda: facts(job, "JobState") == ["RUNNING"], "the job to start")
        since, last = time.time(), Path("broken/last.ckpt")
        wait_for(lambda: last.exists() and last.stat().st_mtime > since, "an epoch")

    train_on(restarts=0)
    shell("scancel", "--batch", "--signal=USR1", job)  # as SLURM does before the time limit
    finish(unbroken)
    train_on(restarts=1)
    shell("sbatch", "--partition=urgent", "--cpus-per-task=2", "--wrap=true")
    finish(job)
    assert facts(job, "Restarts") == ["2"]
    assert torch.equal(weights("broken"), weights("unbroken"))
    assert Path("broken/metrics.csv").read_text() == Path("unbroken/metrics.csv").read_text()
    logs = [path.name for path in Path("broken/wandb").glob("offline-run-*/*.wandb")]
    assert len(logs) == 3 and len(set(logs)) == 1, f"not one W&B run in three parts: {logs}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path().chmod(0o755)  # munge wants to be reachable by all
        os.environ["SLURM_CONF"] = f"{folder}/cluster/slurm.conf"
        os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        cluster = ROOT / "scripts/local_slurm.sh"
        try:
            subprocess.run([cluster, "start", "cluster"], check=True)
            for check in (array_sweep, ddp_fit, requeued_fit):
                started = time.perf_counter()
                check()
                print(
                    f"{check.__name__}: passed, {time.perf_counter() - started:.0f} s", flush=True
                )
        except BaseException:
            for log in sorted([*Path().glob("slurm-*.out"), *Path().glob("cluster/*.log")]):
                print(f"--- {log}\n{log.read_text()[-3000:]}", file=sys.stderr)
            raise
        finally:
            subprocess.run([cluster, "stop", "cluster"], check=True)


if __name__ == "__main__":
    main()
