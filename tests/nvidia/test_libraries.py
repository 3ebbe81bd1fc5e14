"""Versions and cuDNN's loading, on the real libraries."""

import pytest

from support.image import LIBDIR, STACK, TRAIN
from support.packages import file_of

OTHER = "/usr/local/cuda/lib64"
CHECKS = {
    8: [f"cudnn{part}VersionCheck" for part in ("OpsInfer", "OpsTrain", "CnnInfer", "CnnTrain")],
    9: [f"cudnn{part}VersionCheck" for part in ("Graph", "Ops", "Cnn")],
}


def cudnn(image, version, *linked, calls=None):
    major = int(version[0])
    image.install(f"cudnn-{version}")
    needs = [f"{STACK}/libcudnn{part}.so.{major}" for part in ("", *linked)]
    image.program(*needs, calls=calls or CHECKS.get(major, ()), rpath=STACK)


@pytest.mark.parametrize(
    ("source", "soname"),
    [
        ("cudart-11.8", "libcudart.so.11.0"),
        ("cudart-12.4", "libcudart.so.12"),
        ("nccl-2.21.5", "libnccl.so.2"),
        ("cublas-11.10.3", "libcublas.so.11"),
        ("cublas-12.4.5", "libcublas.so.12"),
        ("nvrtc-12.4.127", "libnvrtc.so.12"),
        ("nvjitlink-12.4.127", "libnvJitLink.so.12"),
        ("cudnn-7.6.5", "libcudnn.so.7"),
        ("cudnn-8.9.2", "libcudnn.so.8"),
        ("cudnn-9.0.0", "libcudnn.so.9"),
        ("cudnn-9.1.0", "libcudnn.so.9"),
        ("cudnn-9.29.0", "libcudnn.so.9"),
    ],
)
def test_versions_come_from_the_contents(image, source, soname):
    image.install(source)
    image.program(f"{STACK}/{soname}", rpath=STACK)
    libraries = image.judge("image").exits(0).report["workloads"][0]["libraries"]
    assert {library["version"] for library in libraries} == {source.split("-")[1]}
    assert all(library["version_source"].startswith("contents") for library in libraries)


def test_a_file_name_does_not_override_the_contents(image):
    image.add(file_of("nccl-2.21.5", "libnccl.so.2"), f"{LIBDIR}/libnccl.so.2.30.1")
    image.link(f"{LIBDIR}/libnccl.so.2", "libnccl.so.2.30.1")
    assert image.judge("image", job=None).library("nccl")["version"] == "2.21.5"


@pytest.mark.parametrize(
    ("version", "other", "part"),
    [
        ("8.9.2", "8.9.5", part)
        for part in ("ops_infer", "ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train")
    ]
    + [
        ("9.1.0", "9.0.0", part)
        for part in ("graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled")
    ],
)
def test_any_one_foreign_part_is_a_mix(image, version, other, part):
    cudnn(image, version)
    image.install(f"cudnn-{other}", only=f"libcudnn_{part}")
    result = image.judge("image").exits(81, "cudnn-mixed")
    assert result.library(f"cudnn_{part}")["version"] == other and "fix_env" not in result.finding("cudnn-mixed")


def test_the_search_path_splits_a_wheel(image):
    cudnn(image, "8.9.2", "_cnn_infer")
    image.install("cudnn-8.9.5", OTHER)
    image.really_runs()
    image.judge("image").exits(0)
    image.env["LD_LIBRARY_PATH"] = f"{OTHER}:/keep"
    image.really_fails("")
    finding = image.judge("image").exits(81, "cudnn-mixed").says(OTHER, STACK, "8.9.2", "8.9.5").finding("cudnn-mixed")
    assert finding["fix_env"] == {"LD_LIBRARY_PATH": "/keep"}
    image.apply_fix(finding)
    image.really_runs()


def test_the_search_path_may_swap_all_of_a_wheel_but_not_a_fully_named_install(image):
    cudnn(image, "9.1.0")
    image.install("cudnn-9.0.0", OTHER)
    image.env["LD_LIBRARY_PATH"] = OTHER
    image.compile(
        "/app/version",
        'int main() { printf("%d", cudnnGetVersion()); }',
        *image.linking([f"{STACK}/libcudnn.so.9"], STACK, None),
    )
    assert (image.run("/app/version").stdout, image.judge("image").exits(0).library("cudnn")["version"]) == (
        "90000",
        "9.0.0",
    )
    for file in list(image.path(STACK).glob("libcudnn_*")):
        image.link(f"{STACK}/{file.name}.1.0", file.name)
    assert image.run("/app/version").stdout == "90100"
    assert image.judge("image").exits(0, "cudnn-load-order").library("cudnn")["version"] == "9.1.0"
    image.program(f"{STACK}/libcudnn.so.9", calls=["cudnnGraphVersionCheck", "cudnnCnnVersionCheck"], rpath=STACK)
    image.really_fails("")


def test_an_engine_that_the_wheel_lacks(image):
    cudnn(image, "9.29.0")
    image.path(f"{STACK}/libcudnn_engines_tensor_ir.so.9").unlink()
    image.judge("image").exits(0)
    image.path(f"{STACK}/libcudnn_heuristic.so.9").unlink()
    image.judge("image").exits(81, "library-missing").says("libcudnn_heuristic.so.9")
    image.env["CUDNN_LIB_CONFIG"] = "GRAPH_JIT_ONLY"
    image.judge("image").exits(0)
    del image.env["CUDNN_LIB_CONFIG"]
    image.install("cudnn-9.1.0", LIBDIR)
    image.judge("image").exits(81, "cudnn-mixed")


def test_the_rnn_part_is_needed_only_by_a_job_that_calls_it(image):
    cudnn(image, "9.1.0")
    image.path(f"{STACK}/libcudnn_adv.so.9").unlink()
    image.really_runs()
    image.judge("image").exits(0, "library-missing")
    image.program(f"{STACK}/libcudnn.so.9", calls=["cudnnAdvVersionCheck"], rpath=STACK)
    image.really_fails("libcudnn_adv")
    image.judge("image").exits(81, "library-missing")


def test_cudnn_needs_zlib(image):
    cudnn(image, "8.9.2")
    image.path(f"{LIBDIR}/libz.so.1").unlink()
    image.really_fails("libz.so.1")
    image.judge("image").exits(81, "library-missing").says("libz.so.1")


def test_parts_without_a_runpath_load_in_one_order_only(image):
    cudnn(image, "8.9.2")
    part = image.path(f"{STACK}/libcudnn_cnn_train.so.8").read_bytes()
    image.write(f"{STACK}/libcudnn_cnn_train.so.8", part.replace(b"$ORIGIN:", b"/nowhre:"))
    image.really_runs()
    image.apply_fix(image.judge("image").exits(0, "cudnn-load-order").finding("cudnn-load-order"))
    image.program(f"{STACK}/libcudnn.so.8", calls=reversed(CHECKS[8]), rpath=STACK)
    image.really_runs()
    del image.env["LD_LIBRARY_PATH"]
    image.really_fails("Could not load library libcudnn_cnn_train.so.8")


def test_an_old_dispatcher_aborts_without_unversioned_links(image):
    cudnn(image, "8.5.0")
    image.install("cublas-11.10.3")
    image.judge("image").exits(0)
    image.install("compat-575", LIBDIR)
    image.really_fails("libcuda.so: cannot open")
    image.judge("image").exits(81, "cudnn-needs-link").says("libcuda.so is not found")
    image.link(f"{LIBDIR}/libcuda.so", "libcuda.so.1")
    image.really_runs(TRAIN)
    image.judge("image").exits(0)
