import pytest

from support.image import LIBDIR, SIM, STACK, TRAIN


@pytest.fixture
def stack(image):
    image.simulated_stack()
    return image


def has_both_remedies(result):
    result.says("Docker", "Kubernetes")
    assert result.status("smoke-cuda") == "skipped"


def test_each_missing_piece_of_the_driver_has_its_own_finding(stack):
    has_both_remedies(stack.judge("check").exits(90, "kernel-module-missing"))
    stack.kernel_module()
    has_both_remedies(stack.judge("check").exits(90, "gpu-not-granted"))
    stack.device("nvidia0")
    has_both_remedies(stack.judge("check").exits(90, "driver-missing"))
    stack.write(f"{LIBDIR}/libcuda.so.1", "")
    stack.judge("check").exits(90, "driver-missing").says("no library")
    stack.install(SIM / "driver", LIBDIR, only="libnvidia-ml")
    has_both_remedies(stack.judge("check").exits(90, "driver-no-compute"))


@pytest.mark.parametrize("name", ["libnvidia-ml.so.1", "libnvcuvid.so.1"])
def test_a_linked_library_of_the_driver_was_not_mounted(stack, name):
    stack.simulated_driver(nvml=False)
    stack.library(f"/build/{name}")
    stack.program(f"{STACK}/libcudart.so.12", f"/build/{name}", rpath=STACK)
    stack.really_fails(name)
    stack.judge("image").exits(0)
    has_both_remedies(stack.judge("check").exits(90, "driver-library-missing").says(name))
    stack.library(f"{LIBDIR}/{name}")
    stack.really_runs()
    stack.judge("check").exits(0)


def test_a_driver_off_the_path_gets_a_checked_fix(stack):
    stack.simulated_driver(directory="/usr/local/nvidia/lib64")
    stack.apply_fix(stack.judge("check").exits(90, "driver-off-path").finding("driver-off-path"))
    assert stack.judge("check").exits(0).status("smoke-cudnn") == "passed"


def test_a_stale_cache_entry_hides_the_driver(stack):
    stack.library("/first/libcuda.so.1")
    stack.simulated_driver(directory="/usr/local/nvidia/lib64")
    stack.ldconfig("/first", "/usr/local/nvidia/lib64")
    stack.path("/first/libcuda.so.1").unlink()
    stack.compile("/open", '#include <dlfcn.h>\nint main(void) { return !dlopen("libcuda.so.1", RTLD_NOW); }')
    assert stack.run("/open").code == 1

    stack.apply_fix(stack.judge("check").exits(90, "driver-off-path").finding("driver-off-path"))
    stack.really_runs("/open")
    stack.judge("check").exits(0)


@pytest.mark.parametrize(
    ("variables", "code", "finding"),
    [
        ({"CUDA_VISIBLE_DEVICES": ""}, 90, "gpus-hidden"),
        ({"CUDA_VISIBLE_DEVICES": "3"}, 90, "gpus-hidden"),
        ({"CUDA_VISIBLE_DEVICES": "all"}, 90, "gpus-hidden"),
        ({"CUDA_VISIBLE_DEVICES": "0,0", "SIMGPU_FAULTS": "cuInit=101"}, 90, "gpus-hidden"),
        ({"CUDA_VISIBLE_DEVICES": "0", "SIMGPU_FAULTS": "cuInit=100"}, 90, "gpu-not-found"),
        ({"SIMGPU_FAULTS": "cuInit=100;mig_instances=0"}, 90, "mig-no-instance"),
        ({"SIMGPU_FAULTS": "cuInit=803"}, 91, "driver-out-of-step"),
        ({"SIMGPU_FAULTS": "cuInit=999;nvmlInit_v2=18"}, 91, "driver-out-of-step"),
        ({"SIMGPU_FAULTS": "cuInit=802"}, 103, "fabric-not-ready"),
    ],
)
def test_a_failed_start_is_explained(node, variables, code, finding):
    node.env |= variables
    has_both_remedies(node.judge("check").exits(code, finding))


@pytest.mark.parametrize(
    ("action", "code", "finding", "words"),
    [
        ("804", 91, "compat-misapplied", "804"),
        ("34", 81, "driver-stub", "stub"),
        ("46", 95, "gpu-busy", "exclusively"),
        ("304", 90, "driver-blocked", "sandbox"),
        ("102", 90, "driver-blocked", "licence"),
        ("805", 95, "mps-unavailable", "MPS"),
        ("2", 95, "gpu-memory-short", "memory is full"),
        ("999", 100, "cuda-init-failed", "cuInit returned 999"),
        ("crash", 100, "cuda-init-failed", "Segmentation fault) in cuInit"),
        ("hang", 104, "deadline-passed", "cuInit"),
    ],
)
def test_other_codes_of_cuinit(node, action, code, finding, words):
    node.fault(f"cuInit={action}")
    assert node.judge("check", "--timeout=1s").exits(code, finding).says(words).seconds < 4


def test_device_nodes_explain_a_failure_and_never_cause_one(stack):
    stack.install(SIM / "driver", LIBDIR)
    stack.env["NVIDIA_VISIBLE_DEVICES"] = "void"
    stack.judge("check").exits(0)
    stack.kernel_module()
    stack.device("nvidia0")
    stack.fault("cuInit=999")
    has_both_remedies(stack.judge("check").exits(90, "uvm-missing"))
    stack.write("/tmp/locked", "", 0)
    stack.mounts += ["--bind", stack.path("/tmp/locked"), "/dev/nvidiactl", "--cap-drop", "ALL"]
    has_both_remedies(stack.judge("check").exits(90, "gpu-permission-denied").says("/dev/nvidiactl"))


