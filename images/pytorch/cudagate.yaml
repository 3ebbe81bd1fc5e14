version: 1
python: /opt/venv/bin/python
workload: [torch]
cuda: 12.4
cudnn: 9.1
nccl: 2.21
# The build fails unless the image can run on these.
targets:
  - {name: a100-pool, driver: 535.183.01, gpu: A100}
  - {name: h100-pool, driver: 580.65.06, gpu: H100}
