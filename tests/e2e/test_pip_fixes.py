"""Which pip command each kind of fault gets. tests/frameworks applies such commands to the real packages."""

import pytest

from support.made_up_python import SITE, UNDEFINED, WHEELS, judge, module_that_lacks, with_pytorch
from support.made_up_wheels import package, pip_commands, record

NCCL, CUDNN = "nvidia/all/lib/libnccl.so.2", "nvidia/all/lib/libcudnn.so.9"


def pytorch_wants_a_newer_nccl(image):
    source = "extern int ncclCommRegister; int *uses = &ncclCommRegister;"
    needs = [f"{WHEELS}/libcudnn.so.9", f"{WHEELS}/libnccl.so.2", f"{SITE}/torch/lib/libtorch_cpu.so"]
    image.library(f"{SITE}/torch/lib/libtorch_python.so", source, *needs, rpath=f"$ORIGIN:{WHEELS}")


@pytest.fixture
def venv(image):
    with_pytorch(image)
    package(image, "torch", "2.5.1", requires=["nvidia-cudnn-cu12==9.1.0.70", "nvidia-nccl-cu12==2.21.5"])
    return image


@pytest.mark.parametrize(
    ("name", "module", "version", "requires", "commands"),
    [
        ("torchvision", "_C.so", "0.21.0", ["torch==2.6.0"], ["install torch==2.5.1 torchvision==0.20.1"]),
        ("torchvision", "_C.so", "0.20.1", ["torch==2.5.1"], []),
        ("xformers", "_C.so", "0.0.30", ["torch==2.7.0"], ["install torch==2.5.1 xformers"]),
        ("torchaudio", "lib/libtorchaudio.so", "2.9.0", [], ["install torch==2.5.1 torchaudio==2.5.1"]),
        ("torchaudio", "lib/libtorchaudio.so", "2.5.1", [], []),
    ],
)
def test_an_extension_for_another_pytorch(venv, name, module, version, requires, commands):
    package(venv, name, version, requires)
    venv.library(f"{SITE}/{name}/{module}", UNDEFINED)

    assert pip_commands(judge(venv, f"import {name}"), "symbol-undefined") == commands


def test_an_extension_for_another_cuda(venv):
    package(venv, "torchvision", "0.24.0", ["torch==2.9.0"])
    module_that_lacks(venv, "torchvision/_C.so", "libcudart.so.13")

    result = judge(venv, "import torchvision").says("torchvision 0.24.0 requires torch==2.9.0")
    assert pip_commands(result, "library-missing") == ["install torch==2.5.1 torchvision==0.20.1"]


def test_a_wheel_of_nvidias_that_is_older_than_the_pin(venv):
    record(venv, "nvidia_nccl_cu12", "2.18.1", NCCL)
    pytorch_wants_a_newer_nccl(venv)

    result = judge(venv, "import torch").exits(81, "symbol-undefined").says("2.18.1 is installed")
    assert pip_commands(result, "symbol-undefined") == ["install nvidia-nccl-cu12==2.21.5"]


def test_the_pin_of_an_extra_counts_since_pip_keeps_no_record_of_extras(venv):
    package(venv, "torch", "2.5.1", requires=["nvidia-nccl-cu12==2.21.5; extra == 'cuda'"])
    record(venv, "nvidia_nccl_cu12", "2.18.1", NCCL)
    pytorch_wants_a_newer_nccl(venv)

    assert pip_commands(judge(venv, "import torch"), "symbol-undefined") == ["install nvidia-nccl-cu12==2.21.5"]


@pytest.mark.parametrize(
    ("library", "wheel"), [("libcudnn.so.8", "'nvidia-cudnn-cu12==8.*'"), ("libcufft.so.11", "nvidia-cufft-cu12")]
)
def test_only_cudnns_wheel_is_named_with_a_major(venv, library, wheel):
    package(venv, "own")
    module_that_lacks(venv, "own/_C.so", library)

    assert judge(venv, "import own", "workload=own").finding("library-missing")["fix"].endswith(f"it is {wheel}")


def test_lost_files_are_evidence_of_the_failure_that_they_cause(venv):
    record(venv, "nvidia_nccl_cu12", "2.21.5", NCCL)
    venv.path(f"{SITE}/{NCCL}").unlink()

    result = judge(venv, "import torch").exits(81, "library-missing").says("its libnccl.so.2 is gone")
    assert pip_commands(result, "library-missing") == ["install --force-reinstall --no-deps nvidia-nccl-cu12==2.21.5"]


