"""The nodes of a job: copies of the gate in one image, each with a host name of its own, on a private network."""

import contextlib
import copy
import json
import os
import subprocess
import tempfile
import time

from .image import GATE, STARTED, TRAIN, Result

TOOLS_ENVIRONMENT = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
# The tests of one GPU alone cost time, and show nothing about a job.
MANIFEST = "smoke: {cudnn: false, cublas: false, nccl: {scope: job, join_timeout: 60s}}\n"


class Namespace:
    """Lives for as long as the process that holds it."""

    def __init__(self, *unshare):
        self.holder = subprocess.Popen(
            [*unshare, "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.holder.stdout.readline() == b"\n"
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--user", "--net", "--mount", "--preserve-credentials"]
        self.run("ip link set lo up")

    def run(self, script):
        subprocess.run([*self.enter, "sh", "-ec", script], check=True, env=TOOLS_ENVIRONMENT)

    def close(self):
        self.holder.communicate()


class Node:
    def __init__(self, command):
        self.streams = (tempfile.TemporaryFile(), tempfile.TemporaryFile())  # noqa: SIM115
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=self.streams[0], stderr=self.streams[1]
        )

    def output(self, stream):
        return os.pread(self.streams[stream].fileno(), 1 << 24, 0)

    def wait_until_it_says(self, text, seconds=60):
        """For a node that runs with --verbose."""
        until = time.monotonic() + seconds
        while text.encode() not in self.output(1):
            assert time.monotonic() < until, self.output(1)
            time.sleep(0.02)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def result(self, seconds=240):
        """Its stdout is the report, and `started` says whether the job ran."""
        code = self.process.wait(seconds)
        log = self.output(1)
        reports = [line for line in log.splitlines() if line.startswith(b"{")]

        result = Result(code, b"".join(reports), log)
        result.started = STARTED.encode() in self.output(0)
        return result

    def close(self):
        self.kill()
        for stream in self.streams:
            stream.close()


class Cluster:
    """Its nodes share a loopback, unless connect() has given them addresses of their own."""

    def __init__(self, image, size, gpus=1):
        self.image = image
        self.size = size
        self.leader = "127.0.0.1"
        self.nodes = []
        self.networks = {}

        image.simulated_stack()
        image.simulated_driver(gpus)
        image.manifest(MANIFEST)

        # The simulated NCCL moves its data through /dev/shm, between nodes too.
        self.switch = Namespace("unshare", "--user", "--map-root-user", "--net", "--mount")
        self.shm = image.root.parent / "shm"
        self.shm.mkdir()
        self.switch.run(f"mount -t tmpfs none {self.shm}")

    def connect(self, leader="10.9.0.1"):
        """Gives node N the addresses 10.9.0.N+1 and fd09::N+1, in a network namespace on a bridge."""
        self.leader = leader
        self.switch.run("ip link add switch type bridge; ip link set switch up")
        for rank in range(self.size):
            self.plug_in(rank)

    def plug_in(self, rank):
        """A new network stack, as after a reboot."""
        network = Namespace(*self.switch.enter, "unshare", "--net")
        self.networks.setdefault(rank, []).append(network)
        self.switch.run(
            f"ip link add port{rank} type veth peer name eth0 netns {network.holder.pid};"
            f"ip link set port{rank} master switch up"
        )
        network.run(
            f"ip link set eth0 address 02:00:00:00:00:{rank:02x} up; ip address add 10.9.0.{rank + 1}/24 dev eth0;"
            f"ip address add fd09::{rank + 1}/64 dev eth0 nodad"
        )

    def unplug(self, rank):
        self.switch.run(f"ip link delete port{rank}")

    def start(self, rank, *options, fault="", host=None, prefix=(), **variables):
        host = host or f"gpu{rank}"
        image = copy.copy(self.image)
        image.mounts = [*image.mounts, "--bind", self.shm, "/dev/shm", "--unshare-uts", "--hostname", host]
        layout = {"PET_NODE_RANK": rank, "PET_NNODES": self.size, "PET_MASTER_ADDR": self.leader}
        image.env = image.env | layout | {"NCCL_HOSTID": host, "SIMGPU_FAULTS": fault} | variables

        command = image.command(GATE, "--format", "json", *options, "--", TRAIN)
        command.remove("--unshare-net")
        network = self.networks.get(rank, [self.switch])[-1]
        self.nodes.append(Node([*network.enter, *prefix, *command]))
        return self.nodes[-1]

    def run(self, *options, faults=None):
        """FAULTS gives some ranks their SIMGPU_FAULTS."""
        return results(*(self.start(rank, *options, fault=(faults or {}).get(rank, "")) for rank in range(self.size)))

    def close(self):
        for node in self.nodes:
            node.close()
        for networks in self.networks.values():
            for network in networks:
                network.close()
        self.switch.close()


def results(*nodes):
    return [node.result() for node in nodes]


def exit_as(outcomes, *codes):
    """The exit codes, and that exactly the nodes with code 0 started the job."""
    seen = [(result.code, result.started) for result in outcomes]
    assert seen == [(code, code == 0) for code in codes], "\n".join(map(summary, outcomes))
    return outcomes


def summary(result):
    if not result.is_json:
        return f"{result.code}: {result.stderr[-500:]}"
    findings = [[finding["summary"], *finding["evidence"]] for finding in result.report["findings"]]
    return f"{result.code}: {json.dumps(findings)}"


@contextlib.contextmanager
def cluster_of(image, size, gpus=1):
    with contextlib.closing(Cluster(image, size, gpus)) as cluster:
        yield cluster
