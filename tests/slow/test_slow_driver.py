"""Slow is not broken: only --timeout limits the driver. On simulated GPUs, which here only sleep."""


def test_nvml_that_takes_11_seconds_to_start_is_still_read(node):
    node.fault("nvmlInit_v2=sleep 11000;remap_failed=1")
    node.judge("check").exits(103, "row-remap-failed")


def test_a_worker_that_takes_12_seconds_to_exit_is_waited_for(node):
    node.fault("cuCtxSetCurrent=linger 12000")
    assert node.judge("check").exits(0).seconds >= 12


def test_a_worker_that_passed_and_outlives_the_deadline_is_a_warning(node):
    node.fault("cuCtxSetCurrent=linger 60000")
    node.judge("check", "--timeout=5s").exits(0, "worker-slow-to-exit")
