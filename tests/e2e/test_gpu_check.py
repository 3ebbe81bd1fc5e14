"""`make gpu-check` on a simulated GPU, so that a turn on real hardware is not lost to a slip in the script."""

import pytest

from support.image import BINARY, ROOT, SIM, STACK, TRAIN, bubblewrap, execute

pytestmark = pytest.mark.static


def gpu_check(node, faults=""):
    """On this machine's own root, since the script needs a shell's usual tools."""
    command = [bubblewrap(), "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-net", "--die-with-parent"]
    command += ["--bind", node.path("/tmp"), node.path("/tmp")]
    for name in ("nvidiactl", "nvidia-uvm", "nvidia0"):
        command += ["--dev-bind", "/dev/null", f"/dev/{name}"]
    variables = {"PATH": "/usr/bin:/bin", "TMPDIR": str(node.path("/tmp")), "SIMGPU_FAULTS": faults}
    variables |= {"LD_LIBRARY_PATH": f"{SIM}/driver:{node.path(STACK)}", "NCCL_SOCKET_IFNAME": "lo"}
    return execute([*command, ROOT / "tests/gpu/check", BINARY, node.path(TRAIN)], env=variables)


def test_it_passes_a_healthy_gpu(node):
    gpu_check(node).exits(0).says("smoke-cudnn   passed", "ok      two NCCL ranks on one GPU", "7 passed, 0 failed")


def test_it_fails_a_gpu_that_miscounts(node):
    gpu_check(node, "ncclAllReduce=wrong").exits(1, "nccl-test-failed").says("FAILED  two NCCL ranks on one GPU")
