"""What a launcher's options ask of the node. The GPUs are simulated."""

import pytest

from support.commands import add_tools, reading
from support.image import TRAIN

NAMES = "torchrun accelerate deepspeed mpirun horovodrun srun vllm sglang ray"


def add_launchers(image):
    add_tools(image, "hostname")
    image.program(inside="/usr/bin/python")
    for name in NAMES.split():
        image.link(f"/usr/bin/{name}", TRAIN)


@pytest.fixture
def app(image):
    image.program()
    add_launchers(image)
    for name in ("torchrun", "accelerate", "deepspeed", "vllm"):
        image.write(f"/usr/bin/{name}", "#!/usr/bin/env python\n", 0o755)
    image.write("/two.yaml", "num_machines: 2\nnum_processes: 16\n")
    image.write("/one.yaml", "gpu_ids: all\nnum_machines: 1\nnum_processes: 4\n")
    image.write("/one.json", '{"fsdp_config": {"num_processes": 9}, "num_processes": 3}')
    return image


@pytest.mark.parametrize(
    ("command", "demand", "uses_nccl"),
    [
        ("torchrun t.py --nproc-per-node 8", "1 processes", False),
        ("torchrun --standalone --nproc_per_node 8 t.py", "8 processes", True),
        ("torchrun --nnodes=4 --nproc-per-node=1 t.py", "1 processes", True),
        ("torchrun --nproc-per-node gpu t.py", "every", True),
        ("torchrun --master-addr $(hostname) --nproc-per-node 2 t.py", "2 processes", True),
        ("torchrun --nproc-per-node 2 $(hostname) t.py", "unknown", True),
        ("PET_NPROC_PER_NODE=4 torchrun t.py", "4 processes", True),
        ("python -um torch.distributed.run --nproc-per-node=2 t.py", "2 processes", True),
        ("python -m torch.distributed.launch --use_env --nproc_per_node=2 t.py", "2 processes", True),
        ("accelerate launch --multi_gpu --num_processes 4 t.py", "4 processes", True),
        ("accelerate launch --num_processes 16 --num_machines 2 t.py", "unknown", True),
        ("accelerate launch --config_file /two.yaml t.py", "unknown", True),
        ("accelerate launch --config_file /one.yaml t.py", "4 processes", True),
        ("accelerate launch --config_file /one.json t.py", "3 processes", True),
        ("accelerate launch --cpu t.py", "unknown", False),
        ("python -m accelerate.commands.launch t.py", "every", True),
        ("accelerate env", "unknown", False),
        ("deepspeed --num_gpus=4 t.py --num_gpus 9", "4 gpus", True),
        ("deepspeed --include localhost:2,3 t.py", "2 gpus", True),
        ("deepspeed --hostfile h --num_gpus 8 t.py", "unknown", True),
        ("python -m deepspeed.launcher.runner t.py", "every", True),
        ("mpirun -np 4 python t.py", "4 processes", True),
        ("mpirun -np 1 python t.py -np 4", "1 processes", False),
        ("mpirun -np 16 -H a:8,b:8 python t.py", "unknown", True),
        ("SLURM_JOB_ID=1 mpirun -n 16 python t.py", "unknown", True),
        ("mpirun --default-hostfile=h -np 16 python t.py", "unknown", True),
        ("horovodrun -np 4 -H localhost:4 python t.py", "4 processes", True),
        ("srun torchrun --nproc-per-node 8 t.py", "unknown", True),
        ("vllm serve m", "1 gpus", False),
        ("vllm serve m -tp 2 --pipeline_parallel_size=2", "4 gpus", True),
        ("vllm serve m -dp 2", "2 gpus", False),
        ("vllm serve m -tp 2 -dp 4 --data-parallel-size-local 1", "unknown", True),
        ("vllm serve m -tp 2 --nnodes 1 --device=cuda --distributed_executor_backend mp", "2 gpus", True),
        ("vllm serve m -tp 2 --device cpu", "unknown", True),
        ("vllm serve m -tp 16 --nnodes 2", "unknown", True),
        ("vllm serve m -tp 8 --config c.yaml", "unknown", True),
        ("vllm serve m -tp 2 --device-ids 2,3", "unknown", True),
        ("ray start --head; vllm serve m -tp 16", "unknown", True),
        ("python -m vllm.entrypoints.openai.api_server --tensor-parallel-size 2", "2 gpus", True),
        ("python -m sglang.launch_server --tp 2 --dp 2", "4 gpus", True),
        ("python -m sglang.launch_server --tp 8 --dp 8 --enable-dp-attention", "8 gpus", True),
        ("sglang serve --tp 8 --dp 2 --enable-nsa-prefill-context-parallel", "8 gpus", True),
        ("sglang serve --tp 8 --dp 2 --enable-dsa-prefill-context-parallel", "8 gpus", True),
        ("sglang serve --tp 8 --dp 2 --enable-prefill-cp", "8 gpus", True),
        ("sglang serve --tp 8 --dp 8 --dwdp-size 8", "8 gpus", True),
        ("sglang serve --tp 2 --dp 2 --dwdp-size 1", "4 gpus", True),
        ("sglang serve --tp-size 16 --nnodes 2", "unknown", True),
        ("sglang serve --tp-size 16 --nnode 2", "unknown", True),
        ("ray start --block --num-gpus=4", "4 gpus", False),
        ("ray job submit -- python t.py --num-gpus 8", "unknown", False),
        ("mpirun --dvm system -np 16 python t.py", "unknown", True),
    ],
)
def test_what_is_asked_for(app, command, demand, uses_nccl):
    job = reading(app, "sh", "-c", command)
    asked = f"{job['count']} {job['demand']}" if job["demand"] in ("gpus", "processes") else job["demand"]
    assert (asked, job["nccl"]) == (demand, uses_nccl)


