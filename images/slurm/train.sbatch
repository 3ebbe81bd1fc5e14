#!/bin/sh
#SBATCH --nodes=2 --ntasks-per-node=8 --gpus-per-node=8 --requeue

# Without these two, Enroot mounts no driver into an image that does not set them itself.
export NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

# Pyxis skips an image's ENTRYPOINT, so cudagate must stand in the command.
# Each task tests its own GPU, and is one rank of an all-reduce over all 16.
srun --kill-on-bad-exit=1 --container-image=./trainer.sqsh \
    --container-env=NVIDIA_VISIBLE_DEVICES,NVIDIA_DRIVER_CAPABILITIES \
    cudagate --set smoke.nccl.scope=job -- python /app/train.py
status=$?

# All the tasks start again together, at most twice.
if [ "$status" -ne 0 ] && [ "${SLURM_RESTART_COUNT:-0}" -lt 2 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
