"""The CUDAGATE_* variables, and values as Kubernetes, Helm and people write them."""

import pytest


def test_settings_may_stand_one_to_a_line(node):
    node.env["CUDAGATE_SET"] = "# the job's needs\r\nsmoke=false\ncudnn=>=9,\n  <9.1; gpus.count=1\n"
    node.judge("check").exits(82, "version-mismatch").says(">=9, <9.1")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("CUDAGATE_MOED", "CUDAGATE_MODE"),
        ("CUDAGATE_TIMOUT", "CUDAGATE_TIMEOUT"),
        ("cudagate_mode", "CUDAGATE_MODE"),
        ("CUDAGATE_CONFIG", "CUDAGATE_MANIFEST"),
        ("CUDAGATE_GPUS_COUNT", "CUDAGATE_SET=gpus.count="),
        ("CUDAGATE_VERBOSE", "--verbose"),
    ],
)
def test_a_mistyped_variable_warns_and_the_checks_go_on(node, name, advice):
    node.env[name] = "hunter2"
    result = node.judge("check").exits(0, "setting-unknown").says(name, advice)
    assert result.status("smoke-cuda") == "passed" and "hunter2" not in result.stdout


def test_the_variables_of_a_service_or_a_dockerfile_are_no_mistake(node):
    node.env |= {
        "CUDAGATE_VERSION": "1.0",
        "CUDAGATE_PORT": "tcp://127.0.0.1:80",
        "CUDAGATE_JOIN_PORT": "tcp://127.0.0.1:29417",
        "CUDAGATE_JOIN_PORT_29417_TCP_ADDR": "127.0.0.1",
        "CUDAGATE_JOIN_SERVICE_HOST": "127.0.0.1",
    }
    node.judge("check", "--strict").exits(0)


@pytest.mark.parametrize("key", ["ignore", "strict", "enforce"])
def test_an_id_of_a_later_release_only_warns_in_the_shared_variable(node, key):
    node.judge("check", "--set", f"{key}=from-the-future").exits(80, "manifest-invalid")
    node.env["CUDAGATE_SET"] = f"{key}=from-the-future"
    node.judge("check").exits(0, "setting-unknown").says("from-the-future")


@pytest.mark.parametrize(
    ("size", "read_as"),
    [("129e7", "1.2 GiB"), ("1.29e+09", "1.2 GiB"), ("1288490188800m", "1.2 GiB"), ("2048m", "2 GiB")],
)
def test_sizes_as_kubernetes_and_helm_write_them(node, size, read_as):
    node.judge("check", "--set", f"host.shm={size}").exits(94, "shm-low").says(f"asks for {read_as}")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("gpus.memory=143771", "give a unit"),
        ("host.memory=515000", "give a unit"),
        ("host.shm=1e999", "too large"),
        ("gpus.free_memory=110%", "0% to 100%"),
        ("gpus.nvlinks=all", "whole number"),
        ("host.rdma.rate=400", "400Gb/s"),
        ("smoke.nccl.min_bus_bandwidth=100gb/s", "bits"),
        ("smoke.speed.min_matmul=400", "TFLOP"),
        ("smoke.speed.min_copy_bandwidth=20GB", "/s"),
        ("labels=speech", "must be a mapping"),
        ("labels.team=" + "x" * 300, "256 bytes"),
        ("labels={" + ", ".join(f"l{n}: 1" for n in range(33)) + "}", "32 labels"),
    ],
)
def test_a_doubtful_value_is_refused_with_its_cause(image, setting, words):
    image.judge("check", "--set", setting, job=None).exits(80, "manifest-invalid").says(words)


def test_labels_keep_their_spelling_and_have_defaults(node):
    node.manifest("Labels: {Team: Speech, app.kubernetes.io/name: 007, job: mine}\n")
    node.env |= {"SLURMD_NODENAME": "gpu-1", "SLURM_JOB_ID": "12", "CUDAGATE_SET": "labels.Team=vision"}
    expected = {"Team": "vision", "app.kubernetes.io/name": "007", "job": "mine", "node": "gpu-1"}
    assert node.judge("image").exits(0).report["labels"] == expected