@pytest.mark.parametrize(
    ("command", "field", "code"),
    [
        ("torchrun --rdzv-id job.py --standalone app/t.py a.py", "launches", "/app/t.py"),
        ("torchrun -m app.t", "launches", "app.t"),
        ("accelerate launch --mixed_precision bf16 --use_fsdp t.py", "launches", "/t.py"),
        ("deepspeed --module app.t", "launches", "app.t"),
        ("torchrun --no-python /app/train", "program", TRAIN),
        ("mpirun -np 2 python -W ignore -u t.py", "runs", "/t.py"),
    ],
)
def test_what_is_launched(app, command, field, code):
    assert reading(app, *command.split())[field] == code


@pytest.mark.parametrize(
    ("variables", "folder"), [({}, "/tmp"), ({"TMPDIR": "/a"}, "/a"), ({"TMPDIR": "/a", "RAY_TMPDIR": "/b"}, "/b")]
)
def test_vllm_may_span_a_ray_cluster_that_was_started_before_the_gate(app, variables, folder):
    app.env |= variables
    command = ("vllm", "serve", "m", "-tp", "8", "-pp", "2")
    assert reading(app, *command)["demand"] == "gpus"

    app.write(f"{folder}/ray/ray_current_cluster", "127.0.0.1:6379")
    assert reading(app, *command)["demand"] == "unknown"


@pytest.mark.parametrize(
    ("command", "settings", "computed"),
    [
        ("sglang serve", {"NCCL_NVLS_ENABLE": "0", "NCCL_CUMEM_ENABLE": "0"}, []),
        ("NCCL_NVLS_ENABLE=2 sglang serve", {"NCCL_NVLS_ENABLE": "2", "NCCL_CUMEM_ENABLE": "0"}, []),
        ("NCCL_NVLS_ENABLE=0 sglang serve --enable-symm-mem", {"NCCL_NVLS_ENABLE": "1", "NCCL_CUMEM_ENABLE": "1"}, []),
        ("accelerate launch t.py", {}, []),
        ("vllm serve m", {}, []),
    ],
)
def test_a_launchers_own_settings(app, command, settings, computed):
    job = reading(app, "sh", "-c", f"unset NCCL_SOCKET_IFNAME; {command}")
    assert {name: value for name, value in job["variables"].items() if name.startswith("NCCL_")} == settings
    assert job["computed"] == computed


@pytest.mark.parametrize(("release", "share"), [("0.9.0.1", 0), ("0.9.1", 0.85), ("0.10.0", 0.85)])
def test_vllm_needs_its_share_of_memory_from_a_release_on(app, release, share):
    app.write(f"/usr/lib/python3.12/site-packages/vllm-{release}.dist-info/METADATA", "")
    assert reading(app, "vllm", "serve", "m", "--gpu-memory-utilization", "0.85")["memory"] == share


@pytest.mark.parametrize(("first", "second", "share"), [(0.9, 0.9, 0.9), (0.9, 0.3, 0), (0.3, 0.9, 0)])
def test_vllms_share_of_memory_is_known_only_if_both_branches_agree(app, first, second, share):
    serve = "exec vllm serve m --gpu-memory-utilization"
    text = f'if [ "$(hostname)" = a ]; then {serve} {first}; else {serve} {second}; fi'
    assert reading(app, "sh", "-c", text)["memory"] == share


