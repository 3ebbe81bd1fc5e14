"""One verdict for a job of several nodes, on simulated GPUs. What has to wait out a timer is in tests/slow."""

import pytest

from support.cluster import cluster_of, exit_as, results

OTHER = "other-node-failed"
WRONG_CUDA = ("--set", "cuda=11")


def verdicts(result):
    return [(node["rank"], node["hostname"], node["exit_code"], node["finding"]) for node in result.report["nodes"]]


def test_ranks_follow_a_member_with_several_gpus(image):
    with cluster_of(image, 3, gpus=3) as cluster:
        nodes = [cluster.start(rank, CUDA_VISIBLE_DEVICES=gpus) for rank, gpus in enumerate(["0,1", "0,1,2", "0"])]
        outcomes = exit_as(results(*nodes), 0, 0, 0)

    assert {result.exits(0).check("smoke-nccl")["reason"].split(" over")[0] for result in outcomes} == {"6 ranks"}
    assert verdicts(outcomes[0]) == [(rank, f"gpu{rank}", 0, None) for rank in range(3)]
    assert "nodes" not in outcomes[1].report


@pytest.mark.parametrize(
    ("options", "fault", "code", "finding"),
    [
        (("--set", "gpus.colour=red"), "", 80, "manifest-invalid"),
        (WRONG_CUDA, "", 82, "version-mismatch"),
        ((), "ncclAllReduce=crash", 102, "nccl-test-failed"),
        ((), "ncclCommInitRank=2", 102, "nccl-test-failed"),
        ((), "ncclCommInitRank=2 NCCL WARN Failed to open libnvidia-ml.so.1", 90, "nccl-no-nvml"),
        ((), "remap_failed=1", 103, "row-remap-failed"),
    ],
)
def test_only_the_guilty_node_has_its_own_code(trio, options, fault, code, finding):
    nodes = trio.start(0), trio.start(1), trio.start(2, *options, fault=fault)
    leader, member, guilty = exit_as(results(*nodes), 97, 97, code)

    guilty.exits(code, finding)
    for healthy in (leader, member):
        healthy.exits(97, OTHER).says(f"node 2 (gpu2) failed, with {finding}")
    assert verdicts(leader) == [(0, "gpu0", 97, OTHER), (1, "gpu1", 97, OTHER), (2, "gpu2", code, finding)]


def test_node_0_tells_a_latecomer_of_its_own_failure(pair):
    leader = pair.start(0, *WRONG_CUDA, "--verbose")
    leader.wait_until_it_says("this node's verdict")
    exit_as(results(leader, pair.start(1)), 82, 97)[1].says("node 0 (gpu0)")


def test_a_scope_in_the_variables_outlives_a_broken_manifest(pair):
    pair.image.write("/etc/broken.yaml", "cuda: [\n")
    broken = pair.start(1, "--manifest=/etc/broken.yaml", CUDAGATE_SET="smoke.nccl.scope=job")
    exit_as(results(pair.start(0), broken), 97, 80)


def test_a_pod_goes_by_the_name_of_its_machine(pair):
    leader, _ = exit_as(results(pair.start(0), pair.start(1, *WRONG_CUDA, NODE_NAME="rack7-gpu3")), 97, 82)
    leader.says("node 1 (rack7-gpu3)")


def test_a_node_whose_checker_dies_is_lost_and_not_blamed(pair):
    leader, _ = exit_as(pair.run(faults={1: "ncclCommInitRank=kill-checker"}), 97, 110)
    leader.exits(97, "node-lost")


def test_wrong_values_are_pinned_by_pairs(image):
    with cluster_of(image, 4) as cluster:
        outcomes = exit_as(cluster.run(faults={1: "network=wrong"}), 97, 102, 97, 97)
    outcomes[1].exits(102, "nccl-bad-node").says("with node 1 (gpu1)", "beside node 0 (gpu0) and", "wrong values")


def test_two_nodes_cannot_tell_which_is_at_fault(pair):
    for result in exit_as(pair.run(faults={1: "network=wrong"}), 97, 97):
        result.exits(97, "nccl-unsettled").says("it takes three nodes", "wrong values")


