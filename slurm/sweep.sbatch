#!/bin/bash
# A sweep's workers as a job array, and then collect.sbatch with the same settings:
#   settings=(sales.csv --config configs/sweeps/tft.yaml --trials 200 --out runs/tft-sweep)
#   array=$(sbatch --parsable --partition gpu --gpus 1 --array 1-8 slurm/sweep.sbatch "${settings[@]}")
#   sbatch --dependency "afterany:$array" slurm/collect.sbatch "${settings[@]}"
#SBATCH --job-name=deepshift-sweep
#SBATCH --array=1-4
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

out=runs/job-$SLURM_ARRAY_JOB_ID
for arg; do
    [[ ${flag-} == --out ]] && out=$arg
    [[ $arg == --out=* ]] && out=${arg#*=}
    flag=$arg
done
progress() { grep '"result"' "$out/journal.log" | wc -l; cksum "$out"/.work/*.ckpt; } 2>/dev/null
before=$(progress)
at_time_limit() {
    [[ $(progress) != "$before" ]] && { scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"; return; }
    echo "error: no epoch or trial has ended in this attempt, so it is not requeued. Raise --time." >&2
    wait $!
    exit
}
trap at_time_limit USR1
srun deepshift sweep --out "$out" "$@" --collect false &
wait $!
