"""The main use, from end to end: on eight simulated GPUs the job starts only after every live test has passed."""

import json
import re

import pytest

from support.image import GATE, STARTED, TRAIN

GPUS = 8
MANIFEST = f"gpus: {{count: {GPUS}}}\nsmoke: {{cuda: true, cudnn: true, cublas: true, nccl: true}}\n"
CHECKS = ("health", "smoke-cuda", "smoke-cudnn", "smoke-cublas", "smoke-nccl")

# Each call whose result a live test compares, with the exit code and the finding for a wrong one.
COMPARED_CALLS = {
    "cuLaunchKernel": (100, "cuda-test-failed"),
    "cudnnConvolutionForward": (101, "cudnn-test-failed"),
    "cudnnConvolutionBackwardData": (101, "cudnn-test-failed"),
    "cudnnConvolutionBackwardFilter": (101, "cudnn-test-failed"),
    "cublasSgemmEx": (105, "cublas-test-failed"),
    "ncclAllReduce": (102, "nccl-test-failed"),
}


@pytest.fixture
def node(make_node):
    node = make_node(GPUS)
    node.manifest(MANIFEST)
    return node


def test_the_job_waits_for_every_test_on_the_slowest_gpu(node):
    node.fault(";".join(f"{call}@7=sleep 50" for call in COMPARED_CALLS))

    # The gate's trace and the job's output share one stream, so their order shows.
    result = node.run("sh", "-c", f"exec {GATE} --verbose --report /tmp/report.json -- {TRAIN} 2>&1").exits(0)

    before_the_job, job_output, after_the_job = result.stdout.partition(STARTED)
    assert (job_output, after_the_job) == (STARTED, "")
    for call in COMPARED_CALLS:
        workers = set(re.findall(rf"worker (\d+): {call} returned 0", before_the_job))
        assert len(workers) == GPUS, call

    report = json.loads(node.path("/tmp/report.json").read_text())
    passed = {check["name"] for check in report["checks"] if check["status"] == "passed"}
    assert passed >= set(CHECKS)


@pytest.mark.parametrize("call", COMPARED_CALLS)
def test_one_wrong_result_on_the_last_gpu_keeps_the_job_from_starting(node, call):
    node.fault(f"{call}@7=wrong")

    result = node.gate("--", TRAIN).exits(*COMPARED_CALLS[call])
    assert result.stdout == ""


def test_one_sick_gpu_keeps_the_job_from_starting(node):
    node.fault("remap_failed@7=1")

    result = node.gate("--", TRAIN).exits(103, "row-remap-failed")
    assert result.stdout == ""
