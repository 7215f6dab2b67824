#!/bin/bash
# Writes a sweep's trials.csv, best.yaml and report, after running any trials that its array left.
# sweep.sbatch shows how to submit it.
#SBATCH --job-name=deepshift-collect
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append

[[ " $*" == *" --out"* ]] || { echo "error: give the sweep's --out." >&2; exit 2; }
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

out=
for arg; do
    [[ ${flag-} == --out ]] && out=$arg
    [[ $arg == --out=* ]] && out=${arg#*=}
    flag=$arg
done
progress() { grep '"result"' "$out/journal.log" | wc -l; cksum "$out"/.work/*.ckpt; } 2>/dev/null
before=$(progress)
at_time_limit() {
    [[ $(progress) != "$before" ]] && { scontrol requeue "$SLURM_JOB_ID"; return; }
    echo "error: no epoch or trial has ended in this attempt, so it is not requeued. Raise --time." >&2
    wait $!
    exit
}
trap at_time_limit USR1
srun deepshift sweep "$@" &
wait $!
