"""Which of a job's packages the model loads, and what it takes for proof. No import is rehearsed here."""

import pytest

from support.archives import Saved, gnu_tar, judge_archive, oci_files, written
from support.image import LIBDIR, SIM, STACK, TRAIN
from support.made_up_python import (
    SITE,
    UNDEFINED,
    VENV,
    WHEELS,
    jax,
    judge,
    module_that_lacks,
    with_pytorch,
)


@pytest.fixture
def venv(image):
    with_pytorch(image)
    for module in ("os", "ctypes"):
        image.write(f"/usr/lib/python3.11/{module}.py", "")
    return image


def workloads(result):
    return [workload["name"] for workload in result.report["workloads"]]


def package(image, name, *requirements):
    image.write(f"{SITE}/{name}/__init__.py", "")
    image.write(f"{SITE}/{name}-1.0.dist-info/top_level.txt", f"{name}\n")
    metadata = "".join(f"\nRequires-Dist: {requirement}" for requirement in requirements)
    image.write(f"{SITE}/{name}-1.0.dist-info/METADATA", f"Name: {name}{metadata}\n")


def working_jax(image):
    jax(image)
    image.write(f"{SITE}/jax/__init__.py", "")
    image.write("/usr/bin/ptxas", "", 0o755)
    image.write("/usr/local/cuda/nvvm/libdevice/libdevice.10.bc", "")


def test_the_framework_that_the_job_imports_is_the_jobs(venv):
    working_jax(venv)
    venv.path(f"{WHEELS}/libcufft.so.11").unlink()
    assert workloads(judge(venv, "import torch").exits(0)) == ["torch"]
    assert workloads(judge(venv, "import jax").exits(81, "library-missing")) == ["jax"]
    judge(venv, "import torch, jax").exits(81, "library-missing")
    judge(venv, "import torch\ndef later():\n    import jax").exits(0, "library-missing").says("in a function")


def test_a_required_framework_is_held_against_the_driver(venv):
    package(venv, "trainer", "torch")
    venv.write(f"{SITE}/torch-2.5.1.dist-info/top_level.txt", "torch\n")
    judge(venv, "import trainer", "targets=[{driver: 470.57.02}]").exits(91, "driver-too-old")
    judge(venv, "try:\n    import trainer\nexcept ImportError:\n    pass", "targets=[{driver: 470.57.02}]").exits(
        0, "driver-too-old"
    )


def test_workload_hides_nothing(venv):
    package(venv, "torchaudio")
    venv.library(f"{SITE}/torchaudio/lib/libtorchaudio.so", UNDEFINED)
    judge(venv, "import torch", "workload=torch").exits(0)
    judge(venv, "import torchaudio", "workload=torch").exits(81, "symbol-undefined")

    venv.library("/build/libgone.so.1")
    venv.program("/build/libgone.so.1", f"{WHEELS}/libcudart.so.12", rpath=WHEELS)
    assert venv.judge("image", "--set=workload=torch", job=[TRAIN]).says("libgone.so.1").code == 81


def test_pins_speak_of_one_framework(venv):
    venv.install("cudart-11.8")
    package(venv, "ctranslate2")
    venv.library(f"{SITE}/ctranslate2/_ext.cpython-311.so", "int x;", f"{STACK}/libcudart.so.11.0", rpath=STACK)
    both = "import ctranslate2, torch"
    judge(venv, both, "cuda=12.4").exits(0)
    judge(venv, both, "cuda=12.4", "workload=torch").exits(0)
    judge(venv, both, "cuda=12.4", "workload=ctranslate2").exits(82, "version-mismatch")

    package(venv, "models", "torch; extra == 'torch'")
    judge(venv, "import models, ctranslate2", "cudnn=9.1").exits(0)
    judge(venv, "import models, ctranslate2", "cudnn=8").exits(82, "version-mismatch")


