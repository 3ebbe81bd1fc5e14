"""Which of an interpreter's frameworks block, and what a job with no framework is judged by."""

import pytest

from support.image import SIM, STACK, TRAIN
from support.made_up_python import SITE, WHEELS, jax, judge, pytorch, with_pytorch

LATER = "def f():\n    import {}\n"
TRIED = "try:\n    import {}\nexcept ImportError:\n    pass\n"


@pytest.fixture
def both(image):
    with_pytorch(image)
    jax(image)
    image.write(f"{SITE}/nvidia/cuda_nvcc/bin/ptxas", "", 0o755)
    image.write("/usr/local/cuda/nvvm/libdevice/libdevice.10.bc", "")
    return image


def break_pytorch(image):
    image.path(f"{SITE}/torch/lib/libtorch_cpu.so").unlink()


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("import jax, torch", 81),
        (LATER.format("torch"), 81),
        (LATER.format("jax") + "import torch", 81),
        ("import jax\n" + LATER.format("torch"), 0),
        ("import jax\n" + TRIED.format("torch"), 0),
        (LATER.format("torch, jax"), 0),
        (TRIED.format("jax") + LATER.format("torch"), 0),
        ("import os", 0),
    ],
)
def test_a_broken_framework_beside_a_sound_one(both, source, code):
    judge(both, source).exits(0)
    break_pytorch(both)
    judge(both, source).exits(code, "library-missing")


@pytest.mark.parametrize("source", ["import os", LATER.format("torch, jax")])
def test_alternatives_block_if_none_is_sound(both, source):
    both.path(f"{WHEELS}/libcudart.so.12").unlink()
    judge(both, source).exits(81, "library-missing")


def test_a_framework_whose_cudnn_is_too_old_is_not_sound(both):
    pytorch(both, cudnn="9.5.1")
    judge(both, "import os").exits(0, "cudnn-too-old")


@pytest.mark.parametrize(
    ("requirement", "ids", "code"),
    [("torch", ["library-missing"], 81), ('torch; extra == "torch"', ["library-missing"], 0), ("other", [], 0)],
)
def test_a_requirement_counts_unless_it_is_an_extra(both, requirement, ids, code):
    both.write(f"{SITE}/models/__init__.py", "")
    both.write(f"{SITE}/models-1.dist-info/METADATA", f"\nRequires-Dist: {requirement}\n")
    both.write(f"{SITE}/models-1.dist-info/top_level.txt", "models\n")
    both.write(f"{SITE}/torch-2.5.1.dist-info/top_level.txt", "torch\n")
    both.write(f"{SITE}/unrelated-1.dist-info/METADATA", "\nRequires-Dist: models[torch]\n")
    break_pytorch(both)
    judge(both, "import jax, models").exits(code, *ids)


def tensorflow(image):
    package = f"{SITE}/tensorflow"
    image.write(f"{package}/__init__.py", "")
    info = "[('cuda_version', '12.5'), ('cudnn_version', '9'), ('is_cuda_build', True)]"
    image.write(f"{package}/python/platform/build_info.py", info)
    image.library(f"{package}/python/_pywrap_tensorflow_internal.so")
    metadata = '\nRequires-Dist: nvidia-cuda-nvcc-cu12>=12.5; extra == "and-cuda"\n'
    image.write(f"{SITE}/tensorflow-2.19.dist-info/METADATA", metadata)


@pytest.mark.parametrize("source", ["import torch, tensorflow", "import tensorflow"])
def test_plain_tensorflow_beside_pytorch_may_be_meant_for_the_cpu(both, source):
    tensorflow(both)
    judge(both, source).exits(0, "library-missing").says("meant for the CPU")
    judge(both, source, "workload=tensorflow").exits(81, "library-missing")

    both.write(f"{SITE}/nvidia_cuda_nvcc_cu12-12.9.dist-info/METADATA", "")
    judge(both, source).exits(81, "library-missing")


