"""The batch scripts at their time limit, with stand-ins for srun and scontrol."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SLURM = Path(__file__).parents[1] / "slurm"
WORK = {
    "fit": "echo 2 > run/last.ckpt",
    "ddp": "echo 2 > run/last.ckpt",
    "sweep": "echo 2 > run/.work/0-3.ckpt",
    "collect": """echo '{"result": 1}' >> run/journal.log""",
}


@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
@pytest.mark.parametrize("advances", [True, False])
@pytest.mark.parametrize("script", WORK)
def test_a_job_is_requeued_only_if_it_got_further(tmp_path, script, advances):
    (tmp_path / "run/.work").mkdir(parents=True)
    (tmp_path / "run/last.ckpt").write_text("1")
    work = WORK[script] if advances else "echo begun >> run/journal.log"
    tools = {"srun": f"{work}; kill -USR1 $PPID; sleep 0.1; exit 7", "scontrol": "echo $1"}
    for name, line in tools.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{line}\n")
        (tmp_path / name).chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    line = ["bash", SLURM / f"{script}.sbatch", "--out", "run"]
    done = subprocess.run(line, cwd=tmp_path, env=path, capture_output=True, text=True)
    assert ("requeue" in done.stdout, "not requeued" in done.stderr) == (advances, not advances)
    assert advances or done.returncode == 7