def test_a_pin_does_not_move_to_another_package_because_the_framework_is_broken(venv):
    venv.install("cudart-11.8")
    package(venv, "ctranslate2")
    venv.library(f"{SITE}/ctranslate2/_ext.cpython-311.so", "int x;", f"{STACK}/libcudart.so.11.0", rpath=STACK)
    venv.path(f"{WHEELS}/libcudart.so.12").unlink()
    judge(venv, "import torch, ctranslate2", "cuda=12.4").exits(81, "library-missing")


def add_ctranslate2(venv):
    library = f"{SITE}/ctranslate2.libs/libctranslate2-1a2b.so.4"
    package(venv, "ctranslate2")
    venv.library(
        library, '__attribute__((section(".nv_fatbin"))) char code[16]; const char name[] = "libcublas.so.11";'
    )
    venv.library(f"{SITE}/ctranslate2/_ext.cpython-311.so", "int x;", library, rpath="$ORIGIN/../ctranslate2.libs")


def test_ctranslate2_needs_the_cublas_that_it_opens_by_name(venv):
    add_ctranslate2(venv)
    judge(venv, "import ctranslate2", "workload=ctranslate2").exits(81, "library-missing").says("libcublas.so.11")


def test_a_framework_that_does_not_import_is_not_blamed_for_its_first_use_too(venv):
    add_ctranslate2(venv)
    venv.library(f"{SITE}/ctranslate2/_ext.cpython-311.so", UNDEFINED)
    judge(venv, "import ctranslate2").exits(81, "symbol-undefined")
    judge(venv, "import torch\ndef later():\n    import ctranslate2").exits(0, "symbol-undefined")


def test_paddle_takes_cudnn_from_the_directory_of_its_flag(venv):
    package(venv, "paddle")
    venv.write(f"{SITE}/paddle/version/__init__.py", "\ncuda_version     = '12.4'\ncudnn_version    = '9.1.0'\n")
    venv.library(f"{SITE}/paddle/base/libpaddle.so", "int x;")
    venv.link("/opt/cudnn/libcudnn.so", f"{WHEELS}/libcudnn.so.9")
    venv.link(f"{LIBDIR}/libcublas.so", f"{WHEELS}/libcublas.so.12")
    venv.env["LD_LIBRARY_PATH"] = WHEELS
    judge(venv, "import paddle").exits(81, "library-missing").says("libcudnn.so is not found")

    venv.env["FLAGS_cudnn_dir"] = "/opt/cudnn"
    assert judge(venv, "import paddle").exits(0).library("cudnn")["path"] == "/opt/cudnn/libcudnn.so"


def test_a_framework_that_unseen_code_imports_may_come_after_pytorch(venv):
    add_ctranslate2(venv)
    venv.write(f"{SITE}/ctranslate2/__init__.py", "_LAZY_SUBMODULES = ['converters']\n")
    venv.library(f"{SITE}/nvidia/cublas/lib/libcublas.so.11", "int x;")

    assert "library-missing" not in judge(venv, "import os\nos.system('python app.py')").ids
    judge(venv, "import ctranslate2").exits(81, "library-missing")


@pytest.mark.parametrize(
    ("name", "module", "marker", "code"),
    [
        ("torchvision", "_C.so", ("_meta_registrations.py", '\n@torch.library.register_fake("torchvision::nms")'), 81),
        ("torchvision", "_C.so", ("_meta_registrations.py", 'if x:\n    @torch.library.x("torchvision::nms")'), 0),
        ("torchvision", "_C.so", None, 0),
        ("flash_attn", "../flash_attn_2_cuda.cpython-311.so", None, 81),
        ("vllm", "_C.abi3.so", None, 81),
        ("xformers", "_C.so", None, 0),
        ("bitsandbytes", "libbitsandbytes_cuda124.so", ("cuda_setup/main.py", "import ctypes"), 81),
        ("bitsandbytes", "libbitsandbytes_cuda124.so", None, 0),
    ],
)
def test_a_broken_extension_blocks_only_if_it_stops_the_job(venv, name, module, marker, code):
    package(venv, name)
    venv.library(f"{SITE}/{name}/{module}", UNDEFINED)
    if marker:
        venv.write(f"{SITE}/{name}/{marker[0]}", marker[1])
    judge(venv, f"import {name}").exits(code, "symbol-undefined")
    judge(venv, f"import torch\ndef later():\n    import {name}").exits(0, "symbol-undefined")