def test_vllm_needs_its_share_of_memory_unless_its_cache_can_shrink(app):
    command = ("vllm", "serve", "m", "--gpu_memory_utilization=0.85")
    assert reading(app, *command)["memory"] == 0.85
    assert reading(app, *command[:-1])["memory"] == 0

    app.write("/usr/lib/python3.12/site-packages/vllm/config/cache.py", "enable_extensible_kv_cache = None\n")
    assert reading(app, *command)["memory"] == 0


def check(node, text):
    return node.judge("check", job=("sh", "-c", text))


@pytest.fixture
def four_gpus(make_node):
    node = make_node(4)
    add_launchers(node)
    return node


def test_more_gpus_than_the_job_sees(four_gpus):
    check(four_gpus, "vllm serve m -tp 4").exits(0)
    check(four_gpus, "vllm serve m -tp 8").exits(93, "command-needs-more-gpus").says("needs 8 GPUs", "sees 4")
    check(four_gpus, "torchrun --nproc-per-node 8 t.py").exits(0, "command-shares-gpus")

    hidden = check(four_gpus, "export CUDA_VISIBLE_DEVICES=0\nvllm serve m -tp 2")
    hidden.exits(93, "command-needs-more-gpus").says("CUDA_VISIBLE_DEVICES is set at sh -c:1")


def test_the_line_that_asks_for_too_many_gpus_is_named(four_gpus):
    check(four_gpus, "echo starting\nvllm serve m -tp 8").says("started at sh -c:2")


def test_a_count_that_differs_between_branches_is_unknown(four_gpus):
    text = 'if [ "$(hostname)" = a ]; then n=8; else n=4; fi; vllm serve m -tp $n'
    check(four_gpus, text).exits(0)
    check(four_gpus, 'if [ "$(hostname)" = a ]; then vllm serve m -tp 8; else vllm serve m; fi').exits(0)


def test_ray_may_offer_more_gpus_than_there_are(four_gpus):
    check(four_gpus, "ray start --block --num-gpus 8").exits(0, "command-needs-more-gpus")
    check(four_gpus, "CUDA_VISIBLE_DEVICES=0,1 ray start --block --num-gpus 4").exits(93, "command-needs-more-gpus")


@pytest.mark.parametrize(("options", "signs"), [("--no-wait", ""), ("--runtime-env env.yaml", "strong")])
def test_a_ray_job_may_install_its_own_packages(app, options, signs):
    assert reading(app, "ray", "job", "submit", *options.split(), "--", "python", "t.py")["signs"] == signs


@pytest.mark.parametrize(("verb", "job"), [("submit", "ray"), ("stop", TRAIN), ("list", TRAIN)])
def test_only_a_submission_makes_rays_client_the_job(app, verb, job):
    assert reading(app, "sh", "-c", f"ray job {verb}; exec {TRAIN}")["words"][0] == job


def test_deepspeed_overrides_the_visible_gpus(four_gpus):
    check(four_gpus, "CUDA_VISIBLE_DEVICES=0 deepspeed --num_gpus 4 t.py").exits(0)


def test_the_gpus_that_the_job_uses_are_not_dispensable(four_gpus):
    four_gpus.fault("cuDevicePrimaryCtxRetain@3=46")
    assert check(four_gpus, "torchrun --nproc-per-node 4 t.py").code == 95
    check(four_gpus, "torchrun --nproc-per-node 2 t.py").exits(0, "gpu-busy")


def test_the_live_tests_get_the_scripts_settings(four_gpus):
    four_gpus.fault("p2p=wrong")
    assert check(four_gpus, "torchrun --nproc-per-node 4 t.py").code == 102
    check(four_gpus, "export NCCL_P2P_DISABLE=1; torchrun --nproc-per-node 4 t.py").exits(0)
    assert check(four_gpus, "export NCCL_P2P_DISABLE=$(hostname); torchrun --nproc-per-node 4 t.py").code == 0


@pytest.mark.parametrize(
    ("gpu", "driver", "prefix", "code"),
    [
        ("NVIDIA GeForce RTX 4090", "535.183.01", "", 0),
        ("NVIDIA GeForce RTX 4090", "535.183.01", "NCCL_P2P_DISABLE=0", 102),
        ("NVIDIA GeForce RTX 4090", "550.54.15", "", 102),
        ("NVIDIA A100", "535.183.01", "", 102),
    ],
)
def test_accelerate_turns_p2p_off_only_on_some_nodes(four_gpus, gpu, driver, prefix, code):
    four_gpus.kernel_module(driver)
    four_gpus.env |= {"SIMGPU_NAME": gpu, "SIMGPU_EXCLUSIVE": "1"}
    four_gpus.fault("p2p=wrong")
    result = check(four_gpus, f"{prefix} accelerate launch --num_processes 4 t.py")
    assert (result.code, result.status("smoke-nccl")) == (code, "failed" if code else "passed"), result
