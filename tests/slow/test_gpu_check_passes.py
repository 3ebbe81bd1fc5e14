"""The script of `make gpu-check`, on a healthy simulated GPU."""

import json

import pytest

from support.gpu_check import failures, gpu_check

pytestmark = pytest.mark.static


def test_it_passes_a_healthy_gpu_and_keeps_all_that_it_saw(node):
    result, out = gpu_check(node, CUDAGATE_MODE="off")

    assert (result.code, failures(result)) == (0, []), result
    result.says("ok      the cudnn check fails when cudnnConvolutionBackwardData is spoiled", f"are in {out}\n")
    for rank in (0, 1):
        for check in ("health", "smoke-cuda", "smoke-cudnn", "smoke-cublas", "smoke-nccl"):
            result.says(f"ok      rank-{rank}: {check} passed")

    assert json.loads((out / "rank-1.json").read_text())["exit_code"] == 0
    assert (out / "nvidia-smi-q.txt").read_text() == "simulated nvidia-smi -q\n"
    assert "gpu_memory_taken" in (out / "measurements.txt").read_text()

    trace = (out / "rank-1.log").read_text()
    for words in ("nvmlDeviceGetRemappedRows returned 0", "fact ", "ncclAllReduce returned 0 in ", "NCCL INFO"):
        assert words in trace