@pytest.mark.parametrize("compression", ["plain", "gzip"])
def test_a_saved_image_with_torchvision_for_another_pytorch(venv, scratch, compression):
    package(venv, "torchvision")
    venv.library(f"{SITE}/torchvision/_C.so", UNDEFINED)
    venv.write(f"{SITE}/torchvision/_meta_registrations.py", '@torch.library.register_fake("torchvision::nms")')
    settings = {"Cmd": ["python", "-c", "import torchvision"], "Env": [f"PATH={VENV}/bin"]}
    files = oci_files(Saved([gnu_tar(venv.root)], settings), compression=compression)

    judge_archive(written(files, scratch / "saved")).exits(81, "symbol-undefined")


def test_torchcodec_needs_the_module_of_one_ffmpeg(venv):
    package(venv, "torchcodec")
    venv.write(f"{SITE}/torchcodec/_core/ops.py", "def load_torchcodec_all():\n    pass\nload_torchcodec_all()\n")
    for release in (6, 7):
        venv.library(f"/build/libvideo.so.{release}")
        venv.library(f"{SITE}/torchcodec/libtorchcodec_core{release}.so", "int x;", f"/build/libvideo.so.{release}")
    judge(venv, "import torchcodec").exits(81, "library-missing").says("libvideo.so.7")

    venv.library(f"{LIBDIR}/libvideo.so.6")
    judge(venv, "import torchcodec").exits(0)


def test_the_other_modules_of_vllm_only_warn(venv):
    package(venv, "vllm")
    venv.library(f"{SITE}/vllm/_C.abi3.so")
    venv.library(f"{SITE}/vllm/vllm_flash_attn/_vllm_fa2_C.abi3.so", UNDEFINED)
    judge(venv, "import vllm").exits(0, "symbol-undefined").says("_vllm_fa2_C")


def test_what_an_optional_module_lacks_is_said_to_break_only_a_part(venv):
    package(venv, "vllm")
    venv.library(f"{SITE}/vllm/_C.abi3.so")
    module_that_lacks(venv, "vllm/vllm_flash_attn/_vllm_fa2_C.abi3.so", "liboptional.so.1")
    judge(venv, "import vllm").exits(0, "library-missing").says("a part of vllm cannot load", "liboptional.so.1")


def test_which_build_bitsandbytes_opens(venv):
    package(venv, "bitsandbytes")
    venv.library(f"{SITE}/bitsandbytes/libbitsandbytes_cuda121.so")
    judge(venv, "import bitsandbytes").exits(0, "library-missing").says("libbitsandbytes_cuda124.so")
    venv.env["BNB_CUDA_VERSION"] = "121"
    judge(venv, "import bitsandbytes").exits(0)

    del venv.env["BNB_CUDA_VERSION"]
    venv.write(f"{SITE}/bitsandbytes/cextension.py", "def _find_cuda_libs(): ...")
    venv.library(f"{SITE}/bitsandbytes/libbitsandbytes_cuda128.so", UNDEFINED)
    judge(venv, "import bitsandbytes").exits(0)


def test_a_deep_module_gets_a_warning_only_if_the_job_names_it(venv):
    package(venv, "fast")
    venv.library(f"{SITE}/fast/pools/omp.so", "int PyInit_omp;")
    module_that_lacks(venv, "fast/pools/tbb.so", "libtbb.so.12")
    judge(venv, "import torch, fast").exits(0)
    judge(venv, "import torch, fast.pools.tbb").exits(0, "library-missing")