def test_one_bad_link_convicts_neither_end(trio):
    for result in exit_as(trio.run(faults={0: "network_gpu1=wrong"}), 97, 97, 97):
        result.exits(97, "nccl-unsettled").says("between nodes 0 and 1")


def test_a_fault_that_no_pair_repeats_convicts_no_node(trio):
    for result in exit_as(trio.run(faults={1: "once=wrong"}), 97, 97, 97):
        result.exits(97, "nccl-unsettled").says("and so does every pair that was tried")


def test_a_fault_of_the_whole_network_convicts_no_node(trio):
    for result in exit_as(trio.run(faults=dict.fromkeys(range(3), "network=wrong")), 97, 97, 97):
        result.exits(97, "nccl-unsettled").says("every pair that was tried fails")


@pytest.mark.parametrize("policy", ["mode=warn", "enforce=[10x]"])
def test_nodes_start_together_beside_a_failure_that_is_not_enforced(trio, policy):
    nodes = [trio.start(rank, "--set", policy, *(WRONG_CUDA if rank == 1 else ())) for rank in range(3)]
    leader, _, member = exit_as(results(*nodes), 0, 0, 0)

    member.exits(0, OTHER).says("node 1 (gpu1)")
    assert verdicts(leader)[1] == (1, "gpu1", 82, "version-mismatch")


def test_a_node_stops_with_the_others_whatever_it_ignores(pair):
    lenient = pair.start(0, "--set", f"ignore=[{OTHER}, not-checked]", "--set", "enforce=[10x]")
    exit_as(results(lenient, pair.start(1, *WRONG_CUDA)), 97, 82)


def test_a_node_that_cannot_do_without_the_test_stops_the_job(pair):
    lenient = pair.start(0, "--set", "enforce=[10x]", *WRONG_CUDA, fault="cuInit=100")
    leader, member = exit_as(results(lenient, pair.start(1)), 97, 97)

    member.exits(97, OTHER).says("node 0 (gpu0)")
    leader.says("requires the NCCL test")


def test_nodes_that_count_differently_are_told_so(pair):
    for result in exit_as(results(pair.start(0), pair.start(1, PET_NNODES=3)), 96, 96):
        result.exits(96, "nodes-disagree").says("node 1 (gpu1) counts 3 nodes, and node 0 (gpu0) counts 2")


def test_two_jobs_on_one_host_neither_mix_nor_collide(pair):
    first = pair.start(0, "--verbose", SLURM_JOB_ID=1)
    first.wait_until_it_says("listening on port 29417")

    second = results(pair.start(0, SLURM_JOB_ID=2), pair.start(1, *WRONG_CUDA, SLURM_JOB_ID=2))
    exit_as(second, 97, 82)
    exit_as(results(first, pair.start(1, SLURM_JOB_ID=1)), 0, 0)


def test_a_port_that_another_job_holds_is_named(pair):
    pair.start(0, "--verbose", "--join-port=4000", "--job-id=a").wait_until_it_says("listening on port 4000")
    [second] = exit_as(results(pair.start(0, "--join-port=4000", "--job-id=b")), 110)
    second.exits(110, "not-checked").says("cannot listen on port 4000", "in use", "--join-port")


@pytest.mark.parametrize("address", ["10.9.0.1", "10.9.0.1:29500", "fd09::1", "[fd09::1]:29500"])
def test_nodes_meet_beyond_loopback(pair, address):
    pair.connect(leader=address)
    exit_as(pair.run(), 0, 0)


def test_a_member_that_is_restarted_takes_its_place_again(trio):
    leader = trio.start(0, "--verbose")
    member = trio.start(1)
    leader.wait_until_it_says("node 1 (gpu1) has arrived")
    member.kill()

    exit_as(results(leader, trio.start(1), trio.start(2)), 0, 0, 0)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_node_that_dies_in_the_test_is_named(trio, victim):
    nodes = [trio.start(rank, "--verbose", fault="collective=hang" if rank == victim else "") for rank in range(3)]
    nodes[2].wait_until_it_says("ncclAllReduce")
    nodes.pop(victim).kill()

    for result in exit_as(results(*nodes), 97, 97):
        result.exits(97, "node-lost").says(f"node {victim}")


