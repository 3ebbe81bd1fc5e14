"""The other frameworks, healthy and broken, against their real interpreters."""

from support.interpreter import CUDNN_9_PARTS, Environment
from support.packages import file_of

JAX = "import jax_plugins.xla_cuda12 as plugin\ntry: plugin.initialize()\nexcept RuntimeError: pass\n"
JAX += "import ctypes; ctypes.CDLL(str(plugin._get_library_path()))" + CUDNN_9_PARTS

# TensorFlow opens these only once it has seen a GPU, so its own function is called for it.
TENSORFLOW = """
import ctypes, tensorflow
framework = ctypes.CDLL("libtensorflow_framework.so.2")
status = ctypes.c_long()
framework._ZN3tsl8internal9DsoLoader22TryDlopenCUDALibrariesEv(ctypes.byref(status))
assert status.value == 1, "not all libraries were found"
"""

ONNX_RUNTIME = """
import ctypes, os, onnxruntime
%s
capi = os.path.dirname(onnxruntime.__file__) + "/capi/libonnxruntime_providers_"
ctypes.CDLL(capi + "shared.so", os.RTLD_GLOBAL)
"""

CUPY = """
import cupy
from cupy_backends.cuda.libs import nvrtc
nvrtc.getVersion(), cupy.cuda.get_local_runtime_version()
"""


def folder_of(name, pattern):
    return str(file_of(name, pattern).parent)


def test_jax(image):
    environment = Environment(image, "jax")
    environment.judge().exits(0)
    environment.assert_prediction(JAX)
    environment.hide("nvidia/cudnn")
    environment.judge().exits(81, "library-missing", "wheel-files-missing").says("nvidia-cudnn-cu12<10.0,>=9.8")
    image.env["LD_LIBRARY_PATH"] = folder_of("cudnn-9.1.0", "libcudnn.so.9")
    environment.judge().exits(81, "cudnn-too-old", "wheel-files-missing")
    versions = (
        "import jax_cuda12_plugin._versions as v; assert v.cudnn_get_version() < v.cudnn_build_version() == 90800\n"
    )
    environment.assert_prediction(versions + JAX)


def test_tensorflow(image):
    environment = Environment(image, "tensorflow")
    environment.judge().exits(0)
    environment.assert_prediction(TENSORFLOW + CUDNN_9_PARTS, later=["engines", "heuristic", "nccl"])
    image.env["LD_LIBRARY_PATH"] = folder_of("cudnn-9.1.0", "libcudnn.so.9")
    environment.judge().exits(81, "cudnn-too-old")
    environment.assert_prediction(TENSORFLOW + CUDNN_9_PARTS, later=["engines", "heuristic", "nccl"])


def test_tensorflow_without_any_cuda_only_warns(image):
    environment = Environment(image, "tensorflow")
    environment.hide("nvidia")
    environment.really_fails("not all libraries", TENSORFLOW)
    environment.judge().exits(0, "library-missing", "wheel-files-missing", "jit-tool-missing")
    assert environment.judge("--set", "workload=tensorflow").code == 81


def test_onnx_runtime(image):
    environment = Environment(image, "onnxruntime")
    environment.judge().exits(0, "wheel-preload-needed")
    environment.really_fails("libcublasLt", ONNX_RUNTIME % "" + "ctypes.CDLL(capi + 'cuda.so')")
    preloaded = ONNX_RUNTIME % "onnxruntime.preload_dlls()" + CUDNN_9_PARTS
    environment.assert_prediction(preloaded, later=["engines", "heuristic", "providers_cuda"])
    environment.hide("nvidia")
    image.install("cublas-12.4.5", "/usr/lib")
    environment.really_fails(
        "libcublasLt.so.13", ONNX_RUNTIME % "onnxruntime.preload_dlls()" + "ctypes.CDLL(capi + 'cuda.so')"
    )
    environment.judge().exits(81, "library-missing", "wheel-files-missing").says("libcublas.so.13", "libcublas.so.12")


def test_ctranslate2(image):
    environment = Environment(image, "ctranslate2")
    environment.judge().exits(0, "library-missing")
    image.install("cublas-12.4.5", "/extra/nvidia/cublas/lib")
    image.env["PYTHONPATH"] = "/extra"
    opens_cublas = "import ctypes, ctranslate2; ctypes.CDLL('libcublas.so.12')"
    environment.really_fails("libcublas.so.12", opens_cublas)
    image.apply_fix(environment.judge().exits(81, "library-missing").finding("library-missing"))
    environment.judge().exits(0)
    environment.assert_prediction(opens_cublas)


def test_cupy(image):
    environment = Environment(image, "cupy")
    environment.judge().exits(0)
    environment.assert_prediction(CUPY, later=["cublas"])
    environment.hide("nvidia/cuda_nvrtc")
    environment.really_fails("nvrtc", CUPY)
    environment.judge("--set", "workload=cupy").exits(81, "library-missing", "wheel-files-missing")
    image.env["LD_LIBRARY_PATH"] = folder_of("nvrtc-12.4.127", "libnvrtc.so.12")
    environment.assert_prediction(CUPY, later=["cublas"])


def test_a_named_package_that_opens_nvidias_wheels_itself(image):
    environment = Environment(image, "faiss")
    image.manifest("workload: [faiss]\n")
    environment.judge().exits(0)
    environment.assert_prediction("import faiss")
    environment.hide("nvidia/cublas")
    environment.really_fails("cublas", "import faiss")
    environment.judge().exits(81, "library-missing", "wheel-files-missing")
