"""The commands of the guides, really run. A comment before each block names the scene that it runs in.

The lines under a command must appear in its output, in that order. `...` stands for any text.
"""

import json
import re

import pytest

from support.image import GATE, ROOT, SIM, STACK
from support.python_job import SITE, PythonJob

GUIDES = ("walkthrough.md", "troubleshooting.md")
BLOCK = re.compile(r"^(?:<!-- scene: ([a-z ]+) -->\n)?```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
BLOCKS = [block for guide in GUIDES for block in BLOCK.findall((ROOT / "docs" / guide).read_text())]


def node_list(drivers):
    labels = {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB"}
    nodes = [
        {"metadata": {"name": name, "labels": labels | {"nvidia.com/cuda.driver-version.full": driver}}}
        for name, driver in drivers.items()
    ]
    return json.dumps({"items": nodes})


def build(job):
    image = job.image
    image.install(SIM / "stack")
    image.install(SIM / "cudnn-9")
    image.link("/opt/venv/bin/cudagate", GATE)
    image.write("/app/nodes.json", node_list({"gpu-1": "550.54.15", "gpu-2": "550.54.15", "gpu-old": "470.182.03"}))

    job.script("import torch\nprint('step 0')")
    job.package("torch", version="2.5.1")
    image.write(f"{SITE}/torch/version.py", "__version__ = '2.5.1'\ncuda = '12.4'\n")
    needs = [f"{STACK}/{name}" for name in ("libcudart.so.12", "libcudnn.so.9", "libnccl.so.2")]
    image.library(f"{SITE}/torch/lib/libtorch_global_deps.so", "int x;", *needs, rpath=STACK)
    image.library(f"{SITE}/torch/_C.cpython-311.so", "int x;", *needs, rpath=STACK)


def healthy_node(job):
    build(job)
    job.image.simulated_driver(2, directory="/opt/driver")
    job.image.env |= {"LD_LIBRARY_PATH": "/opt/driver", "NODE_NAME": "gpu-17"}


def sick_node(job):
    healthy_node(job)
    job.image.fault("remap_failed@1=1")


def wrong_pin(job):
    healthy_node(job)
    job.image.manifest("cudnn: 9.0\n")


def broken_import(job):
    """The fault is in a library that a package makes as it is imported, so no file shows it."""
    healthy_node(job)
    job.package("kernels", "raise ImportError('/tmp/cache/3442.so: undefined symbol: cudnnGetVersion')")
    job.script("import torch, kernels")


SCENES = {
    scene.__name__.replace("_", " "): scene for scene in (build, healthy_node, sick_node, wrong_pin, broken_import)
}


def run(image, command):
    return image.run("sh", "-c", f"cd /app; exec 2>&1; {command}")


def pattern_of(line):
    pattern = ".*".join(map(re.escape, re.split(r" ?\.\.\. ?", line)))
    return re.sub(r"in\\ \d+\\\.\d+\\ s", "in [0-9.]+ s", pattern)


def run_console_block(image, text):
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
        output = run(image, command).stdout
        lines = iter(output.splitlines())
        for expected in shown.splitlines():
            assert any(re.fullmatch(pattern_of(expected), line) for line in lines), (command, expected, output)


def run_dockerfile_block(job, text):
    steps = dict(line.split(" ", 1) for line in text.splitlines())
    run(job.image, steps["RUN"]).exits(0)

    healthy_node(job)
    command = json.loads(steps["ENTRYPOINT"]) + json.loads(steps["CMD"])
    run(job.image, " ".join(command)).exits(0).says("cuda passed", "step 0")


@pytest.mark.parametrize(("scene", "language", "text"), BLOCKS, ids=[text.split("\n")[0][:50] for *_, text in BLOCKS])
def test_a_block_does_what_it_shows(image, scene, language, text):
    job = PythonJob(image)
    SCENES[scene](job)

    if language == "dockerfile":
        run_dockerfile_block(job, text)
    else:
        run_console_block(image, text)
