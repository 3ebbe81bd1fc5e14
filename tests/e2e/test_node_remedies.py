"""Each remedy for the node that can be applied here is taken from the message, and clears its finding."""

import re

import pytest

from support.image import GATE, LIBDIR, SIM, TRAIN

LOCKS_MEMORY = "#include <sys/mman.h>\nstatic char block[1 << 20];\nint main(void) { return !!mlock(block, 1 << 20); }"


def from_fix(result, finding, pattern):
    found = result.finding(finding)
    return re.search(pattern, "\n".join([found["fix"], *found["evidence"]]))[1]


@pytest.mark.parametrize("capability", ["--cap-add", "--cap-drop"])
def test_ipc_lock_counts_exactly_where_the_kernel_honours_it(node, capability):
    node.compile("/app/lock", LOCKS_MEMORY)
    node.mounts += [capability, "CAP_IPC_LOCK"]
    can_lock = node.run("sh", "-c", "ulimit -l 64; exec /app/lock").code == 0

    result = node.run("sh", "-c", f"ulimit -l 64; exec {GATE} check --set host.memlock=unlimited -- {TRAIN}")
    if can_lock:
        result.exits(0)
    else:
        result.exits(94, "memlock-low").says("IPC_LOCK")


def test_the_size_of_shared_memory(make_node):
    node = make_node(2)
    node.shm = 64 << 20
    node.shm = int(from_fix(node.judge("check").exits(0, "shm-small"), "shm-small", r"--shm-size=(\d+)g")) << 30
    node.judge("check").exits(0)

    node.manifest("host: {shm: 2GB}\n")
    node.shm = int(from_fix(node.judge("check").exits(94, "shm-low"), "shm-low", r"--shm-size=(\d+)m")) << 20
    node.judge("check").exits(0)


def test_the_memory_limit(node):
    node.manifest("host: {memory: 1.1GB}\n")
    node.write("/sys/fs/cgroup/memory.max", f"{512 << 20}\n")
    limit = from_fix(node.judge("check").exits(94, "host-memory-low"), "host-memory-low", r"--memory=(\d+)m")
    node.write("/sys/fs/cgroup/memory.max", f"{int(limit) << 20}\n")
    node.judge("check").exits(0)


def test_running_without_a_gpu(image):
    image.simulated_stack()
    image.kernel_module()
    result = image.judge("check").exits(90, "gpu-not-granted")
    image.env["CUDAGATE_SET"] = from_fix(result, "gpu-not-granted", r"CUDAGATE_SET='(.+)'")
    image.judge("check").exits(0)


def test_unsetting_the_variable_that_hides_the_gpus(node):
    node.env["CUDA_VISIBLE_DEVICES"] = "4"
    node.judge("check").exits(90, "gpus-hidden").says("Unset it")
    del node.env["CUDA_VISIBLE_DEVICES"]
    node.judge("check").exits(0)


def test_the_compute_capability_of_the_container(node):
    node.path(f"{LIBDIR}/libcuda.so.1").unlink()
    node.judge("check").exits(90, "driver-no-compute").says("compute,utility")
    node.install(SIM / "driver", LIBDIR)
    node.judge("check").exits(0)


def test_a_longer_timeout(node):
    node.fault("cuInit=sleep 2500")
    node.judge("check", "--timeout=2s").exits(104, "deadline-passed").says("raise --timeout")
    node.judge("check", "--timeout=60s").exits(0)
