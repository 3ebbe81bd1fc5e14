"""The script of `make gpu-check` passes nothing that it has not seen."""

import shutil

import pytest

from support.gpu_check import failures, gpu_check
from support.image import BUILD, ROOT, STACK, execute

pytestmark = pytest.mark.static


def failed_lines(node):
    result, _ = gpu_check(node)
    assert result.code == 1, result
    assert result.stdout.endswith(f" passed, {len(failures(result))} failed\n")
    return failures(result)


def test_a_stack_without_cudnn_and_cublas(node):
    for library in [*node.path(STACK).glob("libcudnn*"), *node.path(STACK).glob("libcublas*")]:
        library.unlink()
    node.program(f"{STACK}/libcudart.so.12", f"{STACK}/libnccl.so.2", rpath=STACK)

    lines = failed_lines(node)
    for run in ("all-gpus", "rank-0", "rank-1"):
        for check in ("smoke-cudnn", "smoke-cublas"):
            assert any(line.startswith(f"{run}: {check} ") for line in lines), lines


def test_health_that_could_not_be_read(node):
    """The gate itself exits with 0 here."""
    node.fault("nvmlInit_v2=9")

    lines = failed_lines(node)
    assert {"all-gpus: health skipped", "rank-0: health skipped", "rank-1: health skipped"} <= set(lines)
    assert "the health check fails when nvmlDeviceGetRemappedRows is spoiled" in lines


def test_a_wrong_sum_between_the_ranks(node):
    node.fault("ncclAllReduce=wrong")

    assert {"rank-0: smoke-nccl failed", "rank-1: smoke-nccl failed"} <= set(failed_lines(node))


def test_several_gpus_pass(make_node):
    result, _ = gpu_check(make_node(2))

    assert (result.code, failures(result)) == (0, []), result


def test_a_build_that_lacks_the_spoiling_library(scratch):
    shutil.copy(BUILD / "cudagate", scratch)

    execute([ROOT / "tests/gpu/check", scratch / "cudagate"]).exits(2).says("spoil.so is not there")
