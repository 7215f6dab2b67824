#!/bin/bash
# One fit. Give the cluster's options before this file's name, and deepshift's after it:
#   sbatch --partition gpu --account ACCOUNT --gpus 1 --time 2:00:00 slurm/fit.sbatch \
#       sales.csv --config configs/tft.yaml --out runs/tft
#SBATCH --job-name=deepshift-fit
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

# Every epoch is saved, and the same command goes on from there. Bash runs traps only in `wait`.
out=runs/job-$SLURM_JOB_ID
for arg; do
    [[ ${flag-} == --out ]] && out=$arg
    [[ $arg == --out=* ]] && out=${arg#*=}
    flag=$arg
done
progress() { cksum "$out/last.ckpt"; } 2>/dev/null
before=$(progress)
at_time_limit() {
    [[ $(progress) != "$before" ]] && { scontrol requeue "$SLURM_JOB_ID"; return; }
    echo "error: no epoch has ended in this attempt, so it is not requeued. Raise --time." >&2
    wait $!
    exit
}
trap at_time_limit USR1
srun deepshift fit --out "$out" "$@" &
wait $!
