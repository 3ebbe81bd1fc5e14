"""Finding the interpreter and its packages, in small made-up installs. tests/frameworks has the real ones."""

import pytest

from support.commands import add_tools
from support.image import SIM, STACK
from support.made_up_python import SITE, VENV, WHEELS, interpreter, jax, pytorch, virtual_environment, with_pytorch


@pytest.fixture
def venv(image):
    return with_pytorch(image)


def judge(image, *options):
    return image.judge("image", *options, job=["python", "train.py"])


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ([f"{VENV}/bin/python", "-u", "train.py"], "the command itself"),
        ([f"{VENV}/bin/torchrun", "train.py"], f"the #! line of {VENV}/bin/torchrun"),
        ([f"{VENV}/bin/accelerate", "launch"], f"started at {VENV}/bin/accelerate:2"),
        ([f"{VENV}/bin/relocatable"], f"started at {VENV}/bin/relocatable:2"),
        (["env", "-u", "X", f"PATH={VENV}/bin:/usr/bin", "deepspeed"], f"the #! line of {VENV}/bin/deepspeed"),
        (["nice", "-n", "5", f"{VENV}/bin/python"], "the command itself"),
        (["sh", "-ec", f"cd /app && . {VENV}/bin/activate && exec python train.py"], "started at sh -c:1"),
        (["/app/start.sh", "python", "train.py"], "started at /app/start.sh:4"),
        (["uv", "run", "--project", "/opt/project", "train.py"], "started by uv run"),
        (["conda", "run", "-p", VENV, "python", "train.py"], "started by conda run"),
    ],
)
def test_the_interpreter_is_found(venv, command, reason):
    venv.env["PATH"] = "/usr/bin"
    venv.write(f"{VENV}/bin/torchrun", f"#!{VENV}/bin/python\n", 0o755)
    venv.write(f"{VENV}/bin/accelerate", f"#!/bin/sh\n'''exec' \"{VENV}/bin/python\" \"$0\" \"$@\"\n' '''\n", 0o755)
    as_uv_writes = """'''exec' "$(dirname -- "$(realpath -- "$0")")"/'python' "$0" "$@"\n' '''"""
    venv.write(f"{VENV}/bin/relocatable", f"#!/bin/sh\n{as_uv_writes}\n", 0o755)
    add_tools(venv, "dirname", "realpath")
    venv.write(f"{VENV}/bin/deepspeed", "#!/usr/bin/env python\n", 0o755)
    venv.write("/app/start.sh", f'#!/bin/sh\n# python\nexport PATH="{VENV}/bin:$PATH"\nexec "$@"\n', 0o755)
    venv.write(f"{VENV}/bin/activate", f'export PATH="{VENV}/bin:$PATH"\n')
    venv.link("/opt/project/.venv", VENV)
    for tool in ("uv", "conda", "nice"):
        venv.link(f"/usr/bin/{tool}", "python3.11")
    report = venv.judge("image", job=command).exits(0).report
    assert (report["workloads"][0]["name"], report["python"]["reason"]) == ("torch", reason)


@pytest.mark.parametrize(
    ("site", "variables"),
    [
        ("/usr/local/lib/python3.11/dist-packages", {}),
        ("/usr/lib/python3/dist-packages", {}),
        ("/home/a/.local/lib/python3.11/site-packages", {"HOME": "/home/a"}),
        ("/extra", {"PYTHONPATH": "/none:/extra"}),
        ("/from-pth", {}),
        ("/editable", {}),
        ("/opt/conda/envs/job/lib/python3.12/site-packages", {"PATH": "/opt/conda/envs/job/bin"}),
        ("/pyenv/versions/3.10.4/lib/python3.10/site-packages", {"PATH": "/pyenv/shims"}),
    ],
)
def test_the_packages_are_found(image, site, variables):
    interpreter(image)
    interpreter(image, "/opt/conda/envs/job", "python3.12")
    interpreter(image, "/pyenv/versions/3.10.4", "python3.10")
    image.write("/pyenv/shims/python", "#!/bin/sh\n", 0o755)
    image.write("/pyenv/version", "3.10\n")
    image.write("/usr/lib/python3/dist-packages/extra.pth", "import site\n# comment\n/from-pth\n")
    if site == "/editable":
        finder = "\nMAPPING: dict[str, str] = {'other': '/x', 'torch': '/editable/torch'}\n"
        image.write("/usr/lib/python3/dist-packages/__editable___torch_finder.py", finder)
    pytorch(image, site)
    image.env |= variables
    assert judge(image).exits(0).report["workloads"][0]["path"] == f"{site}/torch"


