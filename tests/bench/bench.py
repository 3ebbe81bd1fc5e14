"""Times each pair side by side, warm, and prints the ratios. docs/performance.md holds the figures."""

import os
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from support.image import BINARY, SIM, STACK, TRAIN, Image, execute
from support.made_up_python import SITE, VENV, with_pytorch
from support.packages import CACHE, environment, file_of, package

PYTHON = package("torch-2.6") / "bin/python"
LIBTORCH = file_of("torch-2.6", "libtorch_cuda.so")
VLLM = environment("vllm", "vllm==0.35.0") / "bin"
IMAGE = [BINARY, "image", "--target", "driver=595.45.04,gpu=H100"]
TORCH_JOB = [PYTHON, "-c", "import torch"]
VISION_JOB = [PYTHON, "-c", "import torch, torchvision"]

# Milliseconds. NVML starts beside cuInit, so it is not in the chain.
LATENCIES = {"cuInit": 1000, "cuDevicePrimaryCtxRetain": 500, "cuModuleLoadData": 200, "cudnnCreate": 500}
LATENCIES |= {"cublasCreate_v2": 300, "ncclCommInitRank": 1000, "collective": 100, "nvmlInit_v2": 800}
CHAIN = (sum(LATENCIES.values()) + 2 * LATENCIES["collective"] - LATENCIES["nvmlInit_v2"]) / 1000


@dataclass
class Cost:
    seconds: float
    memory: int
    disk: int


def run_once(command, statuses=(0,)):
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    words = list(map(str, command))
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(words[0], words, os.environ, file_actions=quiet), 0)
    assert os.waitstatus_to_exitcode(status) in statuses, command
    return Cost(time.perf_counter() - start, usage.ru_maxrss << 10, usage.ru_inblock * 512)


def peak_memory(command):
    """Through GNU time, since a child of this Python would start from Python's own peak."""
    return int(execute(["/usr/bin/time", "-f%M", *command]).stderr.split()[-1]) << 10


