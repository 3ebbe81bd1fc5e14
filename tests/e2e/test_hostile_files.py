"""Files and directories that hang, shrink or loop while the model reads them, and other ways to mislead it."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

from support.image import BINARY, LIBDIR, SIM, STACK, TRAIN, Result, execute
from support.made_up_python import WHEELS, with_pytorch
from support.processes import children_of, wait_until

# Mounts a FUSE file system that never answers, and runs the rest of its arguments.
WITH_A_HUNG_MOUNT = """
import ctypes, os, subprocess, sys
options = f"fd={os.open('/dev/fuse', os.O_RDWR)},rootmode=40000,user_id=0,group_id=0"
assert ctypes.CDLL(None).mount(b"hung", sys.argv[1].encode(), b"fuse", 0, options.encode()) == 0
sys.exit(subprocess.call(sys.argv[2:]))
"""
PIPE_SIZE = 4096


def from_outside(image, *arguments):
    return [BINARY, "image", "--format=json", "--root", image.root, *arguments]


def test_a_hung_mount_under_opt_costs_only_the_explanation(node):
    node.path("/opt/data").mkdir()
    node.path(f"{STACK}/libnccl.so.2").unlink()
    node.install(SIM / "stack", "/usr/local/lib", only="libnccl")
    hung = ["unshare", "--map-root-user", "--mount", sys.executable, "-c", WITH_A_HUNG_MOUNT, node.path("/opt/data")]

    result = execute([*hung, *from_outside(node, "--verbose", "--timeout=8", "--", TRAIN)])
    result.exits(81, "library-missing").says("/usr/local/lib/libnccl.so.2")
    assert "cut short" in result.stderr


def has_mapped(parent, path):
    return any(str(path) in Path(f"/proc/{child}/maps").read_text() for child in children_of(parent))


def test_a_library_that_is_cut_short_while_it_is_read_proves_nothing(node):
    library = node.path(f"{STACK}/libnccl.so.2")
    node.write(f"{STACK}/libnccl.so.2", library.read_bytes())
    command = list(map(str, from_outside(node, "--verbose", "--set=nccl=2", "--", TRAIN)))

    # A full pipe holds the checker at this line of its trace, with the library mapped and more of it to read.
    before_the_line = execute(command).exits(0).stderr.encode().index(b"cudagate: verbose: workload:")
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
    os.write(writer, b"\n" * (PIPE_SIZE - before_the_line))

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=writer) as gate, open(reader, "rb") as trace:
        os.close(writer)
        wait_until(lambda: has_mapped(gate.pid, library))
        os.truncate(library, 0)
        stderr, stdout = trace.read(), gate.stdout.read()
    Result(gate.returncode, stdout, stderr).exits(110, "not-checked").says("cut short")


def test_links_from_opt_to_itself_and_deep_directories_end(node):
    for number in range(60):
        node.link(f"/opt/self{number}", "/opt")
    deep = "/d" * 400
    node.path(deep).mkdir(parents=True)
    node.path(f"{STACK}/libnccl.so.2").unlink()

    job = ["env", f"LD_LIBRARY_PATH={deep}:{deep}{'/..' * 400}", TRAIN]
    result = execute(from_outside(node, "--verbose", "--", *job)).exits(81, "library-missing")
    assert "cut short" not in result.stderr


def test_a_stub_behind_the_drivers_directory_blames_a_node_with_no_driver(image):
    image.simulated_stack()
    image.library("/usr/local/cuda/stubs/libcuda.so.1")
    image.env["LD_LIBRARY_PATH"] = "/usr/local/cuda/stubs"
    image.judge("check").exits(81, "driver-stub")

    image.env["LD_LIBRARY_PATH"] = f"{LIBDIR}:/usr/local/cuda/stubs"
    assert image.judge("check").code == 90
    image.simulated_driver()
    image.judge("check").exits(0)


def test_an_absent_workload_that_is_ignored_leaves_the_pin(image):
    with_pytorch(image)
    image.path(f"{WHEELS}/libcudnn.so.9").unlink()
    settings = ["--set=workload=/nope", "--set=ignore=workload-absent", "--set=cudnn=9"]
    assert image.judge("image", *settings, job=None).says("would not load libcudnn").code == 82