def test_a_venv_hides_the_systems_packages_unless_it_shares_them(image):
    interpreter(image)
    pytorch(image, "/usr/lib/python3/dist-packages")
    image.manifest("workload: [torch]\n")
    image.env["PATH"] = f"{VENV}/bin"
    virtual_environment(image)
    judge(image).exits(82, "workload-absent")
    virtual_environment(image, shares=True)
    judge(image).exits(0)


def test_cudnn_older_than_the_framework(venv):
    pytorch(venv, cudnn="9.1.5")
    judge(venv).exits(0)
    pytorch(venv, cudnn="9.5.1")
    judge(venv).exits(81, "cudnn-too-old").says("9.1.0", "9.5.1")
    venv.env["PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK"] = "1"
    judge(venv).exits(0, "cudnn-too-old")


def test_a_cpu_only_build_matters_where_it_is_named_or_alone(venv):
    pytorch(venv, cuda="None")
    judge(venv).exits(81, "cpu-only-build")
    jax(venv)
    assert judge(venv).exits(0).report["workloads"][0]["name"] == "jax"
    judge(venv, "--set", "workload=torch").exits(81, "cpu-only-build")


def test_compilers_for_xla(venv):
    jax(venv)
    venv.manifest("workload: [jax]\n")
    judge(venv).exits(0, "jit-tool-missing").says("ptxas", "libdevice", "nvidia-cuda-nvcc-cu12")
    venv.write(f"{SITE}/nvidia/cuda_nvcc/bin/ptxas", "", 0o755)
    venv.write("/usr/local/cuda/nvvm/libdevice/libdevice.10.bc", "")
    judge(venv).exits(0)


def test_wheels_that_overlap_or_are_gone(venv):
    for name in ("nvidia_nccl_cu12-2.21.5", "nvidia_nccl_cu13-2.28.9"):
        venv.write(f"{SITE}/{name}.dist-info/RECORD", "nvidia/all/lib/libnccl.so.2,sha256=x,1\nother.py,,\n")
    judge(venv).exits(0, "wheel-overlap").says("nvidia-nccl-cu12 2.21.5", "nvidia-nccl-cu13")
    venv.path(f"{SITE}/nvidia_nccl_cu13-2.28.9.dist-info/RECORD").unlink()
    venv.path(f"{WHEELS}/libnccl.so.2").unlink()
    judge(venv).exits(81, "library-missing").says("--force-reinstall --no-deps nvidia-nccl-cu12")


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("flash_attn", "flash_attn_2_cuda.cpython-311.so"),
        ("vllm", "vllm/_C.abi3.so"),
        ("vllm", "vllm/_C_stable_libtorch.abi3.so"),
        ("torchvision", "torchvision/_C.so"),
        ("torchaudio", "torchaudio/lib/libtorchaudio.so"),
        ("torchaudio", "torchaudio/lib/libtorchaudio.abi3.so"),
        ("xformers", "xformers/_C.so"),
        ("bitsandbytes", "bitsandbytes/libbitsandbytes_cuda124.so"),
        ("own", "own/deep/ops.cpython-311.so"),
    ],
)
def test_extensions_are_loaded_after_pytorch(venv, name, module):
    venv.write(f"{SITE}/{name}/__init__.py", "")
    source = "extern int %s; int *PyInit_ops = &%s;"
    venv.library(f"{SITE}/{module}", source % ("at_add", "at_add"), f"{SITE}/torch/lib/libtorch_cpu.so")
    judge(venv, "--set", f"workload={name}", "--set", "cudnn=9.1").exits(0)
    venv.library(f"{SITE}/{module}", source % ("at_new", "at_new"), f"{SITE}/torch/lib/libtorch_cpu.so")
    judge(venv).exits(0, *([] if name == "own" else ["symbol-undefined"]))
    judge(venv, "--set", f"workload={name}").exits(81, "symbol-undefined").says("at_new", "for torch 2.5.1")


def test_a_package_may_load_the_libraries_of_wheels_that_it_imports(venv):
    venv.library(f"{SITE}/logger/lib64/liblogger.so")
    venv.library(f"{SITE}/libcore/lib64/libcore.so", "int x;", f"{SITE}/logger/lib64/liblogger.so")
    venv.library(f"{SITE}/own/ops.so", "int PyInit_ops;", f"{SITE}/libcore/lib64/libcore.so")
    venv.write(f"{SITE}/logger/__init__.py", "")
    venv.write(f"{SITE}/libcore/__init__.py", "")
    venv.write(f"{SITE}/own/__init__.py", "# import libcore\n")
    judge(venv, "--set", "workload=own").exits(81, "library-missing").says("libcore.so is not found")
    venv.write(f"{SITE}/own/__init__.py", "try:\n    import libcore\n")
    judge(venv, "--set", "workload=own").exits(81, "library-missing").says("liblogger.so is not found")
    venv.write(f"{SITE}/libcore/load.py", "from logger import load_library\n")
    judge(venv, "--set", "workload=own").exits(0)