def test_the_first_import_decides_which_copy_both_get(venv):
    venv.write("/map", "NEW_2 { global: *; };")
    venv.library("/new/libbase.so.1", "int fresh;", flags=[f"-Wl,--version-script,{venv.path('/map')}"])
    venv.write("/map", "OLD_1 { global: *; };")
    venv.library("/old/libbase.so.1", "int stale;", flags=[f"-Wl,--version-script,{venv.path('/map')}"])
    for name in ("early", "late"):
        package(venv, name)
    venv.library(f"{SITE}/early/ops.so", "int PyInit_ops;", "/old/libbase.so.1", runpath="/old")
    source = "extern int fresh; int *PyInit_ops = &fresh;"
    venv.library(f"{SITE}/late/deep/ops.so", source, "/new/libbase.so.1", runpath="/new")
    venv.library(f"{SITE}/late/deep/other.so", "int PyInit_other;")

    judge(venv, "import torch, late, early").exits(0)
    judge(venv, "import torch, early, late").exits(0, "symbol-version-missing").says("NEW_2", "/old/libbase.so.1")


def test_numba_asks_for_the_unversioned_driver(venv):
    package(venv, "numba")
    venv.library(f"{SITE}/numba/_helperlib.cpython-311.so")
    venv.write("/usr/local/cuda/nvvm/lib64/libnvvm.so.4", "")
    venv.install(SIM / "stack", "/usr/local/cuda/lib64", only="libcudart")
    venv.library("/usr/local/cuda/lib64/stubs/libcuda.so")
    venv.env["LD_LIBRARY_PATH"] = "/usr/local/cuda/lib64/stubs"
    venv.simulated_driver()

    judge(venv, "import torch, numba", "smoke=false", verb="check").exits(0)
    result = judge(venv, "from numba import cuda", "smoke=false", verb="check").exits(81, "driver-stub")
    venv.apply_fix(result.says("libcuda.so resolves").finding("driver-stub"))
    assert judge(venv, "from numba import cuda").exits(0).library("cuda")["version"] == "12.4"


def test_a_package_that_builds_with_nvcc(venv):
    package(venv, "deepspeed")
    judge(venv, "import torch, deepspeed").exits(0, "jit-tool-missing").says("nvcc")
    venv.write("/usr/local/cuda/bin/nvcc", "", 0o755)
    judge(venv, "import torch, deepspeed").exits(0)


def test_node_only_looks_at_no_library(venv):
    venv.path(f"{WHEELS}/libnccl.so.2").unlink()
    venv.simulated_driver()
    result = venv.judge("check", "--node-only", "--verbose", job=None).exits(0)
    assert "torch" not in result.stdout + result.stderr
    assert (result.status("libraries"), result.status("smoke-cuda")) == ("skipped", "passed")


def test_an_executable_stack_where_the_loader_grants_none(venv):
    """The loader is made to look like glibc 2.41, which is known by the name of a tunable."""
    package(venv, "ctranslate2")
    venv.library(f"{SITE}/ctranslate2/_ext.cpython-311.so", flags=["-Wl,-z,execstack"])
    loader = f"{LIBDIR}/ld-linux-x86-64.so.2"
    old = venv.path(loader).read_bytes().replace(b"glibc.rtld.execstack", b"glibc.rtld.xxxxxxxxx")
    venv.write(loader, old, 0o755)
    judge(venv, "import ctranslate2").exits(0)

    venv.write(loader, old.replace(b"glibc.malloc.mxfast\0", b"glibc.rtld.execstack"), 0o755)
    judge(venv, "import ctranslate2").exits(81, "executable-stack").says("executable stack")
    venv.env["GLIBC_TUNABLES"] = "glibc.rtld.execstack=2"
    judge(venv, "import ctranslate2").exits(0)

    del venv.env["GLIBC_TUNABLES"]
    venv.program(inside="/usr/bin/python3.11", flags=["-Wl,-z,execstack"])
    judge(venv, "import ctranslate2").exits(0)
