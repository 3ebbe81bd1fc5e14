version: 1
cuda: 12.4
cudnn: ">=9.1, <10"
nccl: 2.21
targets:
  - {driver: 550.54.15, gpu: A100}