@pytest.mark.parametrize(("folder", "code"), [("own", 81), ("own/pools", 0)])
def test_a_deep_module_beside_one_that_loads_may_be_an_alternative(venv, folder, code):
    venv.write(f"{SITE}/own/__init__.py", "")
    venv.library("/build/libtbb.so.12")
    venv.library(f"{SITE}/{folder}/tbb.so", "int PyInit_tbb;", "/build/libtbb.so.12")
    judge(venv, "--set", "workload=own").exits(81, "library-missing")
    venv.library(f"{SITE}/{folder}/omp.so", "int PyInit_omp;")
    judge(venv, "--set", "workload=own").exits(code, "library-missing").says("libtbb.so.12")
    judge(venv, "--set", f"workload=own,{SITE}/{folder}/tbb.so").exits(81, "library-missing")


def test_every_module_of_a_named_extension_is_needed(venv):
    venv.write(f"{SITE}/vllm/__init__.py", "")
    venv.library(f"{SITE}/vllm/_C_stable_libtorch.abi3.so")
    venv.library(f"{SITE}/vllm/_C.abi3.so", "extern int at_new; int *p = &at_new;")
    judge(venv, "--set", "workload=vllm").exits(81, "symbol-undefined").says("at_new")


def test_an_alternative_module_may_link_a_driver_library_that_is_not_mounted(venv):
    venv.simulated_driver()
    venv.manifest("workload: [own]\nsmoke: false\n")
    venv.write(f"{SITE}/own/__init__.py", "")
    venv.library("/build/libnvcuvid.so.1")
    venv.library(f"{SITE}/own/codecs/gpu.so", "int PyInit_gpu;", "/build/libnvcuvid.so.1")
    venv.judge("check", job=["python"]).exits(90, "driver-library-missing")
    venv.library(f"{SITE}/own/codecs/cpu.so", "int PyInit_cpu;")
    venv.judge("check", job=["python"]).exits(0)


def test_an_extension_for_a_newer_libstdcxx_or_another_cuda(venv):
    venv.write(f"{SITE}/xformers/__init__.py", "")
    venv.write("/map", "GLIBCXX_3.4.99 { global: *; };")
    venv.library("/build/libstdc++.so.6", "int fresh;", flags=[f"-Wl,--version-script,{venv.path('/map')}"])
    venv.library(f"{SITE}/xformers/_C.so", "extern int fresh; int *p = &fresh;", "/build/libstdc++.so.6")
    judge(venv, "--set", "workload=xformers").exits(81, "symbol-version-missing").says("GLIBCXX_3.4.99")
    venv.install("cudart-11.8")
    venv.library(f"{SITE}/xformers/_C.so", "int x;", f"{STACK}/libcudart.so.11.0", rpath=STACK)
    judge(venv).exits(0, "cuda-major-mixed").says("CUDA 11.8")


def test_onnx_runtime_and_its_wheels(venv):
    capi = f"{SITE}/onnxruntime/capi"
    venv.install(SIM / "stack", f"{SITE}/nvidia/cublas/lib", only="libcublas")
    venv.write(f"{SITE}/onnxruntime/__init__.py", "def preload_dlls(): ...")
    venv.library(f"{capi}/onnxruntime_pybind11_state.so")
    venv.library(f"{capi}/libonnxruntime_providers_shared.so", "int Provider_GetHost;")
    source = "extern int Provider_GetHost; int *p = &Provider_GetHost;"
    venv.library(f"{capi}/libonnxruntime_providers_cuda.so", source, f"{WHEELS}/libcublas.so.12")
    judge(venv, "--set", "workload=onnxruntime").exits(0, "wheel-preload-needed")


@pytest.mark.large
def test_inspect_and_init(venv):
    venv.install("cudart-12.4", "/usr/lib")
    table = venv.gate("inspect", "--", "python").exits(0).stdout
    rows = [line.split(maxsplit=3) for line in table.splitlines()]
    assert ["cuda", "12.4", f"{WHEELS}/libcudart.so.12", "RPATH of libtorch_global_deps.so"] in rows
    assert ["shadows", "/lib/libcudart.so.12"] in rows
    venv.manifest(venv.gate("init", "--", "python").exits(0).stdout)
    venv.env["PATH"] = "/usr/bin"
    assert venv.judge("image", job=None).exits(0).status("versions") == "passed"
    venv.install("cudnn-9.29.0", WHEELS)
    venv.judge("image", job=None).exits(82, "version-mismatch")
