"""A small made-up Python with a made-up PyTorch. Its interpreter runs nothing, so it suits the model alone."""

from .image import SIM

VENV = "/opt/venv"
SITE = f"{VENV}/lib/python3.11/site-packages"
WHEELS = f"{SITE}/nvidia/all/lib"
JOB = ["python", "/app/train.py"]
UNDEFINED = "extern int at_new; int *PyInit_ops = &at_new;"


def interpreter(image, prefix="/usr", name="python3.11"):
    image.program(inside=f"{prefix}/bin/{name}")
    for alias in ("python", "python3"):
        image.link(f"{prefix}/bin/{alias}", name)


def virtual_environment(image, prefix=VENV, shares=False):
    image.link(f"{prefix}/bin/python", "/usr/bin/python3")
    image.write(f"{prefix}/pyvenv.cfg", f"home = /usr/bin\ninclude-system-site-packages = {str(shares).lower()}\n")


def pytorch(image, site=SITE, cuda="'12.4'", cudnn="9.1.0"):
    package = f"{site}/torch"
    image.install(SIM / "stack", WHEELS)
    image.install(SIM / "cudnn-9", WHEELS)
    image.write(f"{package}/__init__.py", "")
    image.write(f"{package}/version.py", f"__version__ = '2.5.1'\ncuda = {cuda}\n")
    image.write(f"{site}/torch-2.5.1.dist-info/METADATA", "\nRequires-Dist: nvidia-cudnn-cu12 (==9.1.0.70) ; linux\n")
    image.library(f"{package}/lib/libtorch_cpu.so", f'const char options[] = "\\0CUDNN_VERSION\\0{cudnn}"; int at_add;')
    image.library(f"{package}/lib/libtorch_global_deps.so", "int x;", f"{WHEELS}/libcudart.so.12", rpath=WHEELS)
    needs = [f"{WHEELS}/libcudnn.so.9", f"{WHEELS}/libnccl.so.2", f"{package}/lib/libtorch_cpu.so"]
    image.library(f"{package}/lib/libtorch_python.so", "int x;", *needs, rpath=f"$ORIGIN:{WHEELS}")
    image.library(f"{package}/_C.cpython-311.so", "int x;", f"{package}/lib/libtorch_python.so", rpath="$ORIGIN/lib")


def jax(image):
    image.write(f"{SITE}/jax/version.py", "")
    image.library(f"{SITE}/jax_plugins/xla_cuda12/xla_cuda_plugin.so", rpath=WHEELS)
    for name in ("cufft.so.11", "cusolver.so.11", "cusparse.so.12", "cupti.so.12"):
        image.library(f"{WHEELS}/lib{name}")


def with_pytorch(image):
    interpreter(image)
    virtual_environment(image)
    pytorch(image)
    image.env["PATH"] = f"{VENV}/bin:/usr/bin"
    return image


def judge(image, source, *settings, verb="image"):
    image.write(JOB[1], source + "\n")
    options = [f"--set={setting}" for setting in ("smoke.imports=false", *settings)]
    return image.judge(verb, *options, job=JOB)


def module_that_lacks(image, path, library):
    image.library(f"/build/{library}")
    image.library(f"{SITE}/{path}", f"int PyInit_{path.split('/')[-1].split('.')[0]};", f"/build/{library}")
