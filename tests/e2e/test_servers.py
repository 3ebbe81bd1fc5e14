"""Native servers whose GPU code is in plug-ins, in made-up installs with the servers' real layouts."""

import pytest

from support.image import SIM, STACK

OLLAMA = "/usr/lib/ollama"
TRITON = "/opt/tritonserver"


@pytest.fixture
def ollama(image):
    image.program(inside="/usr/bin/ollama")
    image.library(f"{OLLAMA}/libggml-base.so")
    image.install("cudart-11.8", f"{OLLAMA}/cuda_v11", only="libcudart")
    image.install(SIM / "stack", f"{OLLAMA}/cuda_v12", only="libcudart")
    for folder, runtime in (("cuda_v11", "libcudart.so.11.0"), ("cuda_v12", "libcudart.so.12")):
        needs = [f"{OLLAMA}/libggml-base.so", f"{OLLAMA}/{folder}/{runtime}"]
        image.library(f"{OLLAMA}/{folder}/libggml-cuda.so", "int x;", *needs)
    return image


def serve(image, *options):
    return image.judge("image", *options, job=["ollama", "serve"])


def test_a_pin_may_mean_any_of_ollamas_plugins(ollama):
    assert serve(ollama).exits(0).library("cuda")["version"] == "11.8"
    assert serve(ollama, "--set=cuda=12.4").exits(0).library("cuda")["version"] == "12.4"
    serve(ollama, "--set=cuda=13").exits(82, "version-mismatch")

    ollama.manifest(ollama.gate("init", "--", "ollama", "serve").exits(0).stdout)
    assert serve(ollama).exits(0).status("versions") == "passed"


def test_ollama_needs_one_plugin_that_loads(ollama):
    serve(ollama, "--target=driver=470.57.02").exits(0)
    ollama.path(f"{OLLAMA}/cuda_v11/libcudart.so.11.0").unlink()
    serve(ollama).exits(0, "library-missing").says("only one of its CUDA plug-ins")
    serve(ollama, "--target=driver=470.57.02").exits(91, "library-missing", "driver-too-old")
    ollama.path(f"{OLLAMA}/cuda_v12/libcudart.so.12").unlink()
    serve(ollama).exits(81, "library-missing")


@pytest.fixture
def triton(image):
    image.install(SIM / "stack")
    image.install(SIM / "cudnn-9")
    image.library(
        f"{TRITON}/lib/libtritonserver.so", "int TRITONBACKEND_Name;", f"{STACK}/libcudart.so.12", rpath=STACK
    )
    image.program(f"{TRITON}/lib/libtritonserver.so", rpath="$ORIGIN/../lib", inside=f"{TRITON}/bin/tritonserver")
    source = "extern int TRITONBACKEND_Name; int *p = &TRITONBACKEND_Name;"
    backend = f"{TRITON}/backends/onnxruntime/libtriton_onnxruntime.so"
    image.library(backend, source, f"{STACK}/libcudnn.so.9", rpath=STACK)
    return image


def infer(image, *options, arguments=()):
    return image.judge("image", *options, job=[f"{TRITON}/bin/tritonserver", "--model-repository=/models", *arguments])


def test_a_pin_is_held_against_tritons_backends(triton):
    infer(triton, "--set=cudnn=9.1", "--set=cuda=12").exits(0)
    infer(triton, "--set=cudnn=8").exits(82, "version-mismatch")
    infer(triton, "--set=cudnn=9.1", arguments=["--backend-directory", "/none"]).exits(82, "library-absent")


@pytest.mark.parametrize("line", ['backend: "onnxruntime"', 'platform: "onnxruntime_onnx"'])
def test_a_backend_is_needed_if_a_model_names_it(triton, line):
    triton.path(f"{STACK}/libcudnn.so.9").unlink()
    infer(triton).exits(0, "library-missing").says("nothing shows that a model uses the onnxruntime backend")
    triton.write("/models/net/config.pbtxt", f'name: "net"\r\n{line}\r\n')
    infer(triton).exits(81, "library-missing")
    infer(triton, arguments=["--model-control-mode=explicit"]).exits(0, "library-missing")
