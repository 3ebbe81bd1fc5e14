#!/bin/sh
#SBATCH --nodes=2 --ntasks-per-node=8 --gpus-per-node=8

# Pyxis skips an image's ENTRYPOINT, so cudagate must stand in the command.
# Each task tests its own GPU, and is one rank of an all-reduce over all 16.
srun --container-image=./trainer.sqsh cudagate --set smoke.nccl.scope=job -- python /app/train.py
