"""Real PyTorch releases, one for each set of preload rules."""

import pytest

from support.interpreter import CUDNN_9_PARTS, Environment
from support.packages import file_of

# What the first convolution and backward pass do in 2.0.1 to 2.3: PyTorch opens cnn_infer from its own RPATH.
CUDNN_8_PARTS = """
import ctypes, os
cudnn = ctypes.CDLL("libcudnn.so.8")
cudnn.cudnnOpsInferVersionCheck()
ctypes.CDLL(os.path.dirname(torch.__file__) + "/../nvidia/cudnn/lib/libcudnn_cnn_infer.so.8", os.RTLD_LAZY)
for part in ("CnnInfer", "OpsTrain", "CnnTrain", "AdvInfer", "AdvTrain"):
    getattr(cudnn, f"cudnn{part}VersionCheck")()
"""
RELEASES = {"1.13": "", "2.2": CUDNN_8_PARTS, "2.6": CUDNN_9_PARTS, "2.16": CUDNN_9_PARTS}


def cudnn_folder(version):
    return str(file_of(f"cudnn-{version}", "libcudnn.so.*").parent)


def assert_prediction(environment, release):
    later = ["libcudnn_", "libz."] if release == "1.13" else ["engines", "heuristic"]
    environment.assert_prediction("import torch" + RELEASES[release], later)


@pytest.mark.parametrize("release", RELEASES)
def test_a_default_install_passes_and_loads_as_predicted(image, release):
    environment = Environment(image, f"torch-{release}")
    assert environment.judge().exits(0).report["workloads"][0]["version"].startswith(release)
    assert_prediction(environment, release)
    image.manifest(image.gate("init").exits(0).stdout)
    assert environment.judge().exits(0).status("versions") == "passed"


@pytest.mark.parametrize("release", ["1.13", "2.6", "2.16"])
def test_wheels_in_another_directory_of_sys_path(image, release):
    """RPATH no longer leads to them, so PyTorch's own fallback must."""
    environment = Environment(image, f"torch-{release}")
    environment.move("nvidia", "/elsewhere/nvidia")
    environment.really_fails("Error", "import torch")
    environment.judge().exits(81, "library-missing")
    image.env["PYTHONPATH"] = "/elsewhere"
    environment.judge().exits(0, "wheel-files-missing")
    assert_prediction(environment, release)


def test_another_cudnn_8_9_on_the_search_path(image):
    environment = Environment(image, "torch-2.2")
    image.env["LD_LIBRARY_PATH"] = cudnn_folder("8.9.5")
    environment.really_fails("Could not load library libcudnn_cnn_train.so.8", "import torch" + CUDNN_8_PARTS)
    result = (
        environment.judge().exits(81, "cudnn-mixed").says(cudnn_folder("8.9.5"), f"{environment.site}/nvidia/cudnn/lib")
    )
    first_half = "import torch" + CUDNN_8_PARTS.split("for part")[0]
    environment.assert_prediction(first_half, later=["_train", "_adv"])
    image.apply_fix(result.finding("cudnn-mixed"))
    environment.judge().exits(0)
    assert_prediction(environment, "2.2")


def test_an_older_cudnn_9_on_the_search_path(image):
    environment = Environment(image, "torch-2.6")
    image.env["LD_LIBRARY_PATH"] = cudnn_folder("9.0.0")
    environment.really_fails("cuDNN version incompatibility", "import torch; torch.backends.cudnn.version()")
    assert_prediction(environment, "2.6")
    image.apply_fix(environment.judge().exits(81, "cudnn-too-old").says("9.0.0", "9.1.0").finding("cudnn-too-old"))
    environment.mapped("import torch; torch.backends.cudnn.version()")


def test_a_newer_cudnn_and_a_system_copy_that_loses_are_no_fault(image):
    environment = Environment(image, "torch-2.6")
    image.install("cudnn-9.29.0", "/usr/lib")
    assert environment.judge().exits(0).library("cudnn")["version"] == "9.1.0"
    image.env["LD_LIBRARY_PATH"] = cudnn_folder("9.29.0")
    assert environment.judge().exits(0).library("cudnn")["version"] == "9.29.0"
    assert_prediction(environment, "2.6")


def test_real_extensions(image):
    environment = Environment(image, "torch-2.6")
    assert [work["name"] for work in environment.judge().exits(0).report["workloads"]] == [
        "torch",
        "torchvision",
        "torchaudio",
        "xformers",
        "bitsandbytes",
    ]
    older = Environment(image, "torch-2.2")
    image.mounts += ["--ro-bind", environment.site / "xformers", "/extra/xformers"]
    image.env["PYTHONPATH"] = "/extra"
    older.really_fails("undefined symbol", "import torch, ctypes; ctypes.CDLL('/extra/xformers/_C.so')")
    older.judge().exits(0, "symbol-undefined")
    older.judge("--set", "workload=xformers").exits(81, "symbol-undefined").says("torch 2.2.2")


def test_which_gpus_a_release_serves(image):
    environment = Environment(image, "torch-2.6")
    for gpu in ("V100", "RTX 4090", "H100"):
        environment.judge("--target", f"driver=550.54.15,gpu={gpu}").exits(0)
    environment.judge("--target", "driver=580.65.06,gpu=RTX 5090").exits(92, "no-device-code")


def test_a_statically_linked_nccl_cannot_be_tested(image):
    environment = Environment(image, "torch-1.13")
    image.simulated_driver(2, directory="/usr/lib")
    image.link("/usr/lib/libcuda.so", "libcuda.so.1")
    image.manifest("nccl: 2.14\nsmoke: {cudnn: false, cublas: false}\n")
    image.judge("check", job=[environment.python]).exits(0, "not-checked").says("linked statically")