def side_by_side(rounds, *commands, statuses=(0,)):
    """The median of each, taken in turns after one run that warms the cache."""
    costs = [[run_once(command, statuses) for command in commands] for _ in range(rounds + 1)][1:]
    return [sorted(column, key=lambda cost: cost.seconds)[rounds // 2] for column in zip(*costs, strict=True)]


def show(title, ours, theirs):
    times = f"{ours.seconds * 1000:.1f} ms against {theirs.seconds * 1000:.1f} ms"
    print(f"{title:42} {times:34} 1/{theirs.seconds / ours.seconds:.1f}")


def against_imports(title, job, imports):
    """The gate runs more often than the imports, since a short time varies more."""
    gate = [*IMAGE, "--", *job]
    [theirs] = side_by_side(5, imports)
    [ours] = side_by_side(51, gate)
    show(title, ours, theirs)
    print(f"{'  memory':42} {peak_memory(gate) >> 20} MiB against {theirs.memory >> 20} MiB")


def against_python():
    against_imports("image, on PyTorch and torchvision", VISION_JOB, VISION_JOB)
    against_imports("image, on PyTorch", TORCH_JOB, TORCH_JOB)
    server = [VLLM / "python", "-c", "import vllm.entrypoints.openai.api_server"]
    against_imports("image, on vllm serve", [VLLM / "vllm", "serve", "model"], server)

    ours, theirs = side_by_side(5, [*IMAGE, "--rehearse", "--", *VISION_JOB], VISION_JOB)
    times = f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s"
    print(f"{'--rehearse, against the imports':42} {times:34} {ours.seconds / theirs.seconds:.2f}")


def against_other_tools():
    ours, ldd = side_by_side(31, [*IMAGE, "--", *TORCH_JOB], ["ldd", "-r", LIBTORCH])
    times = f"{ours.seconds * 1000:.1f} ms against {ldd.seconds * 1000:.1f} ms"
    print(f"{'image, against ldd -r':42} {times:34} {ours.seconds / ldd.seconds:.2f}")

    core = min(os.sched_getaffinity(0))
    cores = [",".join(map(str, os.sched_getaffinity(0))), core]
    both, one = side_by_side(51, *(["taskset", "-c", allowed, *IMAGE, "--", *TORCH_JOB] for allowed in cores))
    show("image, against itself on one core", both, one)

    seconds = [device_code_seconds() for _ in range(7)]
    [cuobjdump] = side_by_side(1, [file_of("cuobjdump", "cuobjdump"), "-lelf", "-lptx", LIBTORCH])
    show("architectures, against cuobjdump", Cost(statistics.median(seconds), 0, 0), cuobjdump)

    show(
        "--mode off, against bash",
        *side_by_side(501, [BINARY, "--mode=off", "--", "/bin/true"], ["bash", "-c", 'exec "$@"', "-", "/bin/true"]),
    )


def device_code_seconds():
    """As the report gives it: libtorch_cuda.so, and all the other libraries that the verdict needs too."""
    report = execute([*IMAGE, "--format=junit", "--", *TORCH_JOB]).stdout
    return float(report.split('name="device-code" time="')[1].split('"')[0])


def with_a_cold_cache():
    files = execute([BINARY, "inspect", "--format=json", "--", *TORCH_JOB]).report["workloads"][0]["files"]
    os.sync()
    for file in files:
        with open(file, "rb") as stream:
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    cost, total = run_once([*IMAGE, "--", *TORCH_JOB]), sum(map(os.path.getsize, files))
    read = f"{cost.disk / 1e6:.1f} MB of {total / 1e6:.0f} MB"
    print(f"{'image, cold: read':42} {read:34} {cost.disk / total:.2%}, in {cost.seconds:.2f} s")


def on_simulated_gpus(folder):
    image = Image(folder / "node")
    image.simulated_stack()
    image.simulated_driver(8)
    image.fault(";".join(f"{call}=sleep {milliseconds}" for call, milliseconds in LATENCIES.items()))
    seconds = statistics.median(image.judge("check").exits(0).report["seconds"] for _ in range(3))
    times = f"{seconds:.2f} s against a chain of {CHAIN:.2f} s"
    print(f"{'whole gate, 8 simulated GPUs':42} {times:34} {seconds / CHAIN:.3f}")


def scaled_image(folder, scale):
    """100 packages, 100 libraries and 20 search path entries for each unit of SCALE."""
    image = Image(folder / f"scale-{scale}")
    site, folders = "/usr/lib/python3.11/site-packages", [f"/opt/{n}" for n in range(20 * scale)]
    libraries = [f"{folders[n % len(folders)]}/lib{n}.so" for n in range(100 * scale)]
    for n, library in enumerate(libraries):
        image.write(f"{site}/package{n}-1.0.dist-info/RECORD", "")
        image.library(library, f"int call{n}(void) {{ return 0; }}")
    image.install(SIM / "stack", "/usr/lib")
    image.program(*libraries, "/usr/lib/libcudart.so.12", calls=[f"call{n}" for n in range(len(libraries))])
    image.program(inside="/usr/bin/python3.11")
    image.manifest(f"python: python3.11\nworkload: [{TRAIN}]\n")
    return image, ["env", f"LD_LIBRARY_PATH={':'.join(folders)}", TRAIN]


def at_ten_times_the_size(folder):
    images = [scaled_image(folder, scale) for scale in (1, 10)]
    turns = [[image.judge("image", job=job).exits(0).report["seconds"] for image, job in images] for _ in range(51)]
    small, large = (
        Cost(statistics.median(seconds), peak_memory([BINARY, "image", "--root", image.root, "--", *job]), 0)
        for (image, job), seconds in zip(images, zip(*turns, strict=True), strict=True)
    )
    times = f"{large.seconds * 1000:.1f} ms against {small.seconds * 1000:.1f} ms"
    print(f"{'ten times the size':42} {times:34} {large.seconds / small.seconds:.1f} times")
    print(f"{'  memory':42} {large.memory >> 10} KiB against {small.memory >> 10} KiB")


def deep_directories(image, scale):
    deep = "/d" * 100 * scale
    folder = os.open(image.root, os.O_DIRECTORY)
    for _ in range(100 * scale):
        os.mkdir("d", dir_fd=folder)
        folder, parent = os.open("d", os.O_DIRECTORY, dir_fd=folder), folder
        os.close(parent)
    os.close(folder)
    return ["env", f"LD_LIBRARY_PATH={deep}", TRAIN]


def links_to_opt(image, scale):
    for number in range(6 * scale):
        image.link(f"/opt/self{number}", "/opt")
    image.path(f"{STACK}/libnccl.so.2").unlink()
    return [TRAIN]


def long_sys_path(image, scale):
    with_pytorch(image)
    folders = [f"/code/{number}" for number in range(300 * scale)]
    for folder in folders:
        image.write(f"{folder}/module.py", "")
    image.write(f"{SITE}/many.pth", "\n".join(folders))
    return [f"{VENV}/bin/python", "-c", "import torch"]


def growth_under_root(folder, title, prepare):
    commands = []
    for scale in (1, 10):
        image = Image(folder / f"{prepare.__name__}-{scale}")
        image.simulated_stack()
        commands.append([BINARY, "image", "--root", image.root, "--", *prepare(image, scale)])

    small, large = side_by_side(11, *commands, statuses=(0, 81))
    times = f"{large.seconds * 1000:.1f} ms against {small.seconds * 1000:.1f} ms"
    memory = " against ".join(f"{peak_memory(command) >> 10} KiB" for command in reversed(commands))
    print(f"{title:42} {times:34} {large.seconds / small.seconds:.1f} times; {memory}")


def on_made_up_images():
    scratch = Path(tempfile.mkdtemp(dir=CACHE))
    try:
        on_simulated_gpus(scratch)
        at_ten_times_the_size(scratch)
        growth_under_root(scratch, "--root, 1,000 directories deep, not 100", deep_directories)
        growth_under_root(scratch, "--root, 60 links to /opt, not 6", links_to_opt)
        growth_under_root(scratch, "--root, 3,000 sys.path entries, not 300", long_sys_path)
    finally:
        execute(["rm", "-rf", scratch])  # Python's own removal recurses, and these are too deep for it.


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Otherwise every import would compile PyTorch anew.
    against_python()
    against_other_tools()
    with_a_cold_cache()
    on_made_up_images()