def test_a_pin_only_warns_of_a_tensorflow_that_may_be_meant_for_the_cpu(both):
    tensorflow(both)
    source = "import subprocess, tensorflow\nsubprocess.run(['python', '-m', 'trainer'])"
    judge(both, source, "cuda=12.4").exits(0, "library-missing", "version-mismatch")


def test_a_try_round_one_framework_does_not_excuse_another(both):
    tensorflow(both)
    both.write(f"{SITE}/nvidia_cuda_nvcc_cu12-12.9.dist-info/METADATA", "")
    others = TRIED.format("jax") + LATER.format("tensorflow")
    judge(both, "import torch\n" + others).exits(0, "library-missing")

    break_pytorch(both)
    judge(both, "import torch\n" + others).exits(81, "library-missing")


def test_a_cpu_build_does_not_stop_a_program_that_is_not_python(image):
    pytorch(with_pytorch(image), cuda="None")
    image.program()
    judge(image, "import os").exits(81, "cpu-only-build")
    judge(image, TRIED.format("torch")).exits(0, "not-checked")
    image.judge("image").exits(0, "not-checked")


def test_a_package_that_links_cuda_itself_shows_where_the_jobs_stack_is(image):
    break_pytorch(with_pytorch(image))
    image.write(f"{SITE}/search/__init__.py", "")
    image.library(f"{SITE}/search/gpu.abi3.so", "int PyInit_gpu;", f"{WHEELS}/libcudart.so.12", rpath=WHEELS)
    assert judge(image, "import search").code == 0
    judge(image, "import os").exits(81, "library-missing")


def test_a_cuda_program_among_an_unknown_programs_arguments(image):
    image.simulated_stack()
    image.program(inside="/usr/bin/profile-it")
    command = ["profile-it", "--fast", TRAIN]
    assert image.judge("image", job=command).exits(0).report["workloads"][0]["path"] == TRAIN

    image.path(f"{STACK}/libcudnn.so.9").unlink()
    image.judge("image", job=command).exits(81, "library-missing")
    image.install(SIM / "cudnn-9", "/usr/local/cuda/lib64")
    image.judge("image", job=command).exits(0, "library-missing").says("profile-it may give the job")


@pytest.mark.parametrize(
    ("source", "code", "is_reported"),
    [
        ("", 102, True),
        ("os.environ['NCCL_P2P_DISABLE'] = '1'", 0, False),
        ("os.environ.setdefault('NCCL_P2P_DISABLE', '1')", 0, False),
        ("os.environ['NCCL_P2P_DISABLE'] = str(1)", 0, True),
        ("def main():\n    os.environ['NCCL_P2P_DISABLE'] = '1'", 0, True),
        ("os.environ.update({'NCCL_P2P_DISABLE': '1'})", 0, True),
        ("os.environ['NCCL_P2P_DISABLE'] = '0'\nos.environ['NCCL_P2P_DISABLE'] = '1'", 0, True),
        ("os.environ['NCCL_P2P_DISABLE'] = '0'", 102, True),
        ("os.environ['WANDB_MODE'] = str(1)", 102, True),
    ],
)
def test_the_live_tests_get_the_settings_of_the_jobs_code(image, source, code, is_reported):
    with_pytorch(image).simulated_driver(2)
    image.fault("p2p=wrong")
    result = judge(image, f"import os, torch\n{source}", "gpus.count=2", verb="check")
    assert (result.code, "nccl-test-failed" in result.ids) == (code, is_reported), result


@pytest.mark.parametrize(("devices", "tested"), [("0", 1), ("0,1", 2), ("", 2), ("-1", 2)])
def test_the_jobs_code_may_choose_its_gpus_but_not_hide_them_all(image, devices, tested):
    with_pytorch(image).simulated_driver(2)
    source = f"import os\nos.environ['CUDA_VISIBLE_DEVICES'] = '{devices}'\nimport torch"
    assert len(judge(image, source, verb="check").exits(0).report["gpus"]) == tested