def test_many_wheels_that_lost_files_are_mended_together(venv):
    names = ["cufft", "curand", "cusolver", "cusparse", "nvjitlink"]
    for name in names:
        record(venv, f"nvidia_{name}_cu12", "1.0", f"nvidia/{name}/lib/lib{name}.so.1")

    result = judge(venv, "import torch").exits(0, "wheel-files-missing").says("nvidia-cusparse-cu12", "and 1 more")
    [command] = pip_commands(result, "wheel-files-missing")
    assert all(f"nvidia-{name}-cu12==1.0" in command for name in names)


@pytest.mark.parametrize("other", ["nvidia_cudnn_cu11", "nvidia_cudnn_cu13"])
def test_of_two_wheels_with_one_file_the_frameworks_is_kept(venv, other):
    record(venv, "nvidia_cudnn_cu12", "9.1.0.70", CUDNN)
    record(venv, other, "9.13.0.50", CUDNN)

    uninstall, install = pip_commands(judge(venv, "import torch").exits(0, "wheel-overlap"), "wheel-overlap")
    assert other.replace("_", "-") in uninstall and install.endswith("nvidia-cudnn-cu12==9.1.0.70")


def test_two_wheels_with_one_file_are_evidence_of_the_failure_that_they_cause(venv):
    record(venv, "nvidia_nccl_cu12", "2.21.5", NCCL)
    record(venv, "nvidia_nccl_cu11", "2.14.3", NCCL)
    pytorch_wants_a_newer_nccl(venv)

    result = judge(venv, "import torch").exits(81, "symbol-undefined").says("both own libnccl.so.2")
    assert pip_commands(result, "symbol-undefined")[-1].endswith("nvidia-nccl-cu12==2.21.5")


@pytest.mark.parametrize(
    ("wheels", "headless"),
    [
        (["opencv_python"], "opencv-python-headless==4.10"),
        (["opencv_python", "opencv_contrib_python"], "opencv-contrib-python-headless==4.10"),
        (["opencv_python_headless"], None),
    ],
)
def test_opencv_without_a_display(venv, wheels, headless):
    venv.write(f"{SITE}/cv2/__init__.py", "")
    module_that_lacks(venv, "cv2/cv2.abi3.so", "libGL.so.1")
    for wheel in wheels:
        record(venv, wheel, "4.10", "cv2/__init__.py", "cv2/cv2.abi3.so")

    result = judge(venv, "import torch, cv2").says("apt-get install libgl1")
    assert pip_commands(result, "library-missing")[1:] == ([f"install --no-deps {headless}"] if headless else [])


@pytest.mark.parametrize(("cudnn", "commands"), [("9.1.0.70", ["install ctranslate2>=4.6,<5"]), ("8.9.2.26", [])])
def test_a_release_that_suits_the_images_cuda(venv, cudnn, commands):
    record(venv, "nvidia_cudnn_cu12", cudnn, CUDNN)
    package(venv, "ctranslate2", "3.24.0")
    module_that_lacks(venv, "ctranslate2/_ext.cpython-311.so", "libcublas.so.11")

    assert pip_commands(judge(venv, "import ctranslate2"), "library-missing") == commands


@pytest.mark.parametrize(
    ("requirement", "conflicts"),
    [("<4.5", True), ("==3.24.0", True), ("~=3.20", True), (">=3,<5", False), ("<4.5; extra == 'x'", False)],
)
def test_a_fix_respects_what_installed_packages_require(venv, requirement, conflicts):
    record(venv, "nvidia_cudnn_cu12", "9.1.0.70", CUDNN)
    package(venv, "ctranslate2", "3.24.0")
    package(venv, "whisperx", "3.3.1", [f"ctranslate2{requirement}"])
    module_that_lacks(venv, "ctranslate2/_ext.cpython-311.so", "libcublas.so.11")

    result = judge(venv, "import ctranslate2")
    assert pip_commands(result, "library-missing") == ["install ctranslate2>=4.6,<5" + " whisperx" * conflicts]
    if conflicts:
        result.says(f"whisperx 3.3.1 requires ctranslate2{requirement}", "whisperx  (those releases use")


def test_bitsandbytes_without_a_build_for_this_cuda(venv):
    package(venv, "bitsandbytes")
    venv.library(f"{SITE}/bitsandbytes/libbitsandbytes_cuda121.so")

    result = judge(venv, "import bitsandbytes")
    assert pip_commands(result, "library-missing") == ["install --upgrade bitsandbytes torch==2.5.1"]


@pytest.mark.parametrize(("library", "is_nvidias"), [("libcufft.so", True), ("libmine.so", False)])
def test_only_nvidias_unversioned_names_are_put_down_to_a_development_package(venv, library, is_nvidias):
    package(venv, "thing", "1.0")
    module_that_lacks(venv, "thing/core.cpython-311.so", library)

    fix = judge(venv, "import thing").finding("library-missing")["fix"]
    assert ("development package" in fix) == is_nvidias, fix
