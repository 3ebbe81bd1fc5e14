"""`make gpu-check` on simulated GPUs, so that a turn on real hardware is not lost to a slip in the script."""

import shutil
from pathlib import Path

from .image import BUILD, ROOT, SIM, STACK, TRAIN, bubblewrap, execute


def minimal_programs(folder):
    """A folder for PATH, with all that the script may use: sh, coreutils, grep and sed."""
    coreutils = execute(["dpkg-query", "--listfiles", "coreutils"]).stdout.split()
    names = [Path(file).name for file in coreutils if Path(file).parent.name == "bin"]

    folder.mkdir()
    for name in {*names, "sh", "grep", "sed"}:
        (folder / name).symlink_to(shutil.which(name, path="/usr/bin:/bin"))
    return folder


def gpu_check(node, **variables):
    """Runs the script on the node's stack. Returns its result and the folder that it filled."""
    out = node.path("/tmp/out")
    programs = minimal_programs(node.path("/programs"))
    (programs / "nvidia-smi").write_text('#!/bin/sh\necho "simulated nvidia-smi $*"\n')
    (programs / "nvidia-smi").chmod(0o755)

    command = [bubblewrap(), "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-net", "--die-with-parent"]
    command += ["--bind", node.path("/tmp"), node.path("/tmp"), *node.mounts]
    environment = node.env | variables
    environment |= {
        "PATH": str(programs),
        "OUT": str(out),
        "TMPDIR": str(node.path("/tmp")),
        "LD_LIBRARY_PATH": f"{SIM}/driver:{node.path(STACK)}",
    }

    script = [ROOT / "tests/gpu/check", BUILD / "cudagate", node.path(TRAIN)]
    result = execute([*command, *script], env=environment, timeout=300)
    assert result.stderr == "", result
    return result, out


def failures(result):
    return [line.removeprefix("FAILED  ") for line in result.stdout.splitlines() if line.startswith("FAILED")]
