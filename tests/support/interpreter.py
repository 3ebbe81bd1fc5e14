"""A real Python environment inside an image, and what its interpreter really maps."""

import os
import re
from pathlib import Path

from .image import LIBDIR
from .packages import CACHE, package

PRINT_MAPS = "\nprint(*{line.split()[-1] for line in open('/proc/self/maps') if '/' in line}, sep='\\n')"
NVIDIA = re.compile(
    r"/lib(cudart|cudnn|nccl|cublas|nvrtc|nvJitLink|cufft|curand|cusolver|cusparse|cupti|cufile|nvToolsExt)"
)

# cuDNN opens its parts at the job's first calls, and a version check is such a call that needs no GPU.
CUDNN_9_PARTS = """
import ctypes
cudnn = ctypes.CDLL("libcudnn.so.9")
assert not any(getattr(cudnn, f"cudnn{part}VersionCheck")() for part in ("Graph", "Ops", "Cnn", "Adv"))
"""


class Environment:
    def __init__(self, image, name):
        """The machine's Python and system libraries, without its loader cache or any CUDA of its own."""
        self.image, self.folder = image, package(name)
        self.site = next(self.folder.glob("lib/python3*/site-packages"))
        self.python = f"{self.folder}/bin/python"
        for folder in ("/usr/bin", "/usr/include", LIBDIR, f"/usr/lib/{self.site.parent.name}", CACHE / "packages"):
            image.mounts += ["--ro-bind", folder, folder]
        image.env |= {"PATH": f"{self.folder}/bin:/usr/bin", "HOME": "/tmp"}

    def hide(self, relative):
        self.image.mounts += ["--tmpfs", self.site / relative]

    def move(self, relative, inside):
        self.hide(relative)
        self.image.mounts += ["--ro-bind", self.site / relative, inside]

    def judge(self, *options):
        return self.image.judge("image", *options, job=["python", "train.py"])

    def really_fails(self, text, code):
        self.image.really_fails(text, self.python, "-c", code)

    def mapped(self, code):
        result = self.image.run(self.python, "-c", code + PRINT_MAPS, timeout=300)
        assert result.code == 0, result
        return {line for line in result.stdout.splitlines() if line.startswith("/")}

    def predicted(self):
        files = self.image.judge("inspect", job=["python"]).report["workloads"][0]["files"]
        return {os.path.realpath(file) for file in files}

    def assert_prediction(self, code, later=("engines", "heuristic")):
        """Every predicted file is mapped, bar those that load LATER, on a GPU; and no other of NVIDIA's is."""
        mapped, predicted = self.mapped(code), self.predicted()
        assert {file for file in predicted - mapped if not any(word in Path(file).name for word in later)} == set()
        assert set(filter(NVIDIA.search, mapped - predicted)) == set()
        assert any(map(NVIDIA.search, mapped))
