"""Times `--archive` on an image of the full vLLM environment. It needs about 30 GB of room in the cache."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from support.archives import OCI, Layout, Saved, written
from support.image import BINARY, LIBDIR, execute
from support.packages import CACHE, environment

ENVIRONMENT = environment("vllm", "vllm==0.35.0")
SYSTEM = ["/lib", "/lib64", "/etc/ld.so.cache", "/usr/lib64", LIBDIR, "/usr/bin/python3", "/usr/bin/python3.11"]
JOB = [f"{ENVIRONMENT}/bin/python", "-c", "import torch"]
COMPRESSORS = {"gzip": ["gzip", "-1"], "zstd": ["zstd", "-q", "-T0"]}


def layout_of(layer, folder, kind):
    """An OCI layout around the file LAYER. Its digest is made up, since cudagate does not verify one."""
    layout = Layout()
    descriptor = {"mediaType": f"{OCI}.{kind}", "digest": f"sha256:{'0' * 64}", "size": layer.stat().st_size}
    config = layout.blob("config.v1+json", Saved([b""], {"Cmd": JOB}).config)
    manifest = json.dumps({"schemaVersion": 2, "config": config, "layers": [descriptor]}).encode()

    written(layout.finish(layout.blob("manifest.v1+json", manifest)), folder)
    os.link(layer, folder / "blobs/sha256" / ("0" * 64))
    return folder


def timed(command, path):
    os.sync()
    with open(path, "wb") as output:
        start = time.perf_counter()
        subprocess.run(command, stdout=output, check=True)
        return time.perf_counter() - start


def judge(layout):
    """The seconds, and the MiB of memory and of writes."""
    start = time.perf_counter()
    command = ["/usr/bin/time", "-f%M %O", BINARY, "image", "--archive", layout, "--target", "driver=595,gpu=H100"]
    result = execute(command, timeout=1800)
    seconds = time.perf_counter() - start

    assert result.code == 0 and "PyTorch" in result.stdout, result
    kibibytes, blocks = map(int, result.stderr.split()[-2:])
    return seconds, f"{kibibytes >> 10} MiB of memory, {blocks >> 11} MiB written"


def main(folder):
    plain = folder / "layer.tar"
    subprocess.run(["tar", "--absolute-names", "-cf", plain, *SYSTEM, "/usr/lib/python3.11", ENVIRONMENT], check=True)

    layout = layout_of(plain, folder / "plain", "layer.v1.tar")
    seconds, costs = sorted(judge(layout) for _ in range(5))[2]
    print(f"plain, {plain.stat().st_size / 1e9:.1f} GB: {seconds:.2f} s, {costs}", flush=True)

    for name, compress in COMPRESSORS.items():
        layer = folder / "layer"
        with open(layer, "wb") as output:
            subprocess.run([*compress, "-c", plain], stdout=output, check=True)

        layout = layout_of(layer, folder / name, f"layer.v1.tar+{name}")
        to_nowhere = timed([name, "-dc", layer], os.devnull)
        to_a_file = timed([name, "-dc", layer], folder / "unpacked")
        (folder / "unpacked").unlink()

        os.sync()
        ours, costs = judge(layout)
        print(f"{name}: {ours:.1f} s, {costs}")
        print(f"  against {name} -d to a file, {to_a_file:.1f} s: {ours / to_a_file:.2f}")
        print(f"  against {name} -d to nowhere, {to_nowhere:.1f} s: {ours / to_nowhere:.2f}", flush=True)

        layer.unlink()
        shutil.rmtree(layout)


with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
    main(Path(scratch))
