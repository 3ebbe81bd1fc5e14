"""The gate's promises hold in random combinations of manifests, hosts and faults, on simulated GPUs.

PROMISE_RUNS sets how many, and FIRST_PROMISE_RUN the first seed.
"""

import json
import os
import random

import pytest

from support.image import LIBDIR, STARTED, TRAIN

FIRST = int(os.environ.get("FIRST_PROMISE_RUN", "0"))
RUNS = int(os.environ.get("PROMISE_RUNS", "200"))
BATCHES = 4
TESTS = ("cuda", "cudnn", "cublas", "nccl")

# Faults of a neighbour, a limit or a setting. None of them is evidence against the node.
INNOCENT_FAULTS = (
    "cuInit=100",
    "cuInit=803",
    "cuDevicePrimaryCtxRetain{gpu}=46",
    "cuDevicePrimaryCtxRetain{gpu}=2",
    "cuDevicePrimaryCtxRetain{gpu}=805",
    "cuMemAlloc_v2{gpu}=2",
    "cuModuleLoadData{gpu}=221",
    "cudnnCreate{gpu}=4003",
    "cublasCreate_v2{gpu}=3",
    "held_mib{gpu}=80000",
    "ncclCommInitRank{gpu}=2 NCCL WARN Bootstrap : no socket interface found",
    "nvmlInit_v2=9",
)
NODE_FAULTS = (
    "cuInit=999",
    "cuLaunchKernel{gpu}=wrong",
    "cudnnConvolutionForward{gpu}=wrong",
    "cudnnCreate{gpu}=crash",
    "cublasSgemmEx{gpu}=13",
    "ncclGetUniqueId=2",
    "ncclAllReduce{gpu}=3",
    "remap_failed{gpu}=1",
)
VARIABLES = (
    {"CUDA_VISIBLE_DEVICES": "0"},
    {"CUDA_VISIBLE_DEVICES": ""},
    {"SIMGPU_NAME": "NVIDIA A100-SXM4-80GB MIG 1g.10gb"},
    {"SIMGPU_EXCLUSIVE": "1"},
    {"LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "2"},
)


def random_manifest(dice):
    manifest = {"smoke": {test: dice.choice(["auto", "auto", True, True, False]) for test in TESTS}}
    if dice.random() < 0.4:
        manifest["gpus"] = {"count": dice.choice([2, ">=0", ">=1", ">=2"])}
    if dice.random() < 0.2:
        manifest.setdefault("gpus", {})["free_memory"] = "10GiB"
    if dice.random() < 0.2:
        manifest["nccl"] = 2
    return manifest


def randomise_host(node, dice):
    """Returns whether the node itself is sound."""
    innocent = dice.sample(INNOCENT_FAULTS, dice.choice([0, 1, 1, 2]))
    guilty = dice.sample(NODE_FAULTS, dice.choice([0, 0, 1]))
    node.fault(";".join(fault.format(gpu=dice.choice(["", "@0", "@1"])) for fault in innocent + guilty))
    node.env["SIMGPU_COUNT"] = str(dice.randint(1, 3))
    node.shm = dice.choice([64 << 20, 1 << 30])
    if dice.random() < 0.4:
        node.env |= dice.choice(VARIABLES)
    if dice.random() < 0.1:
        node.mounts += ["--bind", node.path("/tmp/empty"), f"{LIBDIR}/{dice.choice(['libcuda', 'libnvidia-ml'])}.so.1"]
    return not guilty


def run_gate(node, manifest):
    node.manifest(json.dumps(manifest))
    result = node.gate("--format", "json", "--", TRAIN)
    report = json.loads(result.stderr)
    assert (result.stdout == STARTED) == (result.code == 0), result
    return result.code, report


def assert_required_tests_passed(manifest, report):
    ids = {finding["id"] for finding in report["findings"]}
    status = {check["name"]: check["status"] for check in report["checks"]}
    for test in TESTS:
        if manifest["smoke"][test] is True and not (test == "nccl" and "nccl-shared-node" in ids):
            assert status[f"smoke-{test}"] in ("passed", "warned"), test
            own = {finding["id"] for finding in report["findings"] if finding["check"] == f"smoke-{test}"}
            assert not any(name.endswith("-test-failed") for name in own), test


def hold_promises(node, seed):
    dice = random.Random(seed)
    manifest = random_manifest(dice)
    is_sound = randomise_host(node, dice)

    # As a user would, ignore what shows up until the job starts, or until that no longer helps.
    ignored = set(dice.sample(["shm-small", "not-checked", "gpu-busy"], dice.randint(0, 2)))
    for _ in range(3):
        manifest["ignore"] = sorted(ignored)
        code, report = run_gate(node, manifest)
        assert code == report["exit_code"]
        assert not 80 <= code <= 89, "the image is healthy"
        assert not (is_sound and 100 <= code <= 109), "the node is healthy"
        if code == 0:
            assert_required_tests_passed(manifest, report)
            break
        ignored |= {finding["id"] for finding in report["findings"]}
    else:
        assert run_gate(node, manifest | {"mode": "warn"})[0] == 0


@pytest.mark.parametrize("batch", range(BATCHES))
def test_required_means_passed_and_only_the_guilty_are_blamed(make_node, batch):
    node = make_node(3)
    node.write("/tmp/empty", "")
    env, mounts = dict(node.env), list(node.mounts)
    for seed in range(FIRST + batch, FIRST + RUNS, BATCHES):
        node.env, node.mounts = dict(env), list(mounts)
        try:
            hold_promises(node, seed)
        except AssertionError as broken:
            manifest = node.path("/etc/cudagate.yaml").read_text()
            raise AssertionError(f"seed {seed}: {manifest} {node.env} {node.judge('check')}") from broken
