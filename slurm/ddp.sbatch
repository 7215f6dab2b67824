#!/bin/bash
# One fit on several GPUs, a task for each:
#   sbatch --partition gpu --nodes 2 --ntasks-per-node 4 --gpus-per-node 4 slurm/ddp.sbatch \
#       sales.csv --config configs/tft.yaml --out runs/tft
#SBATCH --job-name=deepshift-ddp
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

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
srun --kill-on-bad-exit deepshift fit --out "$out" "$@" \
    --trainer.devices "$SLURM_NTASKS_PER_NODE" --trainer.num_nodes "$SLURM_NNODES" &
wait $!