@pytest.mark.parametrize("platform", ["wsl", "jetson"])
def test_platforms_without_the_kernel_module(stack, platform):
    stack.install(SIM / "driver", LIBDIR)
    if platform == "wsl":
        stack.device("dxg")
    else:
        stack.write("/etc/nv_tegra_release", "")
    stack.judge("check", "--set", "driver=550").exits(0)
    stack.fault("cuInit=100")
    stack.judge("check").exits(90, "gpu-not-found")


def test_the_kernel_modules_own_line(node):
    line = (
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.216.03  Fr 25. Okt 22:43:06 UTC 2024\nGCC version:  12.2\n"
    )
    node.write("/tmp/version", line)
    node.mounts += ["--ro-bind", node.path("/tmp/version"), "/proc/driver/nvidia/version"]
    node.judge("check", "--set", "driver=>=550").exits(91, "driver-version-mismatch").says("535.216.03")
    node.fault("cuInit=100")
    node.judge("check").exits(91, "driver-out-of-step")


def test_backward_and_minor_version_compatibility(node):
    for version, api, reason in (("700.1", "15000", "full support"), ("525.60.13", "12000", "minor-version")):
        node.kernel_module(version)
        node.env["SIMGPU_API"] = api
        assert reason in node.judge("check").exits(0).check("driver")["reason"]
    node.kernel_module("520.61.05")
    node.env["SIMGPU_API"] = "11080"
    node.judge("check").exits(91, "driver-too-old").says("520.61.05", "525.60.13")


def test_a_driver_that_lacks_a_linked_call(node):
    node.library("/build/libcuda.so.1", "int cuNewCall(void) { return 0; }")
    node.program("/build/libcuda.so.1", f"{STACK}/libcudart.so.12", calls=["cuNewCall"], rpath=STACK)
    node.really_fails("cuNewCall")
    node.judge("check").exits(91, "driver-too-old").says("cuNewCall")


def test_a_host_without_a_gpu_may_be_allowed(stack):
    stack.manifest('gpus: {count: ">=0"}\nhost: {memory: 64Ti}\n')
    stack.judge("check").exits(0)
    stack.judge("check", "--set", "cuda=11").exits(82, "version-mismatch", "host-memory-low")
    stack.simulated_driver(0)
    assert stack.judge("check").exits(0).status("smoke-cuda") == "skipped"


@pytest.mark.parametrize(
    ("setting", "code", "ids"),
    [
        ("gpus.count=2", 0, []),
        ("gpus.count=>=3", 93, ["gpu-count"]),
        ("gpus.compute_capability=>=8.0", 0, []),
        ("gpus.compute_capability=9.0", 93, ["gpu-capability"]),
        ("gpus.memory=80Gi", 0, []),
        ("gpus.memory=96Gi", 93, ["gpu-memory"]),
        ("host.memory=64Ti", 94, ["host-memory-low"]),
        ("host.shm=1g", 0, []),
        ("host.shm=1025m", 94, ["shm-low"]),
    ],
)
def test_expectations_of_the_host(make_node, setting, code, ids):
    make_node(2).judge("check", "--set", setting).exits(code, *ids)


@pytest.mark.parametrize("file", ["memory.max", "memory/memory.limit_in_bytes"])
def test_a_cgroup_limit_must_be_met_in_full(node, file):
    node.write(f"/sys/fs/cgroup/{file}", f"{1000 << 20}\n")
    node.gate("check", "--set", "host.memory=1000Mi", "--", TRAIN).exits(0).says("memory limit 1000 MiB")
    node.judge("check", "--set", "host.memory=1Gi").exits(94, "host-memory-low").says("--memory=1024m", "limits.memory")


def test_small_shared_and_locked_memory_only_warn(make_node):
    node = make_node(2)
    node.shm = 64 << 20
    assert node.judge("check").exits(0, "shm-small").status("smoke-nccl") == "passed"
    node.write("/sys/class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE\n")
    node.mounts += ["--cap-drop", "CAP_IPC_LOCK"]
    command = f"ulimit -l 64; exec /gate/cudagate check %s -- {TRAIN}"
    node.run("sh", "-c", command % "").exits(0, "shm-small")
    node.device("infiniband/uverbs0")
    node.run("sh", "-c", command % "").exits(0, "shm-small", "memlock-low")
    node.run("sh", "-c", command % "--set host.memlock=unlimited").exits(94, "shm-small", "memlock-low").says(
        "--ulimit"
    )


def test_memory_beyond_an_mps_limit_is_not_held_by_others(node):
    node.fault("held_mib=70000")
    node.judge("check").exits(0, "gpu-memory-held")
    node.env["CUDA_MPS_PIPE_DIRECTORY"] = "/mps/nvidia.com/gpu/pipe"
    node.judge("check").exits(0)


def test_a_server_gets_the_share_of_memory_that_it_asks_for(make_node):
    node = make_node(2)
    node.add(node.path(TRAIN), "/usr/bin/vllm")
    serve = ["vllm", "serve", "model", "--gpu-memory-utilization"]

    node.fault("held_mib@0=20000")
    node.judge("check", job=[*serve, "0.85"]).exits(95, "gpu-memory-short").says("--gpu-memory-utilization 0.85")
    node.judge("check", job=[*serve, "0.7"]).exits(0)
    node.fault("held_mib@0=60000")
    node.judge("check", job=[*serve, "0.2"]).exits(0)

    node.fault("held_mib@1=20000")
    node.judge("check", job=[*serve, "0.85"]).exits(0)
    node.judge("check", job=[*serve, "0.85", "-tp", "2"]).exits(95, "gpu-memory-short")
