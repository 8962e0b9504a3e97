#!/usr/bin/env bash
# GPUS is the number of ranks, and GPUS_PER_NODE those on each machine. SRUN_ARGS goes to srun.
set -euo pipefail
[ $# -ge 4 ] || { echo "usage: $0 PARTITION JOB_NAME CONFIG WORK_DIR [flags of train.py]" >&2; exit 2; }

tools=$(dirname "$0") ranks=${GPUS:-8}
each=${GPUS_PER_NODE:-$((ranks < 8 ? ranks : 8))}
read -ra more <<<"${SRUN_ARGS:-}"
export PYTHONPATH="$tools/..${PYTHONPATH:+:$PYTHONPATH}"
exec srun --partition="$1" --job-name="$2" --ntasks="$ranks" --ntasks-per-node="$each" --gres="gpu:$each" \
    --cpus-per-task="${CPUS_PER_TASK:-5}" --kill-on-bad-exit=1 ${more[@]+"${more[@]}"} \
    "${PYTHON:-python}" -u "$tools/train.py" "$3" --work-dir "$4" --launcher slurm "${@:5}"