@pytest.mark.parametrize(
    ("transport", "variables", "findings"),
    [
        ("NET/Socket/0", {}, ["nccl-sockets"]),
        ("NET/IB/0", {}, ["nccl-no-gpudirect"]),
        ("NET/IB/0", {"NCCL_NET_GDR_LEVEL": "LOC"}, []),
        ("NET/IB/0/GDRDMA", {}, []),
    ],
)
def test_a_slow_route_between_nodes_is_a_warning(pair, transport, variables, findings):
    pair.image.write("/sys/class/infiniband/mlx5_0", "")
    pair.image.env |= {"SIMGPU_TRANSPORT": transport, **variables}
    for result in pair.run("--set", "host.memlock=0"):
        result.exits(0, *findings)


def test_a_slow_gpu_is_found_by_comparison_with_other_nodes(trio):
    outcomes = exit_as(trio.run("--set", "smoke.speed=true", faults={1: "copy_gb_per_s=11"}), 0, 0, 0)

    assert [result.ids for result in outcomes] == [[], ["gpu-slow"], []]
    outcomes[1].says("in the job")


def test_nodes_that_wait_to_compare_speeds_hear_of_a_failure(pair):
    exit_as(pair.run("--set", "smoke.speed=true", faults={1: "kernel=700"}), 97, 100)


@pytest.mark.parametrize("fault", ["ncclCommInitRank=2", "ncclAllReduce=crash", "ncclAllGather=wrong"])
def test_the_same_fault_on_every_node_blames_none(trio, fault):
    for result in exit_as(trio.run(faults=dict.fromkeys(range(3), fault)), 97, 97, 97):
        result.exits(97, "nccl-unsettled").says("fails alone too")


def test_a_crash_between_nodes_is_pinned_by_pairs(trio):
    exit_as(trio.run(faults={1: "network=crash"}), 97, 102, 97)[1].exits(102, "nccl-bad-node")


@pytest.mark.parametrize("fault", ["ncclAllReduce=crash", "network=wrong"])
def test_a_node_of_another_model_has_nothing_to_be_compared_with(trio, fault):
    exit_as(results(trio.start(0), trio.start(1, fault=fault, SIMGPU_NAME="NVIDIA A800"), trio.start(2)), 97, 97, 97)


def test_a_node_with_fewer_gpus_is_no_witness(image):
    with cluster_of(image, 2, gpus=2) as cluster:
        exit_as(results(cluster.start(0, CUDA_VISIBLE_DEVICES=0), cluster.start(1, fault="nvls=crash")), 97, 97)


def test_broken_peer_to_peer_blames_each_node_that_has_it(image):
    with cluster_of(image, 2, gpus=2) as cluster:
        for result in exit_as(cluster.run(faults=dict.fromkeys(range(2), "p2p=wrong")), 102, 102):
            result.exits(102, "nccl-test-failed", "nccl-p2p-broken")


@pytest.mark.parametrize(("faulty", "codes"), [([1], (97, 101)), ([0, 1], (111, 111))])
def test_a_librarys_failure_is_compared_with_the_other_nodes(pair, faulty, codes):
    exit_as(pair.run("--set", "smoke.cudnn=true", faults=dict.fromkeys(faulty, "cudnnCreate=1001")), *codes)


@pytest.mark.parametrize(("policy", "first_code"), [("mode=enforce", 94), ("enforce=[10x]", 97)])
def test_a_cause_that_one_node_finds_in_a_pair_hides_no_bad_node(image, policy, first_code):
    """Node 0 is slow to fail, so that among all the nodes the crash of node 3 comes first."""
    memlock = "1 NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory"
    faults = {0: f"link_0_0=sleep 400;network_gpu1={memlock};network=crash", 3: "network=crash"}
    with cluster_of(image, 5) as cluster:
        outcomes = exit_as(cluster.run("--set", policy, faults=faults), first_code, 97, 97, 102, 97)

    outcomes[3].exits(102, "nccl-bad-node")
    assert "nccl-memlock" in outcomes[0].ids
