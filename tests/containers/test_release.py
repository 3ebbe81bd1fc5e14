"""The release: reproducible, installable, and working on aarch64."""

import os
import shutil
from pathlib import Path

import pytest

from support.image import BUILD, ROOT, STACK, TRAIN, Image, execute
from support.packages import SYSTEM_PYTHON, file_of, uv

ARM_LIBC = Path("/usr/aarch64-linux-gnu/lib")
# The start of an aarch64 ELF header, and which of its bits must match.
ARM_MAGIC = r"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00"
ARM_MASK = r"\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff"


def make(folder, *arguments):
    plain = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "BUILD", "WERROR")}
    return execute(
        ["make", "-s", "-j2", "-C", folder, *arguments], env=plain | {"SOURCE_DATE_EPOCH": "1"}, timeout=900
    ).exits(0)


def copy_of_the_source(folder):
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns("build", ".git"))
    shutil.copytree(BUILD / "arm64", folder / "build/arm64", symlinks=True)
    return folder


def works(binary, scratch):
    image = Image(scratch / f"root-{len(os.listdir(scratch))}")
    image.add(binary, "/gate/cudagate")
    image.simulated_stack()
    image.simulated_driver(2)
    assert image.judge("check").exits(0).status("smoke-nccl") == "passed"


def test_two_builds_are_identical_and_work_away_from_the_source(scratch):
    first, second = copy_of_the_source(scratch / "first"), copy_of_the_source(scratch / "elsewhere/second")
    make(first, "install", f"DESTDIR={scratch}/staged", "PREFIX=/opt/gate")
    assert make(first, "dist").stdout == make(second, "dist").stdout
    dist = shutil.move(first / "build/dist", scratch)
    shutil.rmtree(first)
    shutil.rmtree(second)
    assert execute(["sha256sum", "-c", "SHA256SUMS"], cwd=dist).exits(0).stdout.count("OK") == 4

    execute(["tar", "-C", scratch, "-xf", *Path(dist).glob("*x86_64.tar.gz")]).exits(0)
    execute(["dpkg-deb", "-x", *Path(dist).glob("*amd64.deb"), scratch / "deb"]).exits(0)
    for prefix in (scratch / "staged/opt/gate", *scratch.glob("cudagate-*-x86_64"), scratch / "deb/usr"):
        works(prefix / "bin/cudagate", scratch)
        assert list(prefix.glob("share/man/man1/cudagate.1*")) and (prefix / "share/doc/cudagate/NOTICE").exists()


def test_the_deb_installs(podman):
    execute(["scripts/dist", BUILD], cwd=ROOT).exits(0)
    script = "dpkg -i /dist/*_$(dpkg --print-architecture).deb && cudagate --version"
    result = podman(
        "run", "--rm", "--pull=never", "--network=none", f"--volume={BUILD}/dist:/dist:ro", "base", "sh", "-c", script
    )
    result.exits(0).says("cudagate 1.")


@pytest.fixture
def arm_image(scratch):
    """Real aarch64 CUDA and NCCL wheels, and the simulated driver built for aarch64."""
    image = Image(scratch / "root", empty=True)
    image.add(BUILD / "aarch64/cudagate", "/gate/cudagate")
    image.install(ARM_LIBC, "/lib/aarch64-linux-gnu")
    image.add(ARM_LIBC / "ld-linux-aarch64.so.1", "/lib/ld-linux-aarch64.so.1")
    wheels = ["nvidia-cuda-runtime-cu12==12.8.90", "nvidia-nccl-cu12==2.27.5"]
    uv(
        "pip",
        "install",
        "-p",
        SYSTEM_PYTHON,
        "--python-platform=aarch64-manylinux_2_28",
        "--target",
        scratch / "wheels",
        *wheels,
    )
    shutil.copytree(scratch / "wheels", image.path("/site"))
    image.link(STACK, "/site/nvidia")
    libraries = [*image.path("/site").rglob("libcudart.so.12"), *image.path("/site").rglob("libnccl.so.2")]
    gcc = ["aarch64-linux-gnu-gcc", "-D_GNU_SOURCE", "-Wl,--no-as-needed,--allow-shlib-undefined"]
    rpath = f"-Wl,-rpath,{STACK}/nccl/lib:/site/nvidia/cuda_runtime/lib"
    execute(
        [*gcc, "-xc", "-", "-xnone", *libraries, rpath, "-o", image.path(TRAIN)], stdin=b"int main() { return 7; }"
    ).exits(0)
    sources = [ROOT / f"tests/sim/{name}.c" for name in ("driver", "ptx", "common")]
    driver = [
        "-shared",
        "-fPIC",
        f"-I{file_of('toolkit-13.0', 'cuda.h').parent}",
        "-o",
        image.path("/lib/libcuda.so.1"),
    ]
    execute([*gcc, *sources, *driver, "-lm"]).exits(0)
    return image


def test_an_aarch64_image_is_judged_from_outside(arm_image):
    def judge(target):
        options = [
            "--format=json",
            "--root",
            arm_image.root,
            "--set=nccl=2.27",
            "--set=cuda=12.8",
            f"--target={target}",
        ]
        return execute([BUILD / "cudagate", "image", *options, "--", TRAIN])

    assert judge("driver=570.124.06,gpu=GH200").exits(0).library("nccl")["version"] == "2.27.5"
    judge("driver=470.82.01,gpu=K80").exits(91, "driver-too-old", "no-device-code")


def test_the_aarch64_binary_gates_a_job_under_qemu(arm_image):
    rule = f":arm:M::{ARM_MAGIC}:{ARM_MASK}:/usr/bin/qemu-aarch64-static:F"
    script = 'mount -t binfmt_misc none "$1/sys" && printf %s "$2" >"$1/sys/register" && mount --rbind /proc "$1/proc"'
    script += f' && exec chroot "$1" /gate/cudagate --set smoke.cuda=true -- {TRAIN}'
    result = execute(["unshare", "-Urm", "sh", "-c", script, "sh", arm_image.root, rule])
    result.exits(7).says("NCCL 2.27.5", "cuda passed")
